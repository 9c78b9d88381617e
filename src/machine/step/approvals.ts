// The life of an approval, for approval states and tool calls alike.
import { readerOf, type Audience } from "../definition.js";
import { iso, millis } from "../duration.js";
import { digest } from "../json.js";
import type { Closed, OpenApproval } from "../snapshot.js";
import { approvalOf, rolesOf } from "../status.js";
import type { Duration } from "../types/contract.js";
import type { Vote } from "../types/scope.js";
import type { ApprovalOutcome } from "../types/status.js";
import { reply } from "./routes.js";
import type { Turn } from "./turn.js";

const REMEMBERED = 500;

type Request = Pick<OpenApproval, "call" | "tool" | "subject" | "reason">;
type Notice =
  { type: "approval.opened" | "approval.escalated" } | { type: "approval.closed"; outcome: ApprovalOutcome };

export function requestApproval(
  turn: Turn,
  request: Request,
  audience: Audience,
  deadline: Duration | undefined,
): void {
  const { roles = [], quorum = 1, escalate } = audience;
  const reader = readerOf(audience);
  open(turn, {
    ...request,
    state: turn.run.state,
    roles: [...roles],
    quorum,
    votes: [],
    requestedAt: turn.now,
    deadline: deadline === undefined ? undefined : turn.now + millis(deadline),
    escalation: escalate && { at: turn.now + millis(escalate.after), roles: [...escalate.roles] },
    reader,
  });
  if (reader === undefined) return;
  reply(turn, request.reason);
  turn.interject({ role: "assistant", text: request.reason });
}

/** The id depends on the subject, so it never stands for another one, even after a reset of the workflow. */
export function open(turn: Turn, approval: OpenApproval): string {
  const id = `a${++turn.run.serial}_${digest([turn.run.self.key, turn.run.serial, approval.tool, approval.subject])}`;
  turn.run.approvals[id] = approval;
  turn.note({ type: "approval", approval: approvalOf(turn.run, id, approval) });
  notify(turn, id, { type: "approval.opened" });
  return id;
}

/** Counts a vote that has been found valid. */
export function castVote(turn: Turn, id: string, vote: Vote): void {
  const approval = turn.run.approvals[id]!;
  approval.votes.push(vote);
  turn.note({ type: "vote", approval: id, vote });
  if (vote.verdict === "reject") close(turn, id, "rejected");
  else if (approval.votes.length >= approval.quorum) close(turn, id, "approved");
}

export function close(turn: Turn, id: string, outcome: ApprovalOutcome): void {
  const { run, visit } = turn;
  const approval = run.approvals[id]!;
  turn.note({ type: "closed", approval: id, outcome });
  notify(turn, id, { type: "approval.closed", outcome });
  delete run.approvals[id];
  remember(turn, [{ id, outcome }]);
  if (outcome === "replaced" || outcome === "withdrawn") return;

  const call = approval.call === undefined ? undefined : visit.calls[approval.call];
  if (!call) visit.verdict = { outcome, votes: approval.votes };
  else if (outcome === "approved") Object.assign(call, { status: "new", approved: true });
  else {
    const error = { kind: outcome, message: whyNot(approval), state: run.state };
    Object.assign(call, { status: "done", error });
    turn.note({ type: "call", call: approval.call!, tool: call.tool, args: call.args });
    turn.note({ type: "result", call: approval.call!, attempts: 0, error });
  }
}

function whyNot({ tool, votes }: OpenApproval): string {
  const vote = votes.find(({ verdict }) => verdict === "reject");
  if (!vote) return `The call to ${tool} was not approved in time, so it did not run.`;
  return `The call to ${tool} was rejected by ${vote.by.id}, so it did not run.${vote.comment ? ` Comment: ${vote.comment}` : ""}`;
}

export function remember(turn: Turn, closed: Closed[]): void {
  turn.closed.push(...closed);
  turn.run.closed = [...turn.run.closed, ...closed].slice(-REMEMBERED);
}

/** Escalates and expires what is due. A child expires only what its root can have no timely vote for. */
export function tickApprovals(turn: Turn): void {
  const { run } = turn;
  const heardUntil = run.family ? (run.family.heardUntil ?? 0) : run.clock;
  for (const [id, approval] of Object.entries(run.approvals)) {
    const { escalation } = approval;
    const deadline = deadlineOf(approval);
    if (escalation && !escalation.done && escalation.at <= run.clock && escalation.at < deadline) {
      escalation.done = true;
      turn.note({ type: "escalated", approval: id, roles: rolesOf(approval, true) });
      notify(turn, id, { type: "approval.escalated" });
    }
    if (deadline <= Math.min(run.clock, heardUntil)) close(turn, id, "expired");
  }
}

/** The user's answer stops the clock, however long it then takes to read. */
export function deadlineOf({ deadline, userAnswer }: OpenApproval): number {
  return deadline === undefined || userAnswer !== undefined ? Infinity : deadline;
}

function notify(turn: Turn, id: string, notice: Notice): void {
  const { run } = turn;
  const notification = {
    id: `${id}_${notice.type.slice("approval.".length)}`,
    at: iso(turn.now),
    agent: run.self.agent,
    rootId: run.self.rootId,
    approval: approvalOf(run, id, run.approvals[id]!),
    ...notice,
  };
  turn.commands.push({ type: "notify", notification });
}
