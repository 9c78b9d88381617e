import type { ClientOptions as TemporalClientOptions, ConnectionLike, WorkflowOptions } from "@temporalio/client";
import type { z } from "zod";
import type { Bus } from "../interfaces/bus.js";
import type { FileRef, NewFile } from "../interfaces/file.js";
import type {
  Agent,
  CallerTool,
  Contract,
  Duration,
  Outcome,
  Problem,
  Tool,
  EventInput,
} from "../machine/definition/types/contract.js";
import type { Vote } from "../machine/definition/types/scope.js";
import type { Approval, OpenCall, Progress, Status, TraceEvent, Waiting } from "../machine/definition/types/status.js";
import type { Store } from "../store/store.js";
import type { TemporalTarget } from "./settings.js";

export interface ClientOptions extends TemporalTarget {
  /** The same store as the workers have. */
  store?: Store;
  /** The same bus as the workers have, for drafts. */
  bus?: Bus;
  /** How long a call waits for Temporal or a worker; "8s" if left out. */
  timeout?: Duration;
  /**
   * Reaches Temporal only with the first call, so `connect` succeeds with no server up. It is for a module that a
   * framework loads as it builds. Left out, it is true inside Next.js and false elsewhere.
   */
  lazy?: boolean;
  /**
   * How many long polls this client may hold for runs that are idle; 10 if left out. It looks at the other idle runs
   * about once a second. Keep the sum for all clients well under the server's `frontend.namespaceCount`.
   */
  idleLongPolls?: number;
  /** A connection of the caller's own, which `close` leaves open. */
  connection?: ConnectionLike;
  /** Passed to Temporal's client: `dataConverter.payloadCodecs`, `interceptors` and so on. */
  temporal?: TemporalClientOptions;
}

export interface MessageOptions {
  /** With them the text may be empty. */
  files?: readonly (NewFile | FileRef)[];
  /** Names the sender in the trace. */
  by?: Person;
  /** A repeated one is dropped. */
  id?: string;
  /** The user's, such as "Europe/Oslo". It says which day "tomorrow" is, and holds until a message gives another. */
  timeZone?: string;
  /** The user's, such as "de-DE". Their dates and numbers are read in it, until a message gives another. */
  locale?: string;
  /** The `seq` of the latest reply that the user had when they wrote. The message answers no later question. */
  seen?: number;
}

export interface SendOptions {
  /**
   * With `false`, the call returns once Temporal has stored the input, and so needs no worker. If the run then refuses
   * the input, only its trace says so.
   */
  wait?: boolean;
}

export interface StartOptions<Input = unknown> {
  /** A random one if left out. */
  id?: string;
  input: Input;
  /**
   * For the machine's functions, tools and `models`. It passes to children, and is never shown to the model. Its entry
   * `tenant` is what `list` and `approvals` filter by.
   */
  memo?: Record<string, string>;
  /**
   * The user's first message, sent in the same call. It needs a worker, as `say` does. If the run exists, it drops the
   * same message, and takes another.
   */
  message?: string | ({ text: string } & MessageOptions);
  /** Publishes drafts for `run.stream`. */
  stream?: boolean;
  /** Passed to Temporal's start call. */
  temporal?: Partial<
    Pick<
      WorkflowOptions,
      "workflowTaskTimeout" | "typedSearchAttributes" | "priority" | "requestEagerStart" | "staticSummary"
    >
  >;
}

