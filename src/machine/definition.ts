// A machine as the runtime reads it: the user's types are erased, and `check` vouches for the shape.
import type { Agent, Contract, Duration, Outcome, Schema, Tool } from "./types/contract.js";

export type Fn<R = unknown> = (scope: object) => R;
export type TextDef = string | Fn;

export interface EdgeDef {
  to: string;
  when?: Fn;
  update?: Fn;
}

export type RouteDef = string | EdgeDef | readonly EdgeDef[];

export interface ChoiceDef extends EdgeDef {
  description: string;
}

/** Who decides an approval. */
export interface Audience {
  roles?: readonly string[];
  quorum?: number;
  escalate?: { after: Duration; roles: readonly string[] };
  askUser?: true | { model: string };
}

interface Common {
  requires?: readonly string[];
  reply?: TextDef;
  onError?: RouteDef;
  timeout?: EdgeDef & { after: Duration };
  update?: Fn;
  next?: RouteDef;
}

export interface GroundingDef {
  among?: Fn;
  timeZone?: TextDef;
  past?: boolean;
}

export interface ModelDef extends Common {
  kind: "model";
  prompt: TextDef;
  model?: string;
  tools?: readonly string[];
  show?: readonly string[];
  context?: "shared" | "fresh";
  chat?: true | "first";
  output?: Schema;
  collect?: readonly string[];
  grounded?: Record<string, true | GroundingDef>;
  verify?: Fn;
  repairs?: number;
  until?: Fn;
  maxCalls?: number;
  onTool?: Record<string, Fn>;
  choose?: readonly ChoiceDef[];
}

export interface ActionDef extends Common {
  kind: "action";
  tool?: string;
  args?: Fn;
  rejected?: RouteDef;
}

export interface WaitDef extends Common {
  kind: "wait";
  on?: Record<string, RouteDef>;
}

export interface ApprovalDef extends Common, Audience {
  kind: "approval";
  reason: TextDef;
  subject: Fn;
  approved: RouteDef;
  rejected: RouteDef;
}

export interface ChildDef extends Common {
  kind: "child";
  agent: Agent;
  input: Fn;
}

export interface ParallelDef extends Common {
  kind: "parallel";
  agent?: Agent;
  agents?: Record<string, Agent>;
  inputs: Fn;
  concurrency?: number;
  allowFailures?: true;
}

export interface FinalDef extends Common {
  kind: "final";
  outcome?: Outcome;
  output?: Fn;
  reason?: TextDef;
}

export type StateDef = ModelDef | ActionDef | WaitDef | ApprovalDef | ChildDef | ParallelDef | FinalDef;

export interface PolicyDef {
  after?: readonly string[];
  deny?: Fn;
  approval?: Audience & { reason: TextDef; when?: Fn; deadline?: Duration };
  undo?: { tool: string; args: Fn };
}

export interface MachineDef {
  version?: string;
  instructions?: string;
  init: Fn;
  initial: string;
  policies?: Record<string, PolicyDef>;
  onError?: RouteDef;
  onCancel?: RouteDef;
  maxSteps?: number;
  maxResultChars?: number;
  budget?: { modelCalls?: number; tokens?: number; dollars?: number; time?: Duration };
  outage?: Duration;
  renamed?: Record<string, string>;
  migrate?: Fn;
  states: Record<string, StateDef>;
}

export interface Definition extends MachineDef {
  contract: Contract;
}

/** A registered symbol, because the workflow bundle and the worker each hold a copy of this module. */
export const DEFINITION = Symbol.for("stateline.definition");

export function isAgent(value: unknown): value is Agent {
  return typeof value === "object" && value !== null && DEFINITION in value;
}

/** The agents that a module exports, by name or in its default export, and their descendants. */
export function agentsIn(module: { default?: unknown }): Agent[] {
  // A module that was compiled to CommonJS shows its exports under `default` too.
  return withDescendants([...Object.values(module), ...Object.values(module.default ?? {})].filter(isAgent));
}

export function definitionOf(agent: Agent): Definition {
  if (!isAgent(agent)) throw new TypeError("This is not an agent. Make one with agent({…}).machine({…}).");
  return (agent as Agent & { [DEFINITION]: Definition })[DEFINITION];
}

/** Looks a name up without meeting `constructor` and the like. Names come from models and from the wire. */
export function own<T>(record: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

export function toolOf(machine: Definition | undefined, name: string): Tool | undefined {
  return own(machine?.contract.tools, name);
}

/** The tools that a state may call. */
export function toolsOf(state: StateDef): readonly string[] {
  if (state.kind === "model") return state.tools ?? [];
  return state.kind === "action" && state.tool !== undefined ? [state.tool] : [];
}

/** The agents that a state starts as children. */
export function childrenOf(state: StateDef): Agent[] {
  if (state.kind !== "child" && state.kind !== "parallel") return [];
  return [state.agent, ...Object.values(("agents" in state && state.agents) || {})].filter(isAgent);
}

/** The given agents and all their descendants, each once. */
export function withDescendants(agents: Iterable<Agent>): Agent[] {
  const found = new Set(agents);
  for (const agent of found) {
    for (const state of Object.values(definitionOf(agent).states ?? {})) {
      if (state) for (const child of childrenOf(state)) found.add(child);
    }
  }
  return [...found];
}

/** The key of the model that reads the user's answer to a question, if the user is the one asked. */
export function readerOf({ askUser }: Audience): string | undefined {
  return askUser === true ? "default" : askUser?.model;
}

/** The keys of the worker's `models` that a machine uses, not counting its children. */
export function modelsOf(machine: Definition): string[] {
  const keys = [
    ...Object.values(machine.states).map((state) => {
      if (state.kind === "model") return state.model ?? "default";
      return state.kind === "approval" ? readerOf(state) : undefined;
    }),
    ...Object.values(machine.policies ?? {}).map((policy) => policy?.approval && readerOf(policy.approval)),
  ];
  return [...new Set(keys.filter((key) => key !== undefined))];
}
