// The life of an approval, for approval states and tool calls alike.
import { iso, millis } from "../../util/duration.js";
import { quote } from "../../util/text.js";
import { readerOf, type Approvers } from "../definition/definition.js";
import { meanwhileOf } from "../definition/inheritance.js";
import type { Duration } from "../definition/types/contract.js";
import type { Vote } from "../definition/types/scope.js";
import type { ApprovalOutcome } from "../definition/types/status.js";
import { hash } from "../format/keys.js";
import {
  ANYONE,
  isAboutValues,
  isOfSideChat,
  POLICY,
  type Call,
  type Closed,
  type Consent,
  type ModelVisit,
  type OpenApproval,
} from "../format/snapshot.js";
import { isScreening, isShownWhole, shownOf, stillShown } from "../view/messages.js";
import { approvalOf, originOf, rolesOf } from "../view/status.js";
import { ask } from "./asking.js";
import { decidersOf, otherGrants } from "./deciders.js";
import type { RunDraft } from "./draft.js";
import { grant, sign, withoutGrant } from "./grants.js";
import { markRead, markUntaken } from "./inbox.js";
import { addNews } from "./news.js";
import { endStanding, grantStanding } from "./standing.js";
import { finishCall } from "./tool-calls.js";

const REMEMBERED = 500;

type Request = Pick<OpenApproval, "call" | "gate" | "tool" | "subject" | "reason" | "again" | "mayStand"> & {
  state?: string;
};
type Notice =
  { type: "approval.opened" | "approval.escalated" } | { type: "approval.closed"; outcome: ApprovalOutcome };
/** Of the user's answer in words: that it was neither a yes nor a no, and the number of its last message. */
type Reading = { isUnclear?: boolean; heard?: number };

export function requestApproval(draft: RunDraft, request: Request, approvers: Approvers, deadline?: Duration): void {
  const { quorum = 1, distinct, escalate } = approvers;
  const { roles, exclude, signers, escalated } = decidersOf(draft, request, approvers);
  const reader = readerOf(approvers);
  const id = open(draft, {
    state: draft.run.state,
    ...request,
    ...{ roles, exclude, signers, quorum, reader, votes: [], requestedAt: draft.now },
    otherThan: distinct && !request.call ? otherGrants(draft, undefined).map(({ state }) => state) : undefined,
    deadline: deadline === undefined ? undefined : draft.now + millis(deadline),
    escalation: escalate && { at: draft.now + millis(escalate.after), roles: escalated },
  });
  if (reader !== undefined) ask(draft, id);
}

/** The id depends on the subject, so it never stands for another one, even after a reset of the workflow. */
export function open(draft: RunDraft, approval: OpenApproval): string {
  const { run } = draft;
  const shown = approval.reader === undefined ? shownOf(run).map(({ number }) => number) : [];
  const id = `a${++run.serial}_${hash([run.self.key, run.serial, approval.tool, approval.subject])}`;
  run.approvals[id] = { ...approval, shown: shown.length > 0 ? shown : undefined };
  draft.trace({ type: "approval", approval: approvalOf(run, id, run.approvals[id]) });
  notify(draft, id, { type: "approval.opened" });
  return id;
}

/** After each step: gives an approval a new id if it shows a message that no side chat is to read, so that the deciding vote has seen it. */
export function showMessages(draft: RunDraft): void {
  const { run } = draft;
  const hasSideChat = meanwhileOf(draft.definition, run.state) !== undefined;
  const due = shownOf(run).filter(({ place, status }) => !hasSideChat || place === "parent" || status === "refused");
  for (const [id, approval] of Object.entries(run.visit.kind === "human" ? {} : run.approvals)) {
    approval.shown &&= stillShown(run, approval.shown);
    if (approval.reader !== undefined || due.every(({ number }) => approval.shown?.includes(number))) continue;
    close(draft, id, "replaced");
    open(draft, { ...approval, replaces: [...(approval.replaces ?? []), id].slice(-REMEMBERED) });
  }
}

/** Counts a vote that has been found valid. */
export function castVote(draft: RunDraft, id: string, vote: Vote, reading?: Reading): void {
  const approval = draft.run.approvals[id]!;
  approval.votes.push(vote);
  draft.trace({ type: "vote", approval: id, vote });
  if (vote.verdict === "reject") close(draft, id, "rejected", reading);
  else if (approval.votes.length >= approval.quorum) close(draft, id, "approved", reading);
}

export function close(draft: RunDraft, id: string, outcome: ApprovalOutcome, { isUnclear, heard }: Reading = {}): void {
  const { run } = draft;
  const { visit } = run;
  const approval = run.approvals[id]!;
  const { state, votes, reader, reason, shown = [] } = approval;
  draft.trace({ type: "closed", approval: id, outcome });
  notify(draft, id, { type: "approval.closed", outcome });
  delete run.approvals[id];
  rememberClosed(
    draft,
    [...(outcome === "replaced" ? [] : (approval.replaces ?? [])), id].map((id) => ({ id, outcome })),
  );
  dropAnswer(draft, id, approval, "unread");
  if (isAboutValues(approval)) return settleValues(draft, approval, outcome, heard !== undefined);
  if (outcome === "replaced" || outcome === "withdrawn") return;

  const isApproved = outcome === "approved";
  const seen = run.inbox.filter((it) => shown.includes(it.number) && isShownWhole(it)).map(({ number }) => number);
  if (isApproved) markRead(draft, seen);
  const answer = votes.at(-1)?.comment ?? "yes";
  const consent =
    isApproved && reader !== undefined ? { question: reason, answer, heard: heard ?? run.inputs } : undefined;
  if (reader !== undefined && visit.kind === "model" && visit.round) visit.round.user = outcome;
  const call = approval.call === undefined ? undefined : visit.calls[approval.call];
  if (isApproved) grantStanding(draft, id, approval);
  else if (outcome === "rejected") endStanding(draft, "rejected", ({ tool }) => tool === approval.tool);
  if (call && outcome !== "released") return decideCall(draft, approval, call, outcome, consent, isUnclear);
  Object.assign(visit, { verdict: { state, outcome, votes } });
  if (outcome === "released") return;
  if (isApproved) grant(draft, approval, consent);
  else run.grants = withoutGrant(run, state);
  addNews(draft, isUnclear ? "unclear" : outcome, { state: quote(state) });
}

