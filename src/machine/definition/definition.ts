// A machine as the runtime reads it: the user's types are erased, and `check` vouches for the shape.
import { argumentError } from "../../util/errors.js";
import { own } from "../../util/json.js";
import type { StateDef } from "../states/kind.js";
import type { Agent, Contract, Duration, Tool } from "./types/contract.js";

export type Fn<R = unknown> = (scope: object) => R;
export type TextDef = string | Fn;

export interface EdgeDef {
  to: string;
  when?: Fn;
  update?: Fn;
}

export type RouteDef = string | EdgeDef | readonly EdgeDef[];

/** Who decides an approval. */
export interface Approvers {
  roles?: readonly string[];
  quorum?: number;
  escalate?: { after: Duration; roles: readonly string[] };
  askUser?: true | { model: string };
}

/** The options that the engine itself reads, whatever the kind. */
export interface BaseDef {
  requires?: readonly string[];
  reply?: TextDef;
  onError?: RouteDef;
  timeout?: EdgeDef & { after: Duration };
  update?: Fn;
  next?: RouteDef;
}

export interface PolicyDef {
  after?: readonly string[];
  deny?: Fn;
  approval?: Approvers & { reason: TextDef; when?: Fn; deadline?: Duration };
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

export function definitionOf(agent: Agent): Definition {
  if (!isAgent(agent)) throw argumentError("This is not an agent. Make one with agent({…}).machine({…}).");
  return (agent as Agent & { [DEFINITION]: Definition })[DEFINITION];
}

export function toolOf(machine: Definition | undefined, name: string): Tool | undefined {
  return own(machine?.contract.tools, name);
}

/** The key of the model that reads the user's answer to a question, if the user is the one asked. */
export function readerOf({ askUser }: Approvers): string | undefined {
  return askUser === true ? "default" : askUser?.model;
}

const EFFECTS: Tool["effect"][] = ["read", "idempotent", "once"];

/** Of two versions of a tool, the one that may be repeated less freely. */
export function stricter(effect: Tool["effect"], other: Tool["effect"] = "read"): Tool["effect"] {
  return EFFECTS.indexOf(other) > EFFECTS.indexOf(effect) ? other : effect;
}
