// The state that a run starts from: a blank one, or an earlier step of another run.
import type { Definition } from "../definition.js";
import type { Event } from "../events.js";
import { FORMAT, type Identity, type RunState, type Snapshot } from "../snapshot.js";
import { threadOf, withThread, type Message } from "../transcript.js";
import { NO_USAGE } from "../usage.js";

export function originOf(machine: Definition | undefined, event: Event): RunState {
  if (event.type === "fork") return forkOf(event.from, event.self, event.now);
  if (event.type !== "start") throw new Error(`A run cannot begin with a ${event.type} event.`);
  const snapshot = { ...blank(event.self, event.now), state: machine?.initial ?? "", start: { input: event.input } };
  return { snapshot: { ...snapshot, allowance: event.allowance }, transcript: { shared: { messages: [] } } };
}

function blank(self: Identity, now: number): Snapshot {
  return {
    format: FORMAT,
    self,
    startedAt: now,
    clock: now,
    state: "",
    visit: { kind: "action", calls: {} },
    data: {},
    visits: {},
    passed: [],
    path: [],
    serial: 0,
    seq: 0,
    step: 0,
    stepsSinceInput: 0,
    routed: [],
    inbox: [],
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
 * A fork keeps the data, the transcript and the way there. It has its own ids, budget and undo list, and nothing
 * under way: a model that was being asked is asked again, and any other state is entered afresh.
 */
function forkOf({ snapshot: from, transcript }: RunState, self: Identity, now: number): RunState {
  const { start, state, data, visits, passed, path, error, serial, step, inbox, replies, userHasSpoken, visit } = from;
  const { kind, callsMade, lastCall, listening } = visit;
  const resumes = kind === "model" && visit.begun && !visit.stop && !visit.round;
  const snapshot: Snapshot = {
    ...blank(self, now),
    ...{ start, state, data, visits, passed, path, error, serial, step, inbox, replies, userHasSpoken },
    visit: resumes ? { kind, begun: true, calls: {}, callsMade, lastCall, listening } : { kind, calls: {} },
  };
  const thread = threadOf(transcript);
  const openTurn = visit.round ? thread.messages.findLastIndex(({ role }: Message) => role === "assistant") : undefined;
  return { snapshot, transcript: withThread(transcript, { ...thread, messages: thread.messages.slice(0, openTurn) }) };
}
