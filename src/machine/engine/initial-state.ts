// The state that a run starts from: a blank one, or an earlier step of another run.
import { own } from "../../util/json.js";
import type { Definition } from "../definition/definition.js";
import type { TimedEvent } from "../format/events.js";
import { migrateState } from "../format/migrate.js";
import { FORMAT, hasBegun, type Identity, type RunState, type Snapshot, type Visit } from "../format/snapshot.js";
import { threadOf, withThread, type Message } from "../format/transcript.js";
import { NO_USAGE } from "../format/usage.js";

export function initialStateOf(machine: Definition | undefined, event: TimedEvent): RunState {
  if (event.type === "fork") return forkOf(machine, migrateState(event.from), event);
  if (event.type !== "start") throw new Error(`A run cannot begin with a ${event.type} event.`);
  const self = event.key === undefined ? event.self : { ...event.self, key: event.key };
  const snapshot = { ...blank(self, event.now), state: machine?.initial ?? "", start: { input: event.input } };
  const { grants = [], repeats, reader } = event.inherited ?? {};
  const inherited = {
    grants: grants.map((it) => ({ ...it, run: self.key })),
    repeats,
    family: snapshot.family && { reader },
  };
  return {
    snapshot: { ...snapshot, ...inherited, allowance: event.allowance },
    transcript: { shared: { messages: [] } },
  };
}

function blank(self: Identity, now: number): Snapshot {
  return {
    format: FORMAT,
    self,
    startedAt: now,
    clock: now,
    state: "",
    visit: { kind: "action", stage: "entered", calls: {} },
    data: {},
    privateFields: [],
    visits: {},
    passed: {},
    path: [],
    serial: 0,
    seq: 0,
    step: 0,
    stepsSinceInput: 0,
    routed: [],
    inbox: [],
    inputs: 0,
    grants: [],
    writes: {},
    seen: [],
    replies: [],
    approvals: {},
    closed: [],
    children: {},
    family: self.parent === undefined ? undefined : {},
    usage: NO_USAGE,
    usageByState: {},
    spent: {},
    undos: [],
  };
}

/**
 * A fork keeps the data, the transcript and the way there. It has its own ids, budget, approvals and undo list, and nothing
 * under way: a model that was being asked is asked again, and any other state is begun afresh.
 */
function forkOf(
  machine: Definition | undefined,
  original: RunState,
  { self, now, repeats }: Extract<TimedEvent, { type: "fork" }>,
): RunState {
  const { side, shown, sideShown: _sideShown, earlier, ...transcript } = original.transcript;
  const from = { ...original, transcript };
  const { start, state, visit, data, files, visits, passed, path, error, errorIsPast, serial, step } = from.snapshot;
  const { inputs, userHasSpoken, detours, exits, known, news, grants, writes, movedAt, withoutUndo } = from.snapshot;
  const resumes = visit.kind === "model" && hasBegun(visit);
  const kept = resumes
    ? { stage: visit.stage, callsMade: visit.callsMade, lastCall: visit.lastCall }
    : { stage: "entered" };
  // Only the chat's own turn goes on, so what any other was answering is unread again.
  const goesOn = resumes && !side && !visit.asking?.reading;
  const inbox = from.snapshot.inbox.map((it) =>
    it.status === "taken" && !goesOn ? { ...it, status: "unread" as const } : it,
  );
  const thread = threadOf(from.transcript);
  const { messages, replies } = dropRepeatedOutput(machine, from.snapshot, thread.messages);
  // A side chat that was under way begins again, from the user's messages.
  const asked = (side ?? []).filter(({ role }) => role === "user");
  const snapshot: Snapshot = {
    ...blank(self, now),
    ...{ start, state, data, files, visits, passed, path, error, errorIsPast, serial, step, inbox, inputs, replies },
    ...{ userHasSpoken, detours, exits, known, news, grants, writes, movedAt, withoutUndo },
    privateFields: from.snapshot.privateFields,
    region: from.snapshot.region,
    visit: { kind: visit.kind, calls: {}, ...kept } as Visit,
    repeats: [...new Set([...(from.snapshot.repeats ?? []), ...(repeats ?? [])])],
  };
  // A visit that goes on keeps its notes, so that its model reads what the original's did.
  const withNotes = resumes && shown ? { ...transcript, shown, ...(earlier && { earlier }) } : transcript;
  return { snapshot, transcript: withThread(withNotes, { ...thread, messages: [...messages, ...asked] }) };
}

/** Takes back what the fork will say again: a model's unfinished turn, or a state's `reply` and its question. */
function dropRepeatedOutput(
  machine: Definition | undefined,
  { state, visit, approvals, replies }: Snapshot,
  messages: Message[],
): { messages: Message[]; replies: string[] } {
  if (visit.kind === "model" && visit.round) {
    const openTurn = messages.findLastIndex(({ role }) => role === "assistant");
    return { messages: openTurn < 0 ? messages : messages.slice(0, openTurn), replies };
  }
  if (visit.kind === "model" || !hasBegun(visit)) return { messages, replies };
  const questions = Object.values(approvals).filter(({ reader }) => reader !== undefined).length;
  const most = questions + (own(machine?.states, state)?.reply === undefined ? 0 : 1);
  let count = 0;
  for (; count < most; count++) {
    const message = messages.at(-1 - count);
    if (message?.role !== "assistant" || message.text !== replies.at(-1 - count)) break;
  }
  return { messages: messages.slice(0, messages.length - count), replies: replies.slice(0, replies.length - count) };
}
