// A `child` state runs one other agent, and a `parallel` state several.
import { z } from "zod";
import { withDetail } from "../../../util/text.js";
import { OPTION, stateOptions, WAITING_OPTIONS } from "../check/options.js";
import { isAgent, type BaseDef, type Fn } from "../definition.js";
import type { Agent } from "../types/contract.js";
import type { StateKind } from "./kind.js";

export const MAX_CONCURRENCY = 500;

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

function agentsOf(state: ChildDef | ParallelDef): Agent[] {
  return [state.agent, ...Object.values(("agents" in state && state.agents) || {})].filter(isAgent);
}

const shared: Omit<StateKind<ChildDef | ParallelDef>, "options"> = {
  uses: (state) => ({ agents: agentsOf(state) }),
  describe: (state) =>
    withDetail(state.kind, [...new Set(agentsOf(state).map(({ contract }) => contract.name))].join(", ")),
  shape: "framed",
  cannotResume: true,
  madeFromData: (state) => [state.kind === "child" ? state.input : state.inputs],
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
