// A machine as the runtime reads it: the user's types are erased, and `check` vouches for the shape.
import { argumentError } from "../../util/errors.js";
import { isRecord, own, type Fields } from "../../util/json.js";
import type { Sentences } from "../prompt/sentences.js";
import type { StateDef } from "./kinds/kind.js";
import type { Agent, Budget, Contract, Duration, Problem, Tool } from "./types/contract.js";

export type Fn<R = unknown> = (scope: object) => R;
export type TextDef = string | Fn;
export type NamesDef = readonly string[] | Fn;

export interface EdgeDef {
  to: string;
  when?: Fn;
  update?: Fn;
}

export type RouteDef = string | EdgeDef | readonly EdgeDef[];

/** The target that returns from a detour, to the state that an inherited edge left. */
export const BACK = "$back";

/** The targets of `choose` by which a model withdraws the user's request, and takes that back. */
export const WITHDRAW = "$withdraw";
export const PROCEED = "$proceed";

/** What an event does. With no `to`, the run stays where it is. */
export interface HandlerDef extends Partial<EdgeDef> {
  reply?: TextDef;
}

export type HandlersDef = string | HandlerDef | readonly HandlerDef[];

export interface ChoiceDef extends EdgeDef {
  description: string;
}

export interface MeanwhileDef {
  prompt: TextDef;
  model?: TextDef;
  tools?: readonly string[];
  show?: readonly string[];
  errorReply?: TextDef;
}

/** What a machine or a group gives to each of its states. */
export interface InheritedDef {
  on?: Record<string, HandlersDef>;
  choose?: readonly ChoiceDef[];
  onError?: RouteDef;
}

/** A group once it is flattened. `states` are the full names of all that it holds, in inner groups too. */
export interface GroupDef extends InheritedDef {
  initial: string;
  states: readonly string[];
}

/** Who decides an approval. */
export interface Approvers {
  roles?: NamesDef;
  exclude?: NamesDef;
  distinct?: boolean;
  quorum?: number;
  escalate?: { after: Duration; roles: NamesDef };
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
  on?: Record<string, HandlersDef>;
  meanwhile?: MeanwhileDef | false;
  interruptible?: false;
}

export interface PolicyDef {
  after?: readonly string[];
  deny?: Fn;
  approval?: Approvers & { reason: TextDef; when?: Fn; deadline?: Duration; standing?: boolean | Fn };
  undo?: { tool: string; args: Fn };
}

export interface MachineDef extends InheritedDef {
  version?: string;
  instructions?: TextDef;
  init: Fn;
  initial: string;
  policies?: Record<string, PolicyDef>;
  onCancel?: RouteDef;
  meanwhile?: MeanwhileDef;
  correctable?: readonly string[];
  timeZone?: TextDef;
  locale?: TextDef;
  cents?: readonly string[];
  guardrails?: { input?: string; output?: string };
  maxSteps?: number;
  maxResultChars?: number;
  compaction?: { model: string };
  sentences?: Sentences;
  budget?: Budget | Fn;
  outage?: Duration;
  renamed?: Record<string, string>;
  migrate?: Fn;
  states: Record<string, StateDef>;
}

export interface Definition extends MachineDef {
  contract: Contract;
  /** By their full names, inner groups first. */
  groups?: Record<string, GroupDef>;
  /** What was found wrong with the groups while flattening them, for `check`. */
  groupProblems?: readonly Problem[];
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

/** An option's value, unless a function gives it, so that only a run can know. */
export function fixed<T>(option: T | Fn): T | undefined {
  return typeof option === "function" ? undefined : option;
}

const EFFECTS: Tool["effect"][] = ["read", "idempotent", "once"];

/** Of two versions of a tool, the one that may be repeated less freely. */
export function stricter(effect: Tool["effect"], other: Tool["effect"] = "read"): Tool["effect"] {
  return EFFECTS.indexOf(other) > EFFECTS.indexOf(effect) ? other : effect;
}

/** Whether a value holds further options of a machine, unlike a schema or another agent. */
export function isOptions(value: unknown): value is Fields {
  return isRecord(value) && !("_zod" in value) && !(DEFINITION in value);
}
