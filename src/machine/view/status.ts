// What a snapshot means to the outside. No machine function runs here, so queries can use it.
import { iso } from "../../util/duration.js";
import { copy } from "../../util/json.js";
import { clip } from "../../util/text.js";
import type {
  Approval,
  Blocked,
  Held,
  Notification,
  Phase,
  StandingApproval,
  Status,
  Waiting,
} from "../definition/types/status.js";
import {
  activeVisit,
  isAboutValues,
  isInDoubt,
  isPaused,
  isRunning,
  isWriting,
  openCallsOf,
  type Call,
  type ChildSummary,
  type OpenApproval,
  type Snapshot,
} from "../format/snapshot.js";
import { addUsage, NO_USAGE } from "../format/usage.js";
import { LIMITS } from "../format/wire.js";
import { shownOf, textOf } from "./messages.js";
import { shownCalls } from "./open-calls.js";

const SHOWN_ITEMS = 20;
const SHOWN_CHARACTERS = 500;

/** Of a run that has made no decision yet. */
export function firstStatus(id: string, agent: string): Status {
  const counts = { step: 0, seq: 0, usage: NO_USAGE, usageByState: {} };
  const lists = { path: [], replies: [], approvals: [], children: [] };
  return { id, agent, state: "", phase: "ready", settled: false, data: {}, ...counts, ...lists };
}

export function statusOf(run: Snapshot): Status {
  const { approvals, standing, blocks, settled, usage, held } = summarize(run);
  const [inbox, openCalls] = [inboxOf(run), shownCalls(run)];
  return {
    id: run.self.id,
    agent: run.self.agent,
    state: run.state,
    phase: phaseOf(run),
    settled,
    data: run.data,
    step: run.step,
    seq: run.seq,
    usage,
    usageByState: run.usageByState,
    path: run.path,
    replies: run.replies,
    approvals: approvals.map((approval) =>
      approval.run === run.self.id ? approval : { ...unreadOf(run), ...approval },
    ),
    ...(standing && { standing }),
    ...(run.memo && Object.keys(run.memo).length > 0 && { memo: run.memo }),
    children: Object.keys(run.children),
    ...(openCalls.length > 0 && { openCalls }),
    ...(inbox && { inbox }),
    ...(run.detours && !run.ending && { detours: run.detours.map(({ state }) => state) }),
    ...(isPaused(run) && !run.ended && { paused: pauseOf(run) }),
    ...(blocks[0] && { blocked: blocks[0].blocked }),
    ...(held && { held }),
    ...(isCancelling(run) && { cancelling: true }),
    ...(run.error && { error: run.error }),
    ...(run.ending?.reason !== undefined && { reason: run.ending.reason }),
    ...(run.ended && run.ending?.outcome === "completed" && { output: run.ending.output }),
  };
}

/** A message that the input guardrail has yet to pass is listed without its text. */
function inboxOf({ inbox }: Snapshot): Status["inbox"] {
  const waiting = inbox.filter(
    ({ place, status }) => (place === "inbox" || place === "guardrail") && status !== "refused",
  );
  const items = waiting.slice(0, SHOWN_ITEMS).map(({ name, at, payload, place }) => ({
    name,
    at: iso(at),
    ...(name === "message" && place === "inbox" && { text: clip(payload as string, SHOWN_CHARACTERS) }),
  }));
  return waiting.length > 0 ? { count: waiting.length, items } : undefined;
}

function pauseOf({ paused, family }: Snapshot): Status["paused"] {
  return paused ? { by: paused.by, since: iso(paused.since) } : { since: iso(family!.hold!.since) };
}

function unreadOf(run: Snapshot): Pick<Approval, "unread"> {
  const unread = shownOf(run).map((input) => clip(textOf(input), LIMITS.shownText));
  return unread.length > 0 ? { unread } : {};
}

function heldOf({ self, visit, approvals }: Snapshot): Held | undefined {
  const why =
    Object.values(visit.calls).find(({ held }) => held)?.held ??
    Object.values(approvals).find(({ again }) => again)?.again;
  return why && { run: self.id, ...why };
}

/** Whether the run or a descendant has written, and whether that can be undone. A write under way may turn out not to be. */
export function wroteOf({ withoutUndo = {}, undos, visit, children }: Snapshot): ChildSummary["wrote"] {
  const below = Object.values(children).map(({ view }) => view.wrote);
  if (Object.keys(withoutUndo).length > 0 || isWriting(visit) || below.includes("final")) return "final";
  return undos.length > 0 || below.includes("undoable") ? "undoable" : undefined;
}

