// A case: how a run starts, what comes to it from outside, and how it is to end. It is one line of JSON.
import { z } from "zod";
import type { ModelOutcome, ToolOutcome } from "../../machine/format/events.js";
import type { Patch } from "../../machine/format/patch.js";
import type { Confirmation } from "../../machine/format/snapshot.js";
import { INPUT_NAMES, REGION } from "../../machine/format/wire.js";
import { DURATION_HINT, isDuration } from "../../util/duration.js";
import { isRecord } from "../../util/json.js";

const Turn = z.union(
  [
    z.string().regex(/\S/),
    z.strictObject({ event: z.string(), payload: z.unknown().optional() }),
    z.strictObject({ wait: z.string().refine(isDuration, `expected ${DURATION_HINT}`) }),
  ],
  { error: 'expected a message, {"event": "name", "payload": …} or {"wait": "2d"}' },
);

const Outcome = z.enum(["completed", "failed", "cancelled", "open"]);
const Usage = z.looseObject({
  modelCalls: z.number(),
  inputTokens: z.number(),
  outputTokens: z.number(),
  cachedInputTokens: z.number().optional(),
  dollars: z.number().optional(),
});
const Answered = z.looseObject({
  answer: z.looseObject({
    model: z.string(),
    text: z.string(),
    calls: z.array(z.looseObject({ name: z.string() })).optional(),
  }),
  usage: Usage,
  ms: z.number(),
});
const hasOneOf = (value: unknown, keys: string[]): boolean => isRecord(value) && keys.some((key) => key in value);

/** `after` is the milliseconds since the entry before. `run` names a child: see `RunNames`. */
const PLACE = { after: z.number().min(0), run: z.string().optional() };
const CALL = { ...PLACE, state: z.string(), tool: z.string(), args: z.unknown() };

/** What an input answers. Its id is of no use once the run has taken another way. */
const Target = z.strictObject({
  kind: z.enum(["approval", "standing", "block", "call"]),
  state: z.string().optional(),
  tool: z.string().optional(),
  subject: z.unknown().optional(),
});

/** A call stands where it ended. One that had not ended has no `outcome`, and stands last. */
const Entry = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("input"),
    ...PLACE,
    state: z.string(),
    name: z.enum(INPUT_NAMES),
    body: z.record(z.string(), z.unknown()),
    target: Target.optional(),
    /** The milliseconds for which it had waited for a worker. */
    late: z.number().min(0).optional(),
    /** How many of the latest replies its sender had not seen. */
    unseen: z.int().min(0).optional(),
    /** It came with no verdict for its sender, so the run may have refused it. */
    signal: z.literal(true).optional(),
  }),
  z.strictObject({ type: z.literal("cancel"), ...PLACE, by: z.string().optional() }),
  z.strictObject({ type: z.literal("timer"), ...PLACE }),
  z.strictObject({
    type: z.literal("model"),
    ...PLACE,
    state: z.string(),
    outcome: z
      .custom<ModelOutcome>(
        (it) => Answered.safeParse(it).success || hasOneOf(it, ["failed", "unavailable", "blocked", "aborted"]),
        "expected an `answer` with its `model` and `text`, beside numbers for `usage` and `ms`",
      )
      .optional(),
    /** What the request was made from: a reader's question, or the change since this run's last `context`. */
    confirm: z.custom<Confirmation>((it) => hasOneOf(it, ["question"])).optional(),
    context: z.custom<Patch>((it) => typeof it === "object" && it !== null).optional(),
  }),
  z.strictObject({
    type: z.literal("tool"),
    ...CALL,
    outcome: z
      .custom<ToolOutcome>(
        (it) => hasOneOf(it, ["result", "error", "unknown", "aborted"]),
        "expected a `result` or an `error`",
      )
      .optional(),
  }),
  /** The call has started another team's workflow. */
  z.strictObject({
    type: z.literal("opened"),
    ...CALL,
    workflow: z.string(),
    target: z.strictObject({ type: z.string(), taskQueue: z.string() }).optional(),
  }),
  /** Where the run stood when it was recorded. Unlike the case's `expect` and `ends`, it is not there to be edited. */
  z.strictObject({
    type: z.literal("end"),
    ...PLACE,
    state: z.string(),
    outcome: Outcome,
    output: z.unknown().optional(),
  }),
]);

export const Line = z.object({
  id: z.union([z.string().min(1).max(1000), z.number()], { error: "expected a short string or a number" }).nullish(),
  agent: z.string().nullish(),
  input: z.unknown().optional(),
  memo: z.record(z.string(), z.string()).nullish(),
  expect: z.unknown().optional(),
  ends: z
    .strictObject({
      state: z.string().optional(),
      outcome: Outcome.optional(),
    })
    .nullish(),
  turns: z.array(Turn).nullish(),
  goal: z.string().regex(/\S/, "must not be empty").nullish(),
  approvals: z.enum(["approve", "reject"]).nullish(),
  results: z.record(z.string(), z.unknown()).nullish(),
  ...REGION,
  meta: z.unknown().optional(),
  startedAt: z.iso.datetime({ offset: true, error: 'expected a time such as "2026-03-01T09:00:00Z"' }).nullish(),
  /** The recorded run's key, from which the ids of its calls come. */
  key: z.string().min(1).nullish(),
  timeline: z.array(Entry).nullish(),
  /** The base64 of the files that were in a store, by `nameOfStored`. */
  files: z.record(z.string(), z.string()).nullish(),
});

export type Case = Partial<z.output<typeof Line>> & { id: string };
export type Turn = z.output<typeof Turn>;
export type Target = z.output<typeof Target>;
export type Entry = z.output<typeof Entry>;
export type EntryOf<T extends Entry["type"]> = Extract<Entry, { type: T }>;
