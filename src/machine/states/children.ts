// A `child` state runs one other agent, and a `parallel` state several. Their reports are taken in engine/child-runs.ts.
import { z } from "zod";
import { copy, isRecord, own } from "../../util/json.js";
import { clip, listOf, wellFormed, withDetail } from "../../util/text.js";
import { OPTION, stateOptions, WAITING_OPTIONS } from "../definition/check/options.js";
import { definitionOf, type BaseDef, type Fn } from "../definition/definition.js";
import { parse } from "../definition/schema.js";
import type { Agent } from "../definition/types/contract.js";
import { canWrite, childrenOf } from "../definition/uses.js";
import { isOverdue, shareOfBudget } from "../engine/budget.js";
import { RunDraft } from "../engine/draft.js";
import { holdOf, lockCorrections } from "../engine/holds.js";
import { fail } from "../engine/stop.js";
import { leaveByNext } from "../engine/transitions.js";
import { claimChildKey } from "../format/keys.js";
import type { ChildBatch } from "../format/snapshot.js";
import { NO_USAGE } from "../format/usage.js";
import type { StateKind } from "./kind.js";

const DEFAULT_CONCURRENCY = 10;
const MAX_CONCURRENCY = 500;
/** Temporal's SQL databases allow a workflow id 255 characters. Pruning a store reads the parent from a child's id. */
const MAX_ID_PREFIX = 180;

export interface ChildDef extends BaseDef {
  kind: "child";
  agent: Agent;
  input: Fn;
}

export interface ParallelDef extends BaseDef {
  kind: "parallel";
  agent?: Agent;
  agents?: Record<string, Agent>;
  inputs: Fn;
  concurrency?: number;
  allowFailures?: true;
}

const shared: Omit<StateKind<ChildDef | ParallelDef>, "options"> = {
  uses: (state) => ({ agents: [state.agent, ...Object.values(("agents" in state && state.agents) || {})] }),
  describe: (state) =>
    withDetail(state.kind, [...new Set(childrenOf(state).map(({ contract }) => contract.name))].join(", ")),
  shape: "framed",
  cannotResume: true,
  begin: (draft, state) => void (draft.visit.brood = { inputs: inputsOf(draft, state), started: 0, outcomes: {} }),
  advance,
  upgrade,
};

export const child: StateKind<ChildDef> = {
  ...shared,
  options() {
    const { agent, fn, route } = OPTION;
    return stateOptions({ agent, input: fn, next: route }, { ...WAITING_OPTIONS, update: fn });
  },
};

export const parallel: StateKind<ParallelDef> = {
  ...shared,
  options(written) {
    const { agent, fn, route, count } = OPTION;
    const optional = { ...WAITING_OPTIONS, update: fn };
    if ("agents" in written)
      return stateOptions({ agents: z.record(z.string(), agent), inputs: fn, next: route }, optional);
    const fanOut = { concurrency: count.max(MAX_CONCURRENCY), allowFailures: z.literal(true) };
    return stateOptions({ agent, inputs: fn, next: route }, { ...optional, ...fanOut });
  },
};

function inputsOf(draft: RunDraft, state: ChildDef | ParallelDef): ChildBatch["inputs"] {
  const checked = ({ contract }: Agent, input: unknown, root: string): ChildBatch["inputs"][number] => {
    const { problem } = parse(contract.input, input, root);
    if (problem !== undefined) throw new Error(`The input does not fit the agent ${contract.name}: ${problem}.`);
    return { agent: contract.name, input: copy(input) };
  };
  if (state.kind === "child") return [checked(state.agent, draft.runUserFunction("input", state.input), "input")];
  const inputs = draft.runUserFunction("inputs", state.inputs);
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

function advance(draft: RunDraft, state: ChildDef | ParallelDef): boolean {
  const batch = draft.visit.brood!;
  const parallel = state.kind === "parallel" ? state : undefined;
  const failed = parallel?.allowFailures ? undefined : Object.values(batch.outcomes).find((it) => "failure" in it);
  if (failed) {
    fail(draft, { kind: "child", message: failed.failure });
    return true;
  }

  const running = Object.keys(draft.run.children).length;
  const waiting = batch.inputs.length - batch.started;
  if (running + waiting === 0) {
    leaveByNext(draft, resultsOf(state, batch));
    return true;
  }
  const concurrency = parallel?.agents ? MAX_CONCURRENCY : (parallel?.concurrency ?? DEFAULT_CONCURRENCY);
  const count = isOverdue(draft.run) || holdOf(draft) ? 0 : Math.min(waiting, concurrency - running);
  for (let started = 0; started < count; started++) startChild(draft, batch);
  return count > 0;
}

function resultsOf(state: ChildDef | ParallelDef, { inputs, outcomes }: ChildBatch): object {
  const outputs = inputs.map((_input, index) => (outcomes[index] as { output?: unknown }).output);
  if (state.kind === "child") return { result: outputs[0] };
  return {
    results: state.agents ? Object.fromEntries(inputs.map(({ branch }, index) => [branch, outputs[index]])) : outputs,
  };
}

function startChild(draft: RunDraft, batch: ChildBatch): void {
  const { run } = draft;
  const allowance = shareOfBudget(draft, batch.inputs.length - batch.started);
  const index = batch.started++;
  const { agent, input, branch } = batch.inputs[index]!;
  // The parent does not learn when a child writes, so a child that can do so counts as a write from its start.
  const started = childrenOf(draft.state).find(({ contract }) => contract.name === agent)!;
  if (canWrite(definitionOf(started))) lockCorrections(draft, agent);
  // From here on the child has it, and no rollover need carry it.
  batch.inputs = batch.inputs.with(index, { agent, input: null, branch });
  const name = wellFormed(clip(branch ?? run.state, 40)).replaceAll("/", "-");
  const id = `${clip(run.self.id, MAX_ID_PREFIX)}/${draft.nextId(`${name}-`)}`;
  run.children[id] = {
    agent,
    index,
    allowance,
    forwarded: {},
    view: { approvals: [], blocks: [], settled: false, usage: NO_USAGE },
  };
  draft.trace({ type: "child", run: id, agent });
  draft.commands.push({ type: "startChild", run: id, agent, input, allowance, key: claimChildKey(run, agent) });
}

/** Throws if a deploy has changed the state's agents, since its `update` would get results that it was not written for. */
function upgrade({ visit }: RunDraft, state: ChildDef | ParallelDef): void {
  const label = (agent: string, branch?: string): string => (branch === undefined ? agent : `${branch}: ${agent}`);
  const started = new Set(visit.brood?.inputs.map(({ agent, branch }) => label(agent, branch)));
  const branches = state.kind === "parallel" && state.agents ? Object.keys(state.agents) : [];
  const wanted = childrenOf(state).map(({ contract }, index) => label(contract.name, branches[index]));
  if (started.size === 0 || (started.size === wanted.length && wanted.every((it) => started.has(it)))) return;
  throw new Error(
    `The state has started other children (${listOf([...started])}) than it now names (${listOf(wanted)}). Restore them until such runs have moved on.`,
  );
}
