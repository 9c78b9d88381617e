// What a machine's functions receive, and the routes made of them. A is the argument of a function.
import type { z } from "zod";
import type { FileRef } from "../../../interfaces/file.js";
import type {
  Contract,
  Data,
  EventName,
  EventPayload,
  ObjectSchema,
  ToolInput,
  ToolName,
  ToolOutput,
} from "./contract.js";

export interface Failure {
  /** More kinds may be added. */
  kind:
    "input" | "tool" | "model" | "repairs" | "loop" | "steps" | "budget" | "child" | "denied" | "rejected" | "expired";
  message: string;
  /** Where it happened. */
  state: string;
  /** From a `ToolError`. */
  code?: string;
}

/** F names the data fields known to be set. */
export interface Scope<C extends Contract, N extends string, F = never> {
  /** Frozen all the way down. */
  data: Readonly<Data<C> & { [K in F & keyof Data<C>]: Exclude<Data<C>[K], undefined> }>;
  /** How often each state has been entered, this visit included. */
  visits: Readonly<Record<N, number>>;
  /** Workflow time, in milliseconds since the epoch. */
  now: number;
  /** The latest failure of a state. It stays until another replaces it. */
  error: Failure | undefined;
  /** From `client.start`, such as the tenant. It passes to children, and is never shown to the model. */
  memo: Memo<C>;
  /** The files that the user has sent with messages, oldest first. */
  files: readonly FileRef[];
  /** The latest time zone and locale that came with a message. */
  timeZone: string | undefined;
  locale: string | undefined;
}

export type Memo<C extends Contract> = Readonly<
  C extends { memo: infer M extends ObjectSchema } ? z.input<M> : Record<string, string>
>;

export type Args<C extends Contract, T> = { args: z.output<ToolInput<C, T>> };
export type Done<C extends Contract, T> = Args<C, T> & { result: z.output<ToolOutput<C, T>> };

/** One tool call by the model, with its result or its error. */
export type Call<C extends Contract, T> = T extends unknown
  ? { tool: T } & ((Done<C, T> & { error?: never }) | (Args<C, T> & { result?: never; error: Failure }))
  : never;

export interface Vote {
  verdict: "approve" | "reject";
  /** The run's user acts as `{ id: "user" }`, with your own id of them in `userId` for the audit. */
  by: { id: string; roles?: readonly string[]; userId?: string };
  comment?: string;
  /** Also approves the tool's later calls in this run, if the approval has `mayStand` and all its voters say so. */
  standing?: boolean;
}

export type Text<A> = string | ((scope: A) => string);
export type OptionalText<A> = string | ((scope: A) => string | undefined);
/** A function may put in entries of the memo as they are. If one is not set, the run blocks. */
export type Names<A> = readonly string[] | ((scope: A) => readonly (string | undefined)[]);
export type Guard<A> = (scope: A) => boolean;
/** Returns what is wrong, or undefined. */
export type Objection<A> = (scope: A) => string | undefined;
/** Returns the fields to replace; `undefined` clears one, or restores its default. */
export type Update<C extends Contract, A> = (
  scope: A,
) => C extends { strayFields: infer F extends PropertyKey }
  ? Partial<Data<C>> & { [P in F]?: "not a field of the data" }
  : Partial<Data<C>>;

export interface Edge<C extends Contract, N, A> {
  to: N | "$back";
  /** Runs when this edge is taken. */
  update?: Update<C, A>;
}

interface Guarded<C extends Contract, N, A> extends Edge<C, N, A> {
  when: Guard<A>;
}

interface Otherwise<C extends Contract, N, A> extends Edge<C, N, A> {
  when?: "the last edge takes no `when`";
}

/**
 * A state name, one edge, or ordered edges of which only the last has no `when`.
 * The test always passes; it makes error messages list the state names instead of this alias.
 */
export type Route<C extends Contract, N, A> = C extends unknown
  ? N | "$back" | Otherwise<C, N, A> | readonly [...Guarded<C, N, A>[], Otherwise<C, N, A>]
  : never;

/** `reason` is the model's own. */
export interface Choice<C extends Contract, N, A> extends Edge<C, N, A & { reason: string }> {
  description: string;
  /** The model is shown this edge only while it holds. */
  when?: Guard<A>;
}

interface Handler<C extends Contract, N, A> {
  /** The run stays in its state if left out, and nothing that it waits for is disturbed. */
  to?: N | "$back";
  when?: Guard<A>;
  update?: Update<C, A>;
  /** Sent to the user, after `update`. */
  reply?: Text<A>;
}

/** The first whose `when` holds takes the event. If none does, the event stays in the inbox. */
export type Handlers<C extends Contract, N, A> = C extends unknown
  ? N | "$back" | Handler<C, N, A> | readonly Handler<C, N, A>[]
  : never;

export type On<C extends Contract, N, A> = {
  [E in EventName<C>]?: Handlers<C, N, A & { payload: EventPayload<C, E> }>;
};

/** A side chat, which answers the user while the run waits for something else. */
export interface Meanwhile<C extends Contract, A> {
  prompt: Text<A>;
  /** A key of the worker's `models`; "default" if left out. */
  model?: Text<A>;
  /** Only `read` tools. */
  tools?: readonly ToolName<C>[];
  /** The data fields that the model sees. If left out, those that `init` set or the user gave. */
  show?: readonly (keyof Data<C>)[];
  /** Sent to the user if the model fails to answer. */
  errorReply?: Text<A>;
}