export interface Client {
  /**
   * Starting an id again returns the run that has it, even one that has ended, for as long as Temporal keeps it. With
   * another input or memo, it rejects with a `RefusedError` whose code is `conflict`.
   */
  start<C extends Contract, N extends string>(
    agent: Agent<C, N>,
    options: StartOptions<NoInfer<z.input<C["input"]>>>,
  ): Promise<Run<C, N>>;
  /** Untyped, for a service that does not import the agent. A bad input then fails the run. */
  start(agent: string, options: StartOptions): Promise<Run>;
  get<C extends Contract, N extends string>(agent: Agent<C, N>, id: string): Run<C, N>;
  /** Untyped, for a service that does not import the agent. */
  get(id: string): Run;
  /** Open runs first, newest first. May lag behind `status`. `state` and `waiting` need the search attributes. */
  list<N extends string>(filter?: {
    agent?: Agent<Contract, N> | string;
    state?: NoInfer<N>;
    waiting?: Waiting;
    /** Only runs with this `memo.tenant`. */
    tenant?: string;
    /** Only runs that have not ended, or with `false` only those that have. */
    open?: boolean;
  }): AsyncIterable<RunSummary>;
  /**
   * The open approvals of all runs. With `role`, those that it may decide now, and no questions to the user.
   * May lag behind `status`.
   */
  approvals(filter?: {
    agent?: Agent | string;
    role?: string | readonly string[];
    /** Only those of runs with this `memo.tenant`. */
    tenant?: string;
  }): AsyncIterable<Approval & { agent: string; tenant?: string }>;
  /** What deploying these agents would do to each open run on the task queue. It needs a worker to be up. */
  check(agents: readonly Agent[]): AsyncIterable<RunCheck>;
  /** Starts a new run from an earlier step of this one, on today's machine. Approvals are asked again. */
  fork(id: string, options: ForkOptions): Promise<Fork>;
  /** Deletes a run that has ended, with its rollovers, children, forks and stored values. It cannot be undone. */
  erase(id: string, options?: { dryRun?: boolean }): Promise<Erased>;
  close(): Promise<void>;
}

type CallerHandler<T> =
  T extends Tool<infer I, infer O> ? (args: z.output<I>, call: OpenCall) => z.input<O> | Promise<z.input<O>> : never;

/** A run that has no type takes handlers of any name. */
export type CallerHandlers<C extends Contract> = {
  [
    T in keyof NonNullable<C["tools"]> as string extends T
      ? T
      : NonNullable<C["tools"]>[T] extends CallerTool
        ? T
        : never
  ]?: CallerHandler<NonNullable<C["tools"]>[T]>;
};

/** Who steps in. The run believes it, so take it from your own authentication. */
export type Person = Vote["by"];

export type Resolution = { result: unknown } | { error: string } | { retry: true };

export interface FollowOptions {
  /** The `seq` of the last event already seen. */
  after?: number;
  signal?: AbortSignal;
}

type EventName<C extends Contract> =
  ("events" extends keyof C ? keyof NonNullable<C["events"]> & string : never) | "$undelivered";

