// Two types that are intersected with a machine's states, only to steer inference. They make up for two habits of TypeScript:
// it widens "filed" to string in a function that takes no argument, and it lets a function return a misspelt field.
import type { Contract, Data } from "./contract.js";

/** The places in a state where an update U, or another function V whose result a schema checks, can stand. */
interface Places<U, V> {
  [option: string]: unknown;
  args?: V;
  input?: V;
  inputs?: V;
  output?: V;
  update?: U;
  onTool?: {} | Record<string, U>;
  on?: {} | Record<string, Route<U>>;
  next?: Route<U>;
  choose?: Route<U>;
  approved?: Route<U>;
  rejected?: Route<U>;
  timeout?: Route<U>;
  onError?: Route<U>;
}

type Route<U> = {} | { update: U } | readonly { update?: U }[];

/** Any value at all. Having literals among its members keeps a literal from widening. */
type AnyValue = "" | 0 | true | null | undefined | {} | readonly AnyValue[] | { readonly [key: string]: AnyValue };
/** It has no parameter, so it affects only the functions that have none. */
type KeepsLiterals = {} | (() => AnyValue);

export type LiteralReturns = Record<string, Places<KeepsLiterals, KeepsLiterals>>;

/** The first branch is never taken: it only infers F, as every field that any update returns. */
export type ReturnedFields<S, F extends PropertyKey> = [S] extends [never]
  ? Record<string, Places<(scope: never) => { [P in F]?: unknown }, unknown>>
  : unknown;

/** The contract, marked with those of the fields F that its data lacks. `Update` refuses them. */
export type WithStrayFields<C extends Contract, F> = string extends F
  ? C
  : [F] extends [keyof Data<C>]
    ? C
    : C & { strayFields: Exclude<F, keyof Data<C>> };
