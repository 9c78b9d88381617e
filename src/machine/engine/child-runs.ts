// What a parent does with the reports of its children.
import { own } from "../../util/json.js";
import { clip } from "../../util/text.js";
import type { ChildReport } from "../format/events.js";
import { plusOne } from "../format/keys.js";
import type { Amounts, Child, ChildrenVisit, Ending } from "../format/snapshot.js";
import { rememberClosed } from "./approvals.js";
import { amountsOf, charge } from "./budget.js";
import type { RunDraft } from "./draft.js";
import { addNews } from "./news.js";

export function receiveReport(
  draft: RunDraft,
  { run: id, view, receipts = [], closed = [], ended }: ChildReport,
): void {
  const child = own(draft.run.children, id);
  if (!child) return;
  for (const approval of view.approvals) {
    if (!child.view.approvals.some((known) => known.id === approval.id)) draft.trace({ type: "approval", approval });
  }
  for (const { blocked, since } of view.blocks) {
    if (!child.view.blocks.some((known) => known.since === since && known.blocked.message === blocked.message)) {
      draft.trace({ type: "blocked", blocked });
    }
  }
  for (const { id: approval, outcome } of closed)
    if (outcome !== "resolved") draft.trace({ type: "closed", approval, outcome });
  if (closed.length > 0) rememberClosed(draft, closed);
  for (const { ticket, refusal } of receipts) {
    const via = own(child.forwarded, ticket);
    if (via) draft.acknowledge({ via, ticket }, refusal);
    delete child.forwarded[ticket];
    if (ticket === child.holdTicket) delete child.holdTicket;
  }
  // A report that crossed a forwarded answer or a cancel on the way is already out of date.
  const crossed =
    Object.keys(child.forwarded).length > 0 ||
    child.holdTicket !== undefined ||
    (draft.run.visit.stop !== undefined && !view.stopping);
  child.view = { ...view, settled: view.settled && !crossed };
  if (ended) release(draft, id, child, ended, ended.spent);
}

/** For a child that closed with no report, as when it was terminated. Its whole share of the budget counts as spent. */
export function receiveGone(draft: RunDraft, id: string, why: string): void {
  const child = own(draft.run.children, id);
  if (!child) return;
  const closed = child.view.approvals.map(({ id }) => ({ id, outcome: "withdrawn" as const }));
  for (const { id: approval, outcome } of closed) draft.trace({ type: "closed", approval, outcome });
  rememberClosed(draft, closed);
  // Nobody knows what it has done since its last report.
  if (Object.keys(draft.run.writes).some((name) => name.startsWith("agent ") && name.includes(child.agent)))
    child.view = { ...child.view, wrote: "final" };
  release(draft, id, child, { outcome: "failed", reason: why }, { ...amountsOf(child.view.usage), ...child.allowance });
}

function release(draft: RunDraft, id: string, child: Child, { outcome, output, reason }: Ending, spent: Amounts): void {
  const { agent, index, forwarded, view } = child;
  for (const [ticket, via] of Object.entries(forwarded)) {
    draft.acknowledge({ via, ticket }, { code: "ended", message: `The child ${id} has ended.` });
  }
  delete draft.run.children[id];
  charge(draft.run, view.usage, spent);
  const failure = `The child ${id} ${outcome === "failed" ? "failed" : "was cancelled"}: ${clip(reason ?? "", 1000)}`;
  (draft.run.visit as ChildrenVisit).batch!.outcomes[index] = outcome === "completed" ? { output } : { failure };
  // A child that has completed is not undone.
  if (view.wrote === "final" || (view.wrote && outcome === "completed"))
    draft.run.withoutUndo = plusOne(draft.run.withoutUndo, `agent ${agent}`);
  addNews(draft, "childEnded", { agent, outcome });
  draft.trace({ type: "child", run: id, agent, outcome, usage: view.usage });
}
