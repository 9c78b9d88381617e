// `child` and `parallel` states, from the parent's side.
import { own, type ChildDef, type ParallelDef } from "../definition.js";
import type { Report } from "../events.js";
import { copy, isRecord } from "../json.js";
import { claimChildKey } from "../keys.js";
import { parse } from "../schema.js";
import type { Amounts, Brood, Child, Ending } from "../snapshot.js";
import { clip, wellFormed } from "../text.js";
import type { Agent } from "../types/contract.js";
import { NO_USAGE } from "../usage.js";
import { remember } from "./approvals.js";
import { amountsOf, charge, isOverdue, shareOfBudget } from "./limits.js";
import { answer } from "./receipts.js";
import { leaveByNext } from "./routes.js";
import { fail } from "./stop.js";
import type { Turn } from "./turn.js";

const DEFAULT_CONCURRENCY = 10;
export const MAX_CONCURRENCY = 500;
/** Temporal's SQL databases allow a workflow id 255 characters. Pruning a store reads the parent from a child's id. */
const MAX_ID_PREFIX = 180;

export function beginChildren(turn: Turn, state: ChildDef | ParallelDef): void {
  turn.visit.brood = { inputs: inputsOf(turn, state), started: 0, outcomes: {} };
}

function inputsOf(turn: Turn, state: ChildDef | ParallelDef): Brood["inputs"] {
  const checked = ({ contract }: Agent, input: unknown, root: string): Brood["inputs"][number] => {
    const { problem } = parse(contract.input, input, root);
    if (problem !== undefined) throw new Error(`The input does not fit the agent ${contract.name}: ${problem}.`);
    return { agent: contract.name, input: copy(input) };
  };
  if (state.kind === "child") return [checked(state.agent, turn.call("input", state.input), "input")];
  const inputs = turn.call("inputs", state.inputs);
  if (state.agents) {
    if (!isRecord(inputs)) throw new Error("`inputs` must return an object with one input for each of `agents`.");
    return Object.entries(state.agents).map(([branch, agent]) => ({
      ...checked(agent, own(inputs, branch), `inputs.${branch}`),
      branch,
    }));
  }
  if (!Array.isArray(inputs)) throw new Error("`inputs` must return an array.");
  return inputs.map((input, index) => checked(state.agent!, input, `inputs[${index}]`));
}

export function advanceChildren(turn: Turn, state: ChildDef | ParallelDef): boolean {
  const brood = turn.visit.brood!;
  const parallel = state.kind === "parallel" ? state : undefined;
  const failed = parallel?.allowFailures ? undefined : Object.values(brood.outcomes).find((it) => "failure" in it);
  if (failed) {
    fail(turn, { kind: "child", message: failed.failure });
    return true;
  }

  const running = Object.keys(turn.run.children).length;
  const waiting = brood.inputs.length - brood.started;
  if (running + waiting === 0) {
    leaveByNext(turn, resultsOf(state, brood));
    return true;
  }
  const concurrency = parallel?.agents ? MAX_CONCURRENCY : (parallel?.concurrency ?? DEFAULT_CONCURRENCY);
  const count = isOverdue(turn.run) ? 0 : Math.min(waiting, concurrency - running);
  for (let started = 0; started < count; started++) startChild(turn, brood);
  return count > 0;
}

function resultsOf(state: ChildDef | ParallelDef, { inputs, outcomes }: Brood): object {
  const outputs = inputs.map((_input, index) => (outcomes[index] as { output?: unknown }).output);
  if (state.kind === "child") return { result: outputs[0] };
  return {
    results: state.agents ? Object.fromEntries(inputs.map(({ branch }, index) => [branch, outputs[index]])) : outputs,
  };
}

function startChild(turn: Turn, brood: Brood): void {
  const { run } = turn;
  const allowance = shareOfBudget(turn, brood.inputs.length - brood.started);
  const index = brood.started++;
  const { agent, input, branch } = brood.inputs[index]!;
  // From here on the child has it, and no rollover need carry it.
  brood.inputs = brood.inputs.with(index, { agent, input: null, branch });
  const name = wellFormed(clip(branch ?? run.state, 40)).replaceAll("/", "-");
  const id = `${clip(run.self.id, MAX_ID_PREFIX)}/${turn.mint(`${name}-`)}`;
  run.children[id] = {
    agent,
    index,
    allowance,
    forwarded: {},
    view: { approvals: [], blocks: [], settled: false, usage: NO_USAGE },
  };
  turn.note({ type: "child", run: id, agent });
  turn.commands.push({ type: "startChild", run: id, agent, input, allowance, key: claimChildKey(run, agent) });
}

export function receiveReport(turn: Turn, { run: id, view, receipts = [], closed = [], ended }: Report): void {
  const child = own(turn.run.children, id);
  if (!child) return;
  for (const approval of view.approvals) {
    if (!child.view.approvals.some((known) => known.id === approval.id)) turn.note({ type: "approval", approval });
  }
  for (const { blocked, since } of view.blocks) {
    if (!child.view.blocks.some((known) => known.since === since && known.blocked.message === blocked.message)) {
      turn.note({ type: "blocked", blocked });
    }
  }
  for (const { id: approval, outcome } of closed)
    if (outcome !== "resolved") turn.note({ type: "closed", approval, outcome });
  if (closed.length > 0) remember(turn, closed);
  for (const { ticket, refusal } of receipts) {
    const via = own(child.forwarded, ticket);
    if (via) answer(turn, { via, ticket }, refusal);
    delete child.forwarded[ticket];
  }
  // A report that crossed a forwarded answer or a cancel on the way is already out of date.
  const crossed = Object.keys(child.forwarded).length > 0 || (turn.visit.stop !== undefined && !view.stopping);
  child.view = { ...view, settled: view.settled && !crossed };
  if (ended) release(turn, id, child, ended, ended.spent);
}

/** Nobody knows what such a child spent, so its whole share counts. */
export function receiveGone(turn: Turn, id: string, why: string): void {
  const child = own(turn.run.children, id);
  if (!child) return;
  const closed = child.view.approvals.map(({ id }) => ({ id, outcome: "withdrawn" as const }));
  for (const { id: approval, outcome } of closed) turn.note({ type: "closed", approval, outcome });
  remember(turn, closed);
  release(turn, id, child, { outcome: "failed", reason: why }, { ...amountsOf(child.view.usage), ...child.allowance });
}

function release(turn: Turn, id: string, child: Child, { outcome, output, reason }: Ending, spent: Amounts): void {
  const { agent, index, forwarded, view } = child;
  for (const [ticket, via] of Object.entries(forwarded)) {
    answer(turn, { via, ticket }, { code: "ended", message: `The child ${id} has ended.` });
  }
  delete turn.run.children[id];
  charge(turn.run, view.usage, spent);
  const failure = `The child ${id} ${outcome === "failed" ? "failed" : "was cancelled"}: ${clip(reason ?? "", 1000)}`;
  turn.visit.brood!.outcomes[index] = outcome === "completed" ? { output } : { failure };
  turn.note({ type: "child", run: id, agent, outcome, usage: view.usage });
}
