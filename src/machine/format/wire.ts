// The names and shapes that cross Temporal. Outside programs and stored histories rely on them.
import { z } from "zod";
import { file } from "../definition/file.js";
import { LOCALE, TIME_ZONE } from "../definition/region.js";
import type { Approval, Progress, TraceEvent } from "../definition/types/status.js";
import type { TimedEvent } from "./events.js";
import type { Answer, RunState } from "./snapshot.js";

export const DEFAULT_TASK_QUEUE = "stateline";

export const ATTRIBUTES = { state: "AgentState", waiting: "AgentWaiting", tenant: "AgentTenant" } as const;

/** Whether a value can be a search attribute, and stand in a query with no risk that Temporal's parser misreads it. */
export function isKeyword(value: string | undefined): value is string {
  return value !== undefined && /^[^"'`\\\p{Cc}\p{Cs}]{1,255}$/u.test(value);
}

export const MEMO = {
  prefix: "stateline.",
  stream: "stateline.stream",
  /** Marks a run as an agent's where the search attributes cannot. */
  agent: "stateline.agent",
  /** Why a run ended as cancelled, which Temporal does not keep. */
  reason: "stateline.reason",
  /** Set at a rollover, which gives the workflow a new start time. */
  startedAt: "stateline.startedAt",
  /** The run and step that a fork began from. */
  forkOf: "stateline.forkOf",
  /** Digests of what the run was started with, by which a client tells a repeated start from another. */
  start: "stateline.start",
  /** The run's open approvals, so that listing them needs no worker. */
  approvals: "stateline.approvals",
  /** On another team's workflow: the run that has started it as a tool. */
  calledBy: "stateline.calledBy",
  /** The mark of a decision that came by the shortcut, where nothing else in history says that the run took it. */
  taken: "stateline.taken",
  /** The id of a `cancellable` write that is under way, and that the run no longer wants. */
  unwanted: "stateline.unwanted",
  /** On a courier: what it was given. */
  courier: "stateline.courier",
} as const;

export const ACTIVITIES = {
  journal: "stateline.journal",
  model: "stateline.model",
  tool: "stateline.tool",
  outbox: "stateline.outbox",
  /** Only formats 1 and 2 schedule these two. */
  notify: "stateline.notify",
  audit: "stateline.audit",
  signalTimes: "stateline.signalTimes",
  findClosed: "stateline.findClosed",
  mapArguments: "stateline.mapArguments",
  hasBegun: "stateline.hasBegun",
  endOfWorkflow: "stateline.endOfWorkflow",
  cancelSelf: "stateline.cancelSelf",
  unstick: "stateline.unstick",
  queues: "stateline.queues",
} as const;

export const QUERIES = { status: "status", trace: "trace", read: "stateline.read" } as const;

/** Ids that the client makes up begin with this, and stay out of the trace. */
export const OWN_ID = "stateline.";

/** A message whose answer is the settled status. It is an update alone. */
export const ASK_UPDATE = "ask";

/** A cancel that can be sent again. Temporal's own reaches an execution only once. */
export const CANCEL_SIGNAL = "stateline.cancel";

/** Between a parent and its children. */
export const FAMILY_SIGNALS = {
  report: "stateline.report",
  parent: "stateline.parent",
  offer: "stateline.offer",
  room: "stateline.room",
} as const;

/** The user's handlers that the outbox delivers to. */
export const HANDLERS = ["audit", "notify", "deliver"] as const;

export type HandlerName = (typeof HANDLERS)[number];

/** Each handler has a task queue of its own, so that one which hangs takes no place from other work. */
export function outboxQueueOf(taskQueue: string, handler: HandlerName): string {
  return `${taskQueue}@${handler}`;
}

/** Where a run's activities go when its own task queue is an application's. */
export function callQueueOf(taskQueue: string): string {
  return `${taskQueue}@calls`;
}

export function modelQueueOf(taskQueue: string, name: string): string {
  return `${taskQueue}@model:${name}`;
}

/** The workflow that delivers what a run has left in its outbox. */
export const COURIER_WORKFLOW = "statelineCourier";
const COURIER_PREFIX = "stateline-courier-";
/** What the id of a courier for this handler begins with. */
export const courierPrefixOf = (handler: HandlerName): string => `${COURIER_PREFIX}${handler}-`;
export const isCourier = (id: string): boolean => id.startsWith(COURIER_PREFIX);

export interface CourierMemo {
  run: string;
  handler: HandlerName;
  /** The number of its items, and the time of the oldest. */
  count: number;
  since: string;
  /** The courier that has the items before these. */
  after?: string;
}

/** Sizes are bytes of JSON. */
export const LIMITS = {
  /** One message, event, decision or resolution. */
  input: 1_000_000,
  /** The characters of a vote's comment. */
  comment: 10_000,
  inboxItems: 1000,
  inboxBytes: 4_000_000,
  /** The ids of messages and events that a run remembers. */
  seenIds: 10_000,
  /** The unread messages that an approval shows, and the characters of each. */
  shownMessages: 20,
  shownText: 4000,
  /** The characters of unread messages that a model can clear before a write. */
  readText: 20_000,
  /** The calls of one tool that an approval remembers having covered. */
  spentCalls: 10_000,
  /** The calls of one tool that a run remembers, to know a repeat where no approval does. */
  recentCalls: 200,
  /** Detours inside one another. */
  detours: 4,
  /** One value in history, with no store. Temporal's own limit is 2 MiB; the rest is room for a codec. */
  inlineValue: 1_500_000,
  /** The bytes of one file, with no store. */
  inlineFile: 250_000,
  filesInMessage: 20,
  /** One value, or the bytes of one file, with a store. */
  storedValue: 50_000_000,
  /** One answer to a query. It stays under the size at which a store takes a payload. */
  page: 200_000,
} as const;

/** Other languages send `null` for what they leave out. */
const optional = <S extends z.ZodType>(schema: S): z.ZodType<z.output<S> | undefined> =>
  schema
    .nullish()
    .transform((value) => value ?? undefined)
    .optional();

const id = z.string().min(1).max(1000);

const text = z.string().regex(/\S/, "must not be empty");
export const PERSON = z.object({
  id: id.regex(/\S/, "must not be empty"),
  roles: optional(z.array(id).max(200)),
  userId: optional(id),
});

/** Where the sender of a message is. */
export const REGION = { timeZone: optional(TIME_ZONE), locale: optional(LOCALE) };

export const INPUTS = {
  message: z
    .strictObject({
      text: z.string(),
      files: optional(z.array(file()).max(LIMITS.filesInMessage)),
      by: optional(PERSON),
      id: optional(id),
      seen: optional(z.int().min(0)),
      ...REGION,
    })
    .refine(({ text, files = [] }) => /\S/.test(text) || files.length > 0, {
      path: ["text"],
      error: "must not be empty",
    }),
  event: z.strictObject({ name: id, payload: z.unknown().optional(), by: optional(PERSON), id: optional(id) }),
  decide: z
    .strictObject({
      approval: id,
      verdict: z.enum(["approve", "reject"]),
      by: PERSON,
      comment: optional(z.string().max(LIMITS.comment)),
      args: optional(z.record(z.string(), z.unknown())),
      standing: optional(z.boolean()),
    })
    .refine(({ verdict, standing }) => verdict === "approve" || !standing, {
      path: ["standing"],
      error: "only an approval can stand for later calls",
    })
    .refine(({ verdict, args }) => verdict === "approve" || !args, {
      path: ["args"],
      error: "only an approval can edit the arguments",
    }),
  resolve: z
    .strictObject({
      call: optional(id),
      result: z.unknown().optional(),
      error: optional(z.string().min(1).max(10_000)),
      retry: optional(z.literal(true)),
      by: optional(PERSON),
    })
    .refine(({ result, error, retry }) => [result, error, retry].filter((it) => it !== undefined).length === 1, {
      error: "give exactly one of `result`, `error` and `retry`",
    })
    .refine(({ call, retry }) => call !== undefined || retry, { path: ["call"], error: "name the blocked call" }),
  answer: z
    .strictObject({
      call: id,
      result: z.unknown().optional(),
      error: optional(z.string().min(1).max(10_000)),
      by: optional(PERSON),
    })
    .refine(({ result, error }) => (error === undefined ? result !== undefined : (result ?? null) === null), {
      error: "give either `result` or `error`",
    }),
  reply: z.strictObject({ text, by: PERSON, id: optional(id) }),
  release: z.strictObject({ by: PERSON, id: optional(id) }),
  stop: z.strictObject({ by: optional(PERSON) }),
  pause: z.strictObject({ by: PERSON }),
  resume: z.strictObject({ by: PERSON }),
  revoke: z.strictObject({ approval: id, by: PERSON, reason: optional(text.max(10_000)) }),
  amend: z
    .strictObject({
      data: optional(z.record(z.string(), z.unknown())),
      to: optional(id),
      by: PERSON,
      reason: text.max(10_000),
      id: optional(id),
    })
    .refine(({ data, to }) => data !== undefined || to !== undefined, { error: "give `data`, `to` or both" }),
};

export type InputName = keyof typeof INPUTS;
export type InputBody<K extends InputName> = z.output<(typeof INPUTS)[K]>;

export const INPUT_NAMES = Object.keys(INPUTS) as InputName[];

/** What `stateline.read` can return: one JSON document, in pages. */
export type Document =
  | { what: "status" }
  | { what: "snapshot" }
  /** The machine of the worker that answers. */
  | { what: "diagram" }
  | { what: "trace"; after: number }
  /** The patch from the model context that a worker has cached to the one that its call needs. */
  | { what: "context"; version: number; have?: number }
  /** The run as it stood once it had reached a step. */
  | { what: "past"; step: number }
  /** The entries after this many. Only an execution that began in format 1 or 2 answers, since its history lacks the events. */
  | { what: "entries"; after: number };

export type ReadRequest = Document & {
  offset?: number;
  revision?: string;
  /** The reader has the store. */
  store?: boolean;
};

export interface ReadPage {
  text: string;
  /** The offset of the next page, if there is one. */
  next?: number;
  /** Pages of one document share it. */
  revision: string;
}

/** A packed decision, with its event. */
export interface Entry {
  event: TimedEvent;
  entry: unknown;
}

/** An execution that has rolled over, and how far it got. */
export interface Earlier {
  runId: string;
  seq: number;
  step: number;
}

/** The heartbeat of a model call in a run that streams. */
export interface DraftBeat {
  state: string;
  /** The trace had reached this event when the call began. */
  seq: number;
  attempt: number;
  text: string;
}

/** What a client reads in the heartbeat of a tool call. */
export interface ProgressBeat {
  progress?: Omit<Progress, "type">;
}

/** The answer to a `trace` read. It is empty where the events wanted are with one of the `earlier` executions. */
export interface TracePage {
  events: TraceEvent[];
  /** The `seq` of the first event that this execution holds, and of the last. */
  first: number;
  last: number;
  earlier: Earlier[];
}

/** The answer to a `past` read. With no state, the step is yet to come or with one of the `earlier` executions. */
export interface PastPage {
  state?: RunState;
  /** What the model answered, if the step is its call. */
  answer?: Answer;
  earlier: Earlier[];
}

/** `"query"` stands for a list too long for a memo. */
export type ApprovalsMemo = Approval[] | "query";
