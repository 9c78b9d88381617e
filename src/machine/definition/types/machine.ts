// A machine as the user writes it: settings, policies and states.
import type { z } from "zod";
import type { Contract, Duration, ToolInput, ToolName } from "./contract.js";
import type { Copy } from "./helpers.js";
import type { LiteralReturns, ReturnedFields, WithStrayFields } from "./returns.js";
import type { Args, Done, Failure, Guard, Objection, Route, Scope, Text } from "./scope.js";
import type { AskPeople, AskUser, State } from "./states.js";

interface Gate<A> {
  reason: Text<A>;
  /** Every call needs approval if left out. */
  when?: Guard<A>;
  deadline?: Duration;
}

interface Policy<C extends Contract, N extends string, T> {
  /** States whose latest visit must have left by `next`, `on` or `approved`. */
  after?: readonly N[];
  deny?: Objection<Scope<C, N> & Args<C, T>>;
  approval?: Gate<Scope<C, N> & Args<C, T>> & (AskPeople | AskUser);
  undo?: {
    [U in ToolName<C>]: { tool: U; args: (call: Done<C, T>) => z.input<ToolInput<C, U>> };
  }[ToolName<C>];
}

interface Settings<C extends Contract, N extends string> {
  /** A label for the trace. It changes nothing else. */
  version?: string;
  instructions?: string;
  init: (start: { input: z.output<C["input"]> }) => z.input<C["data"]>;
  initial: N;
  policies?: { [T in ToolName<C>]?: Policy<C, N, T> };
  onError?: Route<C, N, Scope<C, N> & { error: Failure }>;
  onCancel?: Route<C, N, Scope<C, N>>;
  /** Model calls and states between two inputs or timers; 100 if left out. */
  maxSteps?: number;
  /** The characters of one tool result that a model may see; 100,000 if left out. */
  maxResultChars?: number;
  /** For the run and its children together. `time` includes waiting. */
  budget?: { modelCalls?: number; tokens?: number; dollars?: number; time?: Duration };
  /**
   * How long a run waits, `blocked`, for a model's provider that is failing, before its state fails. If left out it is
   * "1d", unless the state has an `onError` or the model sets `attempts`.
   */
  outage?: Duration;
  /** Old state name to new. */
  renamed?: Record<string, N>;
  /** Mends stored data that no longer fits the schema. */
  migrate?: (old: { data: Record<string, unknown>; state: string }) => z.input<C["data"]>;
}

/**
 * S is inferred from the plain values of each state (`kind`, `requires`, `tool`, `output`, `agent`),
 * which then type that state's functions.
 */
export type Machine<C extends Contract, S, F extends PropertyKey = never> = NoInfer<Settings<C, keyof S & string>> & {
  states: { [K in keyof S]: Written<WithStrayFields<C, F>, keyof S & string, K, S[K]> } & LiteralReturns &
    ReturnedFields<S, F>;
};

/**
 * The first branch is never taken: it only lets TypeScript infer S. Keep this an alias: written inline,
 * the test on K narrows `S[K]` and nothing is inferred.
 */
type Written<C extends Contract, N extends string, K, X> = K extends never ? Copy<X> : State<C, N, X>;
