// What the workflow and its activities pass each other. Stored histories hold these shapes.
import type { Notification, TraceEvent } from "../machine/definition/types/status.js";
import type { Cause } from "../machine/format/cause.js";
import type {
  Carried,
  Command,
  ModelCommand,
  ModelOutcome,
  ToolCommand,
  ToolOutcome,
} from "../machine/format/events.js";
import type { RunState } from "../machine/format/snapshot.js";
import type { ACTIVITIES, HandlerName } from "../machine/format/wire.js";
import type { OutgoingReply } from "../runtime/outgoing.js";
import type { CallContext, Mapped, Target } from "../runtime/their-code.js";

/** What the shell must know of the worker. It comes through the journal, so replay sees what the run saw. */
export interface Environment {
  heartbeatMs: number;
  /** The namespace has the search attributes. */
  attributes?: true;
  /** It also has the one for tenants. */
  tenants?: true;
  store?: true;
  notify?: true;
  audit?: true;
  deliver?: true;
  observe?: true;
  /** The worker decides in its activities. `home` is its own task queue, which no other polls. */
  decides?: true;
  home?: string;
  /** History events after which a run rolls over, if Temporal has not suggested it before. */
  rolloverAfter?: number;
  /** Tools that other task queues serve. */
  queues?: Record<string, string>;
  /** Tools that are another team's activities and workflows. */
  theirs?: Record<string, Target>;
  /** The task queue for the run's activities, where that is not the run's own. */
  calls?: string;
  /** The task queues of the models that have one, by their keys. */
  modelQueues?: Record<string, string>;
}

export type Queues = Pick<Environment, "calls" | "modelQueues" | "heartbeatMs">;

/** What the journal keeps. Formats 1 and 2 kept only the entry. */
export interface Journalled {
  /** A packed decision. Absent in a replay's request, which expects the recorded one. */
  entry?: unknown;
  /** The event. Only an execution's first has the memo, which they all share. */
  cause?: Cause;
  /** The mark of the decision before, if that came by the shortcut. */
  taken?: string;
}

export interface JournalRequest extends Journalled {
  /** Of the entry, or of the largest command that it leads to. */
  size: number;
  /** A digest of the environment that the run has. */
  known?: string;
  /** The event is the outcome of a call that could have brought its decision, and did not. */
  strayed?: true;
}

export interface JournalRecord extends Journalled {
  /** Given instead of the entry. */
  tooLarge?: { size: number; limit: number };
  /** Given instead of the entry where a replay found none on record, because its worker died at that moment. */
  undecided?: true;
  /** Names the state after this decision, if the worker `decides`. */
  mark?: string;
  /** Given only when it has changed. */
  environment?: Environment;
}

/** Set on a call whose worker may decide on its outcome: the state that the run was in, and the call's id. */
export interface At {
  mark: string;
  id: string;
}

/** A decision that came with an outcome. It holds only if the run is still `at` that mark. */
export interface Decided {
  at: string;
  mark: string;
  now: number;
  entry: unknown;
  /** The decision's one command was an `inline` read, which has been made. */
  read?: { id: string; outcome: ToolOutcome; decided?: Decided };
}

/** For a worker's mirror of a run: patches, as JSON, from the state with the mark `from`, or from nothing. */
export interface Seed {
  from?: string;
  mark: string;
  patches: string;
}

/** The bundle's own `step`, for a worker to evaluate in a context like the workflow's. Values go in as JSON. */
export interface Decider {
  apply(state: RunState | undefined, patches: string): RunState;
  /** Undefined where the journal must decide. `entry` is JSON. */
  decide(
    state: RunState,
    event: string,
    now: number,
  ): { entry: string; state: RunState; commands: Command[] } | undefined;
}

export interface ModelTask extends Pick<ModelCommand, "model" | "confirm" | "maxWaitMs" | "made" | "priced"> {
  state: string;
  memo?: Record<string, string>;
  at?: At;
  /**
   * The context is `patch` applied to the version before. The patch is packed against the kept outcomes that it `needs`.
   * A worker that lacks any of these reads the context from the run.
   */
  context?: { version: number; patch?: unknown; needs?: string[] };
  /** Set in a run that streams: where its trace had got to. */
  seq?: number;
}

export interface ToolTask extends Pick<ToolCommand, "tool" | "args" | "effect" | "attempts"> {
  key: string;
  state: string;
  /** The call's id in the trace. */
  call?: string;
  /** The attempts that an earlier activity has made, and what they left. */
  made?: number;
  carried?: Carried;
  rootId?: string;
  memo?: Record<string, string>;
  at?: At;
}

export interface MapTask extends Pick<ToolCommand, "tool" | "args"> {
  context: CallContext;
}

/** An item of the outbox. */
export type Outgoing = TraceEvent | Notification | OutgoingReply;

/** The run whose outbox it is. */
export interface Sender {
  run: string;
  rootId: string;
  agent: string;
  /** Unique to the run, even where its id is used again. */
  key: string;
  memo: Record<string, string>;
  /** Format 2 may have delivered the events up to this `seq`, so they keep that format's ids. */
  plainIdsUpTo?: number;
}

export interface OutboxTask {
  handler: HandlerName;
  items: Outgoing[];
  sender: Sender;
  /** The courier that must be done first. */
  after?: string;
}

/** Of format 2. */
export interface AuditTask extends Pick<Sender, "key" | "rootId" | "memo"> {
  events: TraceEvent[];
}

/** What a call's activity returns. `kept` is the name under which the worker has kept a copy of the outcome. */
export type Keepable<Outcome> = Outcome & { kept?: string; decided?: Decided };

export interface ClosedRun {
  run: string;
  why: string;
}

type Names = typeof ACTIVITIES;

interface Signatures {
  journal(request: JournalRequest): Promise<JournalRecord>;
  model(task: ModelTask): Promise<Keepable<ModelOutcome>>;
  tool(task: ToolTask): Promise<Keepable<ToolOutcome>>;
  outbox(task: OutboxTask): Promise<void>;
  notify(notification: Notification): Promise<void>;
  audit(task: AuditTask): Promise<void>;
  /** When the server received this execution's signals, from the one with this index on. */
  signalTimes(from: number): Promise<number[]>;
  findClosed(runs: string[]): Promise<ClosedRun[]>;
  mapArguments(task: MapTask): Promise<Mapped>;
  hasBegun(activityId: string): Promise<boolean>;
  endOfWorkflow(id: string): Promise<ToolOutcome>;
  cancelSelf(): Promise<void>;
  /** Lets any worker have the run's next workflow task. */
  unstick(): Promise<void>;
  queues(): Promise<Queues>;
}

export type Activities = { [K in keyof Names as Names[K]]: Signatures[K] };

/** Work that a workflow has sent to a task queue which the user has named. */
export interface Sent {
  kind: "activity" | "workflow" | "agent" | "tool";
  type: string;
  taskQueue: string;
  /** Of a workflow or an agent. */
  id?: string;
}
