// What `stateline dev` and its worker's process say to each other.
import type { RunCheck } from "../../client/types.js";
import type { Problem } from "../../index.js";
import type { Fields } from "../../util/json.js";
import { messageOf } from "../../util/text.js";

/** The one argument of the worker's process. */
export interface Launch {
  module: string;
  setup?: string;
  local?: string | true;
  address: string;
  namespace: string;
  taskQueue?: string;
  blobs: string;
}

/** The schemas are JSON Schema. */
export interface AgentInfo {
  name: string;
  states: string[];
  input: Fields;
  memo?: Fields;
  events: Record<string, Fields>;
}

export interface Loaded {
  agents: AgentInfo[];
  models: string[];
  setup?: string;
  taskQueue?: string;
}

export type AgentProblem = Problem & { agent: string };

export interface Failure {
  message: string;
  code?: string;
}

export function failureOf(error: unknown): Failure {
  const { code } = Object(error) as Fields;
  return { message: messageOf(error), code: typeof code === "string" ? code : undefined };
}

export function errorOf({ message, code }: Failure): Error {
  return Object.assign(new Error(message), { code });
}

/** The URL of the agents' module, and the options of Temporal's that a bundle depends on. */
export interface BundleRequest {
  agents: string;
  dataConverter: { payloadConverterPath?: string; failureConverterPath?: string };
  interceptors: { workflowModules?: string[] };
}

/** `files` are the user's that were read, or whose mending may end the failure. */
export type FromWorker =
  | { type: "bundle"; request: BundleRequest }
  | { type: "checked"; problems: AgentProblem[] }
  | { type: "loaded"; loaded: Loaded; files: string[] }
  | { type: "failed"; error: Failure; files: string[] }
  /** What the new code does to the runs that were open. */
  | { type: "carried"; runs: RunCheck[] }
  | { type: "result"; id: number; value?: unknown; error?: Failure };

export type ToWorker =
  | { type: "load" }
  | { type: "bundled"; code?: string; error?: Failure }
  | { type: "serve"; isReload: boolean }
  | { type: "stop" }
  | { type: "call"; id: number; name: string; args: unknown };
