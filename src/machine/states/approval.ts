// What `approval` and `human` states do. The votes are counted in engine/approvals.ts.
import { copy, findNonJson } from "../../util/json.js";
import type { ApprovalDef } from "../definition/kinds/approval.js";
import type { HumanDef } from "../definition/kinds/human.js";
import { requestApproval } from "../engine/approvals.js";
import { resetStepCount } from "../engine/budget.js";
import type { RunDraft } from "../engine/draft.js";
import { mayGoBackTo } from "../engine/gate.js";
import { withoutGrant } from "../engine/grants.js";
import { takeMessages } from "../engine/inbox.js";
import type { Behaviour } from "../engine/kinds.js";
import { fail } from "../engine/stop.js";
import { enter, follow, leaveByNext } from "../engine/transitions.js";
import type { ApprovalVisit, Verdict, Why } from "../format/snapshot.js";
import { messagesOf } from "../view/messages.js";

export const approval: Behaviour<ApprovalDef, ApprovalVisit> = {
  begin(draft, state, { again }) {
    const subject = draft.runUserFunction("subject", state.subject) ?? null;
    const problem = findNonJson(subject, "subject");
    if (problem) throw new Error(`${problem}.`);
    const request = {
      subject: copy(subject),
      reason: draft.userText("reason", state.reason),
      again: again ?? repeatOf(draft),
    };
    requestApproval(draft, request, state, state.timeout?.after);
  },

  advance(draft, state, { verdict }) {
    if (!verdict) return false;
    resetStepCount(draft.run);
    if (verdict.outcome === "approved") follow(draft, "approved", state.approved, { votes: verdict.votes });
    else if (verdict.outcome === "rejected") follow(draft, "rejected", state.rejected, { vote: verdict.votes.at(-1) });
    else if (state.timeout) follow(draft, "timeout", state.timeout);
    else fail(draft, { kind: "expired", message: "The approval was not given in time." });
    return true;
  },
};

/** Approvers to whom staff have sent the run back are told what their earlier approval has led to. */
function repeatOf({ run }: RunDraft): Why | undefined {
  const write = Object.keys(run.grants.findLast(({ state }) => state === run.state)?.spent ?? {}).join(", ");
  const message = `Staff have moved the run back here. ${write} has already run on the earlier approval, and may run again.`;
  return write !== "" && run.movedAt === run.step - 1 ? { write, reason: "repeat", message } : undefined;
}

/** After an approval has been taken back at a write: sends the run the way of its state, if it may go back there. Says whether it did. */
export function handBack(draft: RunDraft, verdict: Verdict | undefined): boolean {
  const { run } = draft;
  const grant = run.grants.findLast(({ state }) => state === verdict?.state);
  if (!grant || !mayGoBackTo(draft, grant)) return false;
  run.grants = withoutGrant(run, grant.state);
  enter(draft, grant.state, { from: run.state, via: "reconsider" });
  Object.assign(run.visit, { stage: "begun", verdict });
  return true;
}

/** Staff's replies are taken in engine/interventions.ts. */
export const human: Behaviour<HumanDef, ApprovalVisit> = {
  begin: (draft, { reason, roles }) =>
    requestApproval(draft, { subject: null, reason: draft.userText("reason", reason) }, { roles }),

  advance(draft, { passOn }, { verdict }) {
    const heard = !passOn && takeMessages(draft, ({ place }) => place === "inbox").length > 0;
    const [release] = verdict?.votes ?? [];
    if (!release) return heard;
    if (passOn && messagesOf(draft.run, "read").length > 0)
      draft.append({ role: "note", text: draft.sentence("passedOn") });
    resetStepCount(draft.run);
    leaveByNext(draft, { by: release.by });
    return true;
  },
};