/** This run together with its descendants. */
export function summarize(run: Snapshot): ChildSummary {
  const views = Object.values(run.children).map(({ view }) => view);
  const standing = [...ownStanding(run), ...views.flatMap(({ standing = [] }) => standing)];
  const calls = shownCalls(run).filter(({ source }) => source === "caller");
  return {
    approvals: [...ownApprovals(run), ...views.flatMap(({ approvals }) => approvals)],
    standing: standing.length > 0 ? standing : undefined,
    calls: calls.length > 0 ? calls : undefined,
    blocks: [...ownBlocks(run), ...views.flatMap(({ blocks }) => blocks)].sort((a, b) => a.since - b.since),
    settled: isSettled(run),
    usage: views.reduce((sum, { usage }) => addUsage(sum, usage), run.usage),
    held: heldOf(run) ?? views.find(({ held }) => held)?.held,
    wrote: wroteOf(run),
  };
}

export function isSettled(run: Snapshot): boolean {
  return !isWorking(run) && Object.values(run.children).every(({ view }) => view.settled);
}

function isCancelling({ ended, ending, visit }: Snapshot): boolean {
  return !ended && (visit.stop?.why === "cancel" || ending?.outcome === "cancelled");
}

function isWorking(run: Snapshot): boolean {
  return Boolean(run.busy ?? activeVisit(run).asking) || isCalling(run);
}

function isCalling(run: Snapshot): boolean {
  const isAtWork = (call: Call): boolean => isRunning(call) || (call.open?.busyUntil ?? 0) > run.clock;
  return run.screening?.call !== undefined || Object.values(activeVisit(run).calls).some(isAtWork) || isPolling(run);
}

/** The pause between two polls needs no input to end, so it counts as part of the call. */
function isPolling(run: Snapshot): boolean {
  return (nextPollOf(run) ?? 0) > run.clock && !run.bug && !isPaused(run);
}

export function nextPollOf(run: Snapshot): number | undefined {
  const visit = activeVisit(run);
  return visit.kind === "model" ? visit.round?.notBefore : undefined;
}

function phaseOf(run: Snapshot): Phase {
  if (run.ended && run.ending) return run.ending.outcome;
  if (allBlocks(run).length > 0) return "blocked";
  if (activeVisit(run).asking) return "thinking";
  if (isCalling(run)) return "calling_tool";
  if (Object.keys(run.approvals).length > 0) return run.visit.kind === "human" ? "waiting_human" : "waiting_approval";
  if (isPaused(run)) return "paused";
  if (openCallsOf(run).some(({ open }) => open.source !== "agent")) return "waiting_result";
  if (Object.keys(run.children).length > 0) return "waiting_children";
  return run.busy ? "ready" : "waiting_input";
}

function allBlocks(run: Snapshot): Blocked[] {
  const ofChildren = Object.values(run.children).flatMap(({ view }) => view.blocks);
  return [...ownBlocks(run), ...ofChildren].map(({ blocked }) => blocked);
}

/** Whether a block is only a wait for a model's provider, after which the run goes on by itself. */
export function isOutage(blocked: Blocked): boolean {
  return blocked.kind === "model" && blocked.retryAt !== undefined;
}

const WAITING: Partial<Record<Phase, Waiting>> = {
  waiting_input: "input",
  waiting_approval: "approval",
  waiting_children: "children",
  waiting_result: "result",
  waiting_human: "human",
  paused: "paused",
  blocked: "blocked",
};

/** An open approval counts even while other calls run, so that approvers can find it. */
export function waitingOf(run: Snapshot): Waiting | undefined {
  const phase = phaseOf(run);
  if (phase === "blocked" && allBlocks(run).every(isOutage)) return "provider";
  return WAITING[phase] ?? (Object.keys(run.approvals).length > 0 ? "approval" : undefined);
}

export function ownApprovals(run: Snapshot): Approval[] {
  return Object.entries(run.approvals).map(([id, open]) => approvalOf(run, id, open));
}

function ownStanding({ standing = [], self, ending }: Snapshot): StandingApproval[] {
  return ending ? [] : standing.map(({ id, tool, by, since }) => ({ id, run: self.id, tool, by, since: iso(since) }));
}

