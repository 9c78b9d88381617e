import { isRecord } from "../../util/json.js";
import { DEFINITION } from "./definition.js";
import type { Agent, Contract, ObjectSchema, Schema, Tool } from "./types/contract.js";
import type { Machine } from "./types/machine.js";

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
): { machine<const S, F extends PropertyKey = never>(machine: Machine<C, S, F>): Agent<C, keyof S & string> } {
  return {
    machine<const S>(machine: { states: object }): Agent<C, keyof S & string> {
      const definition = frozenCopy({ ...machine, contract });
      const states = Object.freeze(Object.keys(machine.states ?? {}) as (keyof S & string)[]);
      return Object.freeze({ contract: definition.contract, states, [DEFINITION]: definition });
    },
  };
}

/** All runs on a worker share one definition. Schemas and other agents are kept as they are. */
function frozenCopy<T>(value: T): T {
  if (Array.isArray(value)) return Object.freeze(value.map(frozenCopy)) as T;
  if (!isRecord(value) || "_zod" in value || DEFINITION in value) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.freeze(Object.fromEntries(entries.map(([key, item]) => [key, frozenCopy(item)]))) as T;
}
