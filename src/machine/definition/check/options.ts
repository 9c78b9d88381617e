// Schemas for the options of a machine, from which `check` and each state kind build theirs.
import { z } from "zod";
import { DURATION_HINT, isDuration } from "../../../util/duration.js";
import { isRecord } from "../../../util/json.js";
import { listOf } from "../../../util/text.js";
import { isAgent } from "../definition.js";

type Shape = Record<string, z.ZodType>;

const is = (test: (value: unknown) => boolean, what: string): z.ZodType =>
  z.custom(test, { error: ({ input }) => `${input === undefined ? "is missing, and " : ""}must be ${what}` });
const isSchema = (value: unknown): value is z.core.$ZodType => isRecord(value) && "_zod" in value;

const fn = is((value) => typeof value === "function", "a function");
const name = z
  .string({ error: ({ input }) => `${input === undefined ? "is missing, and " : ""}must be a string` })
  .min(1, "must not be empty");
const duration = is(isDuration, DURATION_HINT);
const text = is((value) => ["string", "function"].includes(typeof value), "a string, or a function that returns one");
const key = orFunction(name);
const amount = z.number().positive();
const edge = options({ to: name }, { when: fn, update: fn });

const handler = options({}, { to: name, when: fn, update: fn, reply: text });
const handlers = byForm((value) => {
  if (Array.isArray(value)) return z.array(handler).min(1);
  return isRecord(value) ? handler : z.string({ error: "must be a state's name, a handler or a list of handlers" });
});
const meanwhile = options(
  { prompt: text },
  { model: key, tools: z.array(name), show: z.array(name), errorReply: text },
);

/** The sorts of value that an option can have. */
export const OPTION = {
  fn,
  name,
  /** A key of the worker's `models`. */
  key,
  duration,
  names: z.array(name),
  count: z.int().min(1),
  text,
  meanwhile,
  on: z.record(z.string(), handlers),
  choose: z.array(options({ to: name, description: name }, { when: fn, update: fn })).min(1),
  schema: is(isSchema, "a zod 4 schema"),
  objectSchema: is((value) => isSchema(value) && value._zod.def.type === "object", "a z.object(…)"),
  agent: is(isAgent, "an agent, defined before this one"),
  timeout: options({ after: duration, to: name }, { update: fn }),
  route: byForm((value) => {
    if (Array.isArray(value)) return z.array(edge).min(1);
    return isRecord(value) ? edge : z.string({ error: "must be a state's name, an edge or a list of edges" });
  }),
};

export const BUDGET = options({}, { modelCalls: OPTION.count, tokens: amount, dollars: amount, time: duration });

/** The options of every state that does not end the run. */
export const STEP_OPTIONS = {
  onError: OPTION.route,
  interruptible: z.literal(false),
  meanwhile: byForm((value) => (isRecord(value) ? meanwhile : z.literal(false))),
};

/** The options of every state that waits. */
export const WAITING_OPTIONS = { ...STEP_OPTIONS, timeout: OPTION.timeout, on: OPTION.on };

/** The options that say who decides an approval. */
export const APPROVER_OPTIONS = {
  roles: orFunction(OPTION.names.min(1, "must name a role; leave it out to let anyone decide")),
  exclude: orFunction(OPTION.names),
  distinct: z.boolean(),
  quorum: OPTION.count,
  escalate: options({ after: duration, roles: orFunction(OPTION.names.min(1)) }),
  askUser: byForm((value) => (isRecord(value) ? options({ model: name }) : z.literal(true))),
};

/** An object with these options and no others. */
export function options(required: Shape, optional: Shape = {}): z.ZodType {
  const shape = { ...required, ...z.object(optional).partial().shape };
  const known = listOf(Object.keys(shape));
  return z.strictObject(shape, { error: ({ code }) => (code === "unrecognized_keys" ? known : undefined) });
}

/** As `options`, with those that every state has. */
export function stateOptions(required: Shape, optional: Shape = {}): z.ZodType {
  return options({ kind: z.string(), ...required }, { requires: OPTION.names, reply: OPTION.text, ...optional });
}

/** Validates against the schema that fits the value's form, so that errors are not those of a whole union. */
export function byForm(pick: (value: unknown) => z.ZodType): z.ZodType {
  return z.unknown().superRefine((value, context) => {
    for (const issue of pick(value).safeParse(value).error?.issues ?? []) context.addIssue({ ...issue });
  });
}

/** An option that a function of the run may give. */
export function orFunction(schema: z.ZodType): z.ZodType {
  return byForm((value) => (typeof value === "function" ? fn : schema));
}
