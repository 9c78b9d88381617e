// Definitions only: safe to import in the workflow bundle.
export { agent, tool } from "./machine/agent.js";
export { check } from "./machine/check/check.js";
export type { Agent, Contract, Duration, Outcome, Problem, Tool } from "./machine/types/contract.js";
export type { Failure, Vote } from "./machine/types/scope.js";
