import { DEFINITION, isOptions } from "./definition.js";
import { flatten, GROUP } from "./flatten.js";
import type { Agent, Contract, Group, GroupContract, ObjectSchema, Schema, Tool } from "./types/contract.js";
import type { GroupMachine, Machine, StateName } from "./types/machine.js";

/**
 * Declares a tool's contract. Its code lives with the worker: see `implement`.
 *
 * @example
 * ```ts
 * import { tool } from "stateline";
 * import { z } from "zod";
 *
 * const pay = tool({
 *   description: "Pay an order back.",
 *   effect: "idempotent",
 *   input: z.object({ cents: z.int() }),
 *   output: z.object({ receipt: z.string() }),
 * });
 * ```
 */
export function tool<I extends ObjectSchema, O extends Schema>(contract: Tool<I, O>): Tool<I, O> {
  return contract;
}

/**
 * Declares an agent. It takes two calls, so that the contract is known before the states are typed.
 *
 * @example
 * ```ts
 * import { agent } from "stateline";
 * import { z } from "zod";
 *
 * export const poet = agent({
 *   name: "poet",
 *   input: z.object({ topic: z.string() }),
 *   data: z.object({ topic: z.string(), poem: z.string().default("") }),
 *   output: z.string(),
 * }).machine({
 *   init: ({ input }) => input,
 *   initial: "write",
 *   states: {
 *     write: { kind: "model", prompt: "Write a haiku.", update: ({ text }) => ({ poem: text }), next: "done" },
 *     done: { kind: "final", output: ({ data }) => data.poem },
 *   },
 * });
 * ```
 */
export function agent<C extends Contract>(
  contract: C,
): { machine<const S, F extends PropertyKey = never>(machine: Machine<C, S, F>): Agent<C, StateName<S>> } {
  return {
    machine<const S>(machine: { states: object }): Agent<C, StateName<S>> {
      const definition = frozenCopy(flatten({ ...machine, contract }));
      const states = Object.freeze(Object.keys(definition.states ?? {}) as StateName<S>[]);
      return Object.freeze({ contract: definition.contract, states, [DEFINITION]: definition });
    },
  };
}

/**
 * Declares states that belong together, for any agent that has the data fields, tools and events that they need.
 *
 * @example
 * ```ts
 * import { group } from "stateline";
 * import { z } from "zod";
 *
 * export const review = group({ data: z.object({ cents: z.int() }), exits: ["accepted", "refused"] }).machine({
 *   initial: "ask",
 *   states: {
 *     ask: { kind: "approval", reason: "Pay?", subject: ({ data }) => data.cents, approved: "accepted", rejected: "refused" },
 *   },
 * });
 * // Among an agent's states: review: { kind: "group", group: review, exits: { accepted: "pay", refused: "sorry" } }
 * ```
 */
export function group<G extends GroupContract<Exit>, Exit extends string>(
  contract: G,
): { machine<const S, F extends PropertyKey = never>(machine: GroupMachine<G, S, F>): Group<G, StateName<S>> } {
  return { machine: (machine: object) => Object.freeze({ contract, [GROUP]: { ...machine, contract } }) };
}

/** All runs on a worker share one definition. Schemas and other agents are kept as they are. */
function frozenCopy<T>(value: T): T {
  if (Array.isArray(value)) return Object.freeze(value.map(frozenCopy)) as T;
  if (!isOptions(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.freeze(Object.fromEntries(entries.map(([key, item]) => [key, frozenCopy(item)]))) as T;
}
