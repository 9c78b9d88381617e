// What people who step in can do to a run: `reply`, `release`, `stop`, `pause`, `resume` and `amend`.
import { copy, equal, own, type Fields } from "../../util/json.js";
import { toolsOf } from "../definition/uses.js";
import { activeVisit } from "../format/snapshot.js";
import type { InputBody, InputName } from "../format/wire.js";
import { kindOf } from "../states/kind.js";
import { close } from "./approvals.js";
import type { RunDraft } from "./draft.js";
import { addExit, dropExits, hasPreparedWork, stopForExit } from "./exits.js";
import { markUnread, remember, takeMessages } from "./inbox.js";
import { haltTurn } from "./stop.js";
import { firstCall, policyOf } from "./tool-calls.js";
import { reply } from "./transitions.js";
import { amendedData, entryOf } from "./validate-intervention.js";

export type Intervention = { [K in InterventionName]: { name: K; body: InputBody<K> } }[InterventionName];
export type InterventionName = Exclude<InputName, "message" | "event" | "decide" | "resolve">;

/** Acts on an intervention that has been found valid. Like all of `applyEvent`, it never throws. */
export function intervene(draft: RunDraft, { name, body }: Intervention): void {
  const { run } = draft;
  if ("id" in body) remember(run, { name, id: body.id });
  if (name === "reply") return replyAsStaff(draft, body);
  const by = body.by?.id;
  const amendment = name === "amend" && { reason: body.reason, data: body.data, to: body.to };
  draft.trace({ type: "intervention", action: name, by, ...amendment });
  if (name === "release") release(draft, body);
  else if (name === "stop") halt(draft);
  else if (name === "pause") run.paused ??= { by: body.by.id, since: draft.now };
  else if (name === "resume") delete run.paused;
  else amend(draft, body);
}

/** Moves the user's messages to the transcript in a `human` state, and says whether there were any. */
export function hearForStaff(draft: RunDraft): boolean {
  const heard = takeMessages(draft, () => true);
  if (heard) {
    draft.run.unanswered = true;
    markUnread(draft);
  }
  return heard;
}

function replyAsStaff(draft: RunDraft, { text, by }: InputBody<"reply">): void {
  hearForStaff(draft);
  reply(draft, text, by.id);
  draft.append({ role: "staff", text, by: by.id });
  delete draft.run.unanswered;
  delete draft.run.unread;
}

function release(draft: RunDraft, { by }: InputBody<"release">): void {
  const [id, approval] = Object.entries(draft.run.approvals).find(([, { human }]) => human)!;
  approval.votes.push({ verdict: "approve", by });
  close(draft, id, "released");
}

/** Ends the turn of a chat or a side chat. Any other work is not the user's to stop. */
function halt(draft: RunDraft): void {
  const { run } = draft;
  const visit = activeVisit(run);
  const state = own(draft.definition?.states, run.state);
  const isChat = run.visit.side ?? (state && kindOf(state).isChat?.(state));
  if (!isChat || !visit.begun || visit.listening || visit.halted || run.visit.stop) return;
  haltTurn(draft, "stopped");
}

function amend(draft: RunDraft, { data, to }: InputBody<"amend">): void {
  const { run } = draft;
  const { data: before, passed } = run;
  const subjects = approvedSubjects(draft);
  if (data) run.data = (amendedData(draft.machine, run, data) as { value: Fields }).value;
  const isChanged = !equal(before, run.data);
  const now = approvedSubjects(draft);
  if (isChanged)
    run.passed = run.passed.filter((name) => !subjects.has(name) || equal(subjects.get(name), now.get(name)));

  const [cameFrom = ""] = run.path.slice(-2, -1);
  const isCallDue = kindOf(run.visit).keepsConsent && firstCall(draft)?.[1].status === "new" && !run.visit.stop;
  if (to !== undefined) {
    spendCredit(draft, entryOf(draft.machine, to));
    dropExits(run, ({ why }) => why === "amend" || why === "correct");
    addExit(draft, { why: "amend", to: entryOf(draft.machine, to), forced: run.bug && true });
    delete run.reasked;
  } else if (isCallDue && passed.includes(cameFrom) && !run.passed.includes(cameFrom)) {
    addExit(draft, { why: "reconsider", to: cameFrom });
  } else if (isChanged && hasPreparedWork(run) && !run.visit.stop) {
    run.exits = [...(run.exits ?? []), { why: "refresh" }];
  } else return;
  // A cancel is not overruled. The run moves once that has been dealt with.
  if (run.visit.stop?.why !== "cancel") stopForExit(draft);
}

/** A move to a write that has been made must not make it again on the approval that allowed the first. */
function spendCredit(draft: RunDraft, target: string): void {
  const { run, machine } = draft;
  const repeated = toolsOf(machine.states[target]!).filter((tool) => run.written?.includes(tool));
  const gates = repeated.flatMap((tool) => policyOf(draft, tool).after ?? []);
  run.passed = run.passed.filter((name) => !gates.includes(name));
}

/** What each approval state that the run has passed would ask about, given the data as it is. */
function approvedSubjects(draft: RunDraft): Map<string, unknown> {
  const subjects = new Map<string, unknown>();
  for (const name of draft.run.passed) {
    const state = own(draft.machine.states, name);
    if (!state || !("subject" in state)) continue;
    try {
      subjects.set(name, copy(draft.runUserFunction("subject", state.subject) ?? null));
    } catch {
      // With no way to tell what was approved, any change to the data counts.
      subjects.set(name, draft.run.data);
    }
  }
  return subjects;
}
