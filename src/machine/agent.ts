import { DEFINITION } from "./definition.js";
import { isRecord } from "./json.js";
import type { Agent, Contract, ObjectSchema, Schema, Tool } from "./types/contract.js";
import type { Machine } from "./types/machine.js";

/** Declares a tool's contract. Its code lives with the worker: see `implement`. */
export function tool<I extends ObjectSchema, O extends Schema>(contract: Tool<I, O>): Tool<I, O> {
  return contract;
}

/** Declares an agent. It takes two calls, so that the contract is known before the states are typed. */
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