/** The methods that send an input return once the run has accepted it, or reject with a `RefusedError`. */
export interface Run<C extends Contract = Contract, N extends string = string> {
  readonly id: string;
  say(text: string, options?: MessageOptions & SendOptions): Promise<void>;
  /** As `say` and then `settled`, in one call and with no query. `signal` ends the wait, and not the answer. */
  ask(text: string, options?: MessageOptions & { signal?: AbortSignal }): Promise<Status<C, N>>;
  send<E extends EventName<C>>(
    name: E,
    payload: EventInput<C, E>,
    options?: { by?: Person; id?: string } & SendOptions,
  ): Promise<void>;
  /** `args` replaces the arguments of a tool call, and voids the votes cast so far. */
  decide(approval: string, vote: Vote | (Vote & { verdict: "approve"; args: Record<string, unknown> })): Promise<void>;
  /** Ends one of `status.standing`. A call that rested on it asks for approval, unless a worker has begun it. */
  revoke(approval: string, options: { by: Person; reason?: string }): Promise<void>;
  /** Gives the outcome of a call that blocks the run. `call` is `status.blocked.call`, which can be answered once. */
  resolve(call: string, outcome: Resolution, options?: { by?: Person }): Promise<void>;
  /** Gives the outcome of one of `status.openCalls` that waits for the caller. Use `error` only if the call had no effect. */
  answer(call: string, outcome: { result: unknown } | { error: string }, options?: { by?: Person }): Promise<void>;
  /**
   * Answers the calls to these tools of the caller's, until the run settles with none open. If a handler throws, so does
   * this, and its call stays open.
   */
  carryOut(handlers: CallerHandlers<C>, options?: { by?: Person; signal?: AbortSignal }): Promise<Status<C, N>>;
  /** Makes a run that is blocked on a bug or a model try again now. */
  retry(options?: { by?: Person }): Promise<void>;
  /** Answers the user as a member of staff, in a `human` state. */
  reply(text: string, options: { by: Person; id?: string }): Promise<void>;
  /** Ends a `human` state, by its `next`. */
  release(options: { by: Person; id?: string }): Promise<void>;
  /** Ends the model's turn in a chat, not the run. The text so far is kept as what was said. */
  stop(options?: { by?: Person }): Promise<void>;
  /** Until `resume`, no model or tool call begins, in children either. Inputs are accepted, and deadlines run. */
  pause(options: { by: Person }): Promise<void>;
  resume(options: { by: Person }): Promise<void>;
  /** Replaces fields of the data, moves the run, or both. Open approvals are asked again, and policies still hold. */
  amend(amendment: {
    data?: Partial<z.input<C["data"]>>;
    to?: N;
    by: Person;
    reason: string;
    id?: string;
  }): Promise<void>;
  /**
   * Returns once Temporal has the request; `result` tells how the run ended. The first cancel takes `onCancel`. After
   * a second, the run ends as soon as it would wait. One with a repeated `id` is dropped.
   */
  cancel(options?: { by?: Person; id?: string }): Promise<void>;
  /** The bytes of a file from the run's data, output, approvals or trace. */
  loadFile(file: FileRef): Promise<Uint8Array>;
  /**
   * With `recorded` it is read from history, which needs no worker. It then lacks `outbox`, and inputs yet to be decided.
   * Until a worker has taken the run's first step, `state` is "" and `data` is empty.
   */
  status(options?: { recorded?: boolean }): Promise<Status<C, N>>;
  /** The first status with `settled` set, after everything that the run has accepted so far. */
  settled(options?: { signal?: AbortSignal }): Promise<Status<C, N>>;
  /** The trace after `seq`, followed live until the run ends. With `follow: false` it stops at the latest event. */
  events(options?: FollowOptions & { follow?: boolean }): AsyncIterable<TraceEvent<N>>;
  /** As `events`, with drafts in between if the run was started with `stream`. */
  stream(options?: FollowOptions & { progress?: false }): AsyncIterable<TraceEvent<N> | Draft<N>>;
  /** With `progress` it also yields what the run's tools report while they run. */
  stream(options: FollowOptions & { progress: boolean }): AsyncIterable<TraceEvent<N> | Draft<N> | Progress>;
  /** Rejects with a `RunError` if the run fails or is cancelled. */
  result(): Promise<z.output<C["output"]>>;
}

export interface RunSummary {
  id: string;
  agent: string;
  startedAt: string;
  tenant?: string;
  /** As the run was started with it. Absent where it is empty. */
  memo?: Record<string, string>;
  /** The id of the run that this one is a fork of. */
  forkOf?: string;
  state?: string;
  waiting?: Waiting;
  outcome?: Outcome;
}

export interface Erased {
  /** The run that was named comes first. A `courier` is the workflow that was left to deliver a run's outbox. */
  runs: {
    id: string;
    relation: "run" | "child" | "fork" | "courier";
    executions: number;
    values: number;
    bytes: number;
  }[];
}

export interface RunCheck {
  run: string;
  agent: string;
  state: string;
  problems: Problem[];
}

/**
 * The whole text so far of the model call in flight. It replaces the draft before it, so a retry
 * starts again from "". The next `model`, `error`, `blocked` or `entered` event ends it. Drafts are not stored.
 */
export interface Draft<N extends string = string> {
  type: "draft";
  state: N;
  text: string;
}

export interface ForkOptions {
  /** A `step` of the original's trace: a state entered, or a model call. */
  at: number;
  /** The original's id and a random suffix if left out. */
  id?: string;
  /** The original's if left out. */
  taskQueue?: string;
  /** Starts nothing, and says what a fork would do. */
  dryRun?: boolean;
}

export interface Fork {
  /** For `client.get`. */
  id: string;
  /** Where it begins. That is after `at` where the original passed through that step's state without pausing. */
  step: number;
  state: string;
  /** Writes that the original and its children made from there on. A fork has idempotency keys of its own. */
  repeats: Repeat[];
}

export interface Repeat {
  run: string;
  state: string;
  tool: string;
  /** Absent for a tool that today's machine does not have. */
  effect?: Tool["effect"];
  args: unknown;
}