/** A yes to values approves nothing else. Their call is judged again: see states/model/doubts.ts. */
function settleValues(draft: RunDraft, approval: OpenApproval, outcome: ApprovalOutcome, isInWords: boolean): void {
  const { run } = draft;
  const visit = (isOfSideChat(run, approval) ? run.visit.side : run.visit) as ModelVisit;
  const round = visit.round!;
  visit.calls[approval.call!]!.status = "new";
  Object.assign(round, { user: outcome, doubts: { ...round.doubts, outcome } });
  // What the user adds to a button is their words too, and may hold the right value.
  const text = approval.votes.at(-1)?.comment?.trim();
  if (text && !isInWords) visit.aside = [...(visit.aside ?? []), { role: "user", text, at: draft.now }];
}

function decideCall(
  draft: RunDraft,
  approval: OpenApproval,
  call: Call,
  outcome: "approved" | "rejected" | "expired",
  consent?: Consent,
  isUnclear?: boolean,
): void {
  const { gate, state, votes, tool = "" } = approval;
  const { visit } = draft.run;
  if (outcome === "approved") {
    sign(draft, approval, call);
    return void Object.assign(call, {
      status: "new",
      approvedBy: [...(call.approvedBy ?? []), gate],
      consent: consent ?? call.consent,
    });
  }
  const { by, comment } = votes.at(-1) ?? {};
  const said = [
    draft.sentence("callRejected", { tool, by: by?.id ?? "" }),
    comment && draft.sentence("comment", { comment }),
  ];
  const message =
    outcome === "expired" || isUnclear
      ? draft.sentence(isUnclear ? "callUnclear" : "callExpired", { tool })
      : said.filter(Boolean).join(" ");
  if (outcome === "rejected" && approval.reader === undefined && by?.id !== "user") call.isRejectedByStaff = true;
  if (outcome === "rejected" && visit.kind === "action") call.rejection = votes.at(-1);
  finishCall(draft, approval.call!, call, { error: { kind: outcome, message } });
  // The approvers of an approval state were asked again, so the run may go that state's way.
  if (gate !== POLICY && gate !== ANYONE && visit.kind !== "model")
    Object.assign(visit, { verdict: { state, outcome, votes } });
}

/** Gives up reading the user's answer to a question. It may have said "wait", so it is left for another reader. */
export function dropAnswer(
  { run, commands }: RunDraft,
  id: string,
  approval: OpenApproval,
  status: "unread" | "stopped",
): void {
  const visit = isOfSideChat(run, approval) ? run.visit.side! : run.visit;
  if (!approval.userAnswer) return;
  markUntaken(run, status, approval.userAnswer.messages);
  delete approval.userAnswer;
  const reading = visit.asking?.reading;
  if (!reading || !("approval" in reading) || reading.approval !== id || run.visit.stop) return;
  commands.push({ type: "abort", id: visit.asking!.id });
  delete visit.asking;
}

export function rememberClosed(draft: RunDraft, closed: Closed[]): void {
  draft.closed.push(...closed);
  draft.run.closed = [...draft.run.closed, ...closed].slice(-REMEMBERED);
}

/**
 * Escalates what has fallen due `since` then, and expires what is due. A child first waits for the votes that may still be on
 * their way: see parent-link.ts.
 */
export function tickApprovals(draft: RunDraft, since = draft.run.clock): void {
  const { run } = draft;
  const heardUntil = run.family ? (run.family.heardUntil ?? 0) : run.clock;
  for (const [id, approval] of Object.entries(run.approvals)) {
    const [{ at = Infinity } = {}, deadline] = [approval.escalation, deadlineOf(approval)];
    if (since < at && at <= run.clock && at < deadline) {
      draft.trace({ type: "escalated", approval: id, roles: rolesOf(approval, at) });
      notify(draft, id, { type: "approval.escalated" });
    }
    if (approval.reader !== undefined && isScreening(run, deadline)) continue;
    if (deadline <= Math.min(run.clock, heardUntil)) close(draft, id, "expired");
  }
}

/** The user's answer stops the clock, however long it then takes to read. */
export function deadlineOf({ deadline, userAnswer }: OpenApproval): number {
  return deadline === undefined || userAnswer ? Infinity : deadline;
}

function notify(draft: RunDraft, id: string, notice: Notice): void {
  const { run } = draft;
  const notification = {
    id: `${id}_${notice.type.slice("approval.".length)}`,
    at: iso(draft.now),
    ...originOf(run),
    approval: approvalOf(run, id, run.approvals[id]!),
    ...notice,
  };
  draft.commands.push({ type: "notify", notification });
}