export function approvalOf(run: Snapshot, id: string, open: OpenApproval): Approval {
  const repeats = run.repeats?.filter((tool) => (open.tool ?? tool) === tool || open.tool?.startsWith("agent ")) ?? [];
  const warning = repeats.length > 0 && run.visit.kind !== "human" && !isAboutValues(open) ? forkWarning(repeats) : "";
  const again = [...new Set([open.again?.message ?? "", warning])].join(" ").trim();
  return {
    id,
    run: run.self.id,
    state: open.state,
    ...(open.tool !== undefined && { tool: open.tool }),
    ...(open.call !== undefined && !isAboutValues(open) && { call: open.call }),
    subject: open.subject,
    reason: open.reason,
    roles: rolesOf(open, run.clock),
    ...(open.exclude && { exclude: [...open.exclude] }),
    quorum: open.quorum,
    votes: copy(open.votes),
    askUser: open.reader !== undefined,
    ...(open.mayStand && { mayStand: true }),
    ...(isAboutValues(open) && { grounding: true }),
    ...(run.visit.kind === "human" && { human: true }),
    ...unreadOf(run),
    ...(open.replaces && { replaces: open.replaces }),
    ...(again && { again }),
    requestedAt: iso(open.requestedAt),
    ...(open.deadline !== undefined && { deadline: iso(open.deadline) }),
  };
}

export function forkWarning(tools: string[]): string {
  return `This is a fork of a run that has already called ${tools.join(", ")}, which would be done again.`;
}

/** Who may decide at this time. Where anyone may, escalation narrows nothing. */
export function rolesOf({ roles, escalation, deadline = Infinity }: OpenApproval, time: number): string[] {
  const isEscalated = escalation && escalation.at <= time && escalation.at < deadline;
  return roles.length > 0 && isEscalated ? [...new Set([...roles, ...escalation.roles])] : [...roles];
}

export function ownBlocks(run: Snapshot): ChildSummary["blocks"] {
  const { bug, modelBlock, self } = run;
  const blocks: ChildSummary["blocks"] = [];
  for (const [id, call] of Object.entries(run.visit.calls))
    if (call.block) blocks.push({ blocked: blockedOn(run, id, call), since: call.block.since });
  if (bug) blocks.push({ blocked: { kind: "bug", run: self.id, message: bug.message }, since: bug.since });
  if (modelBlock) blocks.push({ blocked: blockedOnModel(run), since: modelBlock.since });
  if (run.screening?.block) blocks.push({ blocked: blockedOnGuardrail(run), since: run.screening.block.since });
  const { since } = run.undelivered ?? {};
  if (since !== undefined) blocks.push({ blocked: blockedOnDelivery(run), since });
  return blocks;
}

/** What every notification says of its run. */
export function originOf({ self, memo }: Snapshot): Pick<Notification, "agent" | "rootId" | "tenant"> {
  return { agent: self.agent, rootId: self.rootId, ...(memo?.tenant !== undefined && { tenant: memo.tenant }) };
}

export function blockedOnDelivery({ self, undelivered }: Snapshot): Blocked {
  const { reason, retrying } = undelivered!;
  const remedy = retrying ? "It is still being tried." : "Mend that and `retry`, or reach the user in another way.";
  const message = `The run waits for the user, and a reply has not reached them (${reason}). ${remedy}`;
  return { kind: "delivery", run: self.id, message };
}

export function blockedOnGuardrail({ self, screening }: Snapshot): Blocked {
  const { message, retryAt } = screening!.block!;
  return { kind: "guardrail", run: self.id, message, retryAt: iso(retryAt) };
}

export function blockedOn(run: Snapshot, id: string, call: Call): Blocked {
  const { block, tool, args } = call;
  const replaces = blockIdsOf(id, call).slice(0, -1);
  return {
    ...{
      kind: "call",
      run: run.self.id,
      message: block!.message,
      call: blockIdOf(id, call),
      tool,
      args,
      ...unreadOf(run),
    },
    ...(!isInDoubt(call) && { notRun: true }),
    ...(replaces.length > 0 && { replaces }),
  };
}

export function blockedOnModel({ self, modelBlock }: Snapshot): Blocked {
  const { message, retryAt } = modelBlock!;
  return { kind: "model", run: self.id, message, ...(retryAt !== undefined && { retryAt: iso(retryAt) }) };
}

/** Each block has an id of its own, so that an answer to one is never taken for an answer to the next. */
export function blockIdOf(callId: string, { retries }: Pick<Call, "retries">): string {
  return retries ? `${callId}.${retries + 1}` : callId;
}

/** The ids that a block has had, as it came to show new messages. */
export function blockIdsOf(callId: string, { retries = 0, block }: Call): string[] {
  const first = block?.first ?? retries;
  return Array.from({ length: retries - first + 1 }, (_, index) => blockIdOf(callId, { retries: first + index }));
}
