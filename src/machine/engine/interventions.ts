// What people who step in can do to a run: `reply`, `release`, `stop`, `pause`, `resume`, `revoke` and `amend`.
import { equal, own, type Fields } from "../../util/json.js";
import { isChat } from "../definition/inheritance.js";
import { modelVisit } from "../format/snapshot.js";
import type { InputBody } from "../format/wire.js";
import { amendedData, entryOf, type Intervention } from "../view/validate-intervention.js";
import { close, dropAnswer } from "./approvals.js";
import { change } from "./data.js";
import type { RunDraft } from "./draft.js";
import { addExit, dropExits, hasPreparedWork, isMove } from "./exits.js";
import { edit, markAnswered, passOnMessages, remember, takeMessages } from "./inbox.js";
import { endStanding } from "./standing.js";
import { haltTurn, stop } from "./stop.js";

/** Acts on an intervention that has been found valid. Like all of `applyEvent`, it never throws. */
export function intervene(draft: RunDraft, { name, body }: Intervention): void {
  const { run } = draft;
  if ("id" in body) remember(run, name, body.id);
  if (name === "reply") return replyAsStaff(draft, body);
  const amendment = name === "amend" && { reason: body.reason, data: body.data, to: body.to };
  const revocation = name === "revoke" && { reason: body.reason, approval: body.approval };
  const { id: by, userId } = body.by ?? {};
  draft.trace({ type: "intervention", action: name, by, userId, ...amendment, ...revocation });
  if (name === "release") release(draft, body);
  else if (name === "stop") halt(draft);
  else if (name === "pause") run.paused ??= { by: body.by.id, since: draft.now };
  else if (name === "resume") delete run.paused;
  else if (name === "revoke") endStanding(draft, "revoked", ({ id }) => id === body.approval);
  else amend(draft, body);
}

function replyAsStaff(draft: RunDraft, { text, by }: InputBody<"reply">): void {
  const state = own(draft.definition?.states, draft.run.state);
  if (state?.kind === "human" && state.passOn) passOnMessages(draft);
  else {
    takeMessages(draft, () => true, "taken");
    markAnswered(draft.run);
  }
  draft.reply(text, { by: by.id });
  draft.append({ role: "staff", text, by: by.id });
}

function release(draft: RunDraft, { by }: InputBody<"release">): void {
  const [id, approval] = Object.entries(draft.run.approvals)[0]!;
  approval.votes.push({ verdict: "approve", by });
  close(draft, id, "released");
}

/** Ends the turn of a chat or a side chat, and any that a waiting message would start. Other work is not the user's to stop. */
function halt(draft: RunDraft): void {
  const { run } = draft;
  const visit = modelVisit(run);
  const isTalking = run.visit.side ?? isChat(own(draft.definition?.states, run.state));
  if (isTalking && visit?.stage === "begun" && !visit.halted && !run.visit.stop) haltTurn(draft, visit, "stopped");
  for (const [id, approval] of Object.entries(run.approvals)) dropAnswer(draft, id, approval, "stopped");
  edit(
    run,
    ({ name, status, place }) =>
      name === "message" && status === "unread" && place !== "parent" && { status: "stopped" },
  );
}

function amend(draft: RunDraft, { data, to }: InputBody<"amend">): void {
  const { run } = draft;
  const before = run.data;
  if (data) change(draft, { data: (amendedData(draft.machine, run, data) as { value: Fields }).value }, "amend");
  if (to !== undefined) {
    dropExits(run, (exit) => isMove(exit) || exit.why === "correct");
    addExit(draft, { why: run.bug ? "rescue" : "amend", to: entryOf(draft.machine, to) });
  } else if (!equal(before, run.data) && hasPreparedWork(run) && !run.visit.stop) addExit(draft, { why: "refresh" });
  else return;
  // A cancel is not overruled. The run moves once that has been dealt with.
  if (run.visit.stop?.why !== "cancel") stop(draft, { why: "exit" });
}
