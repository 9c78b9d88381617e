// Checks that each option exists and has the right type, which spreads and JavaScript hide from the compiler.
import { z } from "zod";
import { isAgent, own, type Definition } from "../definition.js";
import { DURATION_HINT, isDuration } from "../duration.js";
import { formatPath, isRecord } from "../json.js";
import { MAX_CONCURRENCY } from "../step/children.js";
import { listOf, quote } from "../text.js";
import type { Problem } from "../types/contract.js";
import { error } from "./problem.js";

const is = (test: (value: unknown) => boolean, what: string): z.ZodType =>
  z.custom(test, { error: ({ input }) => `${input === undefined ? "is missing, and " : ""}must be ${what}` });
const isSchema = (value: unknown): value is z.core.$ZodType => isRecord(value) && "_zod" in value;

const fn = is((value) => typeof value === "function", "a function");
const text = is(
  (value) => typeof value === "string" || typeof value === "function",
  "a string, or a function that returns one",
);
const schema = is(isSchema, "a zod 4 schema");
const objectSchema = is((value) => isSchema(value) && value._zod.def.type === "object", "a z.object(…)");
const duration = is(isDuration, DURATION_HINT);
const agent = is(isAgent, "an agent, defined before this one");
const name = z.string().min(1);
const names = z.array(name);
const count = z.int().min(1);

type Shape = Record<string, z.ZodType>;

function options(required: Shape, optional: Shape = {}): z.ZodType {
  const shape = { ...required, ...z.object(optional).partial().shape };
  const known = listOf(Object.keys(shape));
  return z.strictObject(shape, { error: ({ code }) => (code === "unrecognized_keys" ? known : undefined) });
}

/** Validates against the schema that fits the value's form, so that errors are not those of a whole union. */
function byForm(pick: (value: unknown) => z.ZodType): z.ZodType {
  return z.unknown().superRefine((value, context) => {
    for (const issue of pick(value).safeParse(value).error?.issues ?? []) context.addIssue({ ...issue });
  });
}

const edge = options({ to: name }, { when: fn, update: fn });
const route = byForm((value) => {
  if (Array.isArray(value)) return z.array(edge).min(1);
  return isRecord(value) ? edge : z.string({ error: "must be a state's name, an edge or a list of edges" });
});
const audience = {
  roles: names.min(1, "must name a role; leave it out to let anyone decide"),
  quorum: count,
  escalate: options({ after: duration, roles: names.min(1) }),
  askUser: byForm((value) => (isRecord(value) ? options({ model: name }) : z.literal(true))),
};

const grounding = byForm((value) =>
  isRecord(value) ? options({}, { among: fn, timeZone: text, past: z.boolean() }) : z.literal(true),
);

const kind = z.string();
const entry = { requires: names, reply: text };
const stepping = { ...entry, onError: route };
const waiting = { ...stepping, timeout: options({ after: duration, to: name }, { update: fn }) };
const exit = { ...waiting, update: fn };

const KINDS: Record<string, (state: Record<string, unknown>) => z.ZodType> = {
  model: () =>
    options(
      { kind, prompt: text },
      {
        ...exit,
        model: name,
        tools: names,
        show: names,
        context: z.enum(["shared", "fresh"]),
        chat: z.literal([true, "first"]),
        output: schema,
        collect: names.min(1),
        grounded: z.record(z.string(), grounding),
        verify: fn,
        repairs: z.int().min(0),
        until: fn,
        maxCalls: count,
        onTool: z.record(z.string(), fn),
        choose: z.array(options({ to: name, description: name }, { when: fn, update: fn })).min(1),
        next: route,
      },
    ),
  action: (state) =>
    "tool" in state || "args" in state
      ? options({ kind, tool: name, args: fn, next: route }, { ...stepping, update: fn, rejected: route })
      : options({ kind, next: route }, { ...stepping, update: fn }),
  wait: () => options({ kind }, { ...waiting, on: z.record(z.string(), route) }),
  approval: () =>
    options({ kind, reason: text, subject: fn, approved: route, rejected: route }, { ...waiting, ...audience }),
  child: () => options({ kind, agent, input: fn, next: route }, exit),
  parallel: (state) =>
    "agents" in state
      ? options({ kind, agents: z.record(z.string(), agent), inputs: fn, next: route }, exit)
      : options(
          { kind, agent, inputs: fn, next: route },
          { ...exit, concurrency: count.max(MAX_CONCURRENCY), allowFailures: z.literal(true) },
        ),
  final: ({ outcome = "completed" }) =>
    outcome === "completed"
      ? options({ kind, output: fn }, { ...entry, outcome: z.string() })
      : options({ kind, outcome: z.enum(["completed", "failed", "cancelled"]) }, { ...entry, reason: text }),
};

const state = byForm((value) => {
  const shape = isRecord(value) ? own(KINDS, String(value.kind))?.(value) : undefined;
  return shape ?? z.object({ kind: z.enum(Object.keys(KINDS)) });
});

const tool = options(
  { description: z.string(), effect: z.enum(["read", "idempotent", "once"]), input: objectSchema, output: schema },
  { timeout: duration, attempts: count },
);

const policy = options(
  {},
  {
    after: names,
    deny: fn,
    approval: options({ reason: text }, { ...audience, when: fn, deadline: duration }),
    undo: options({ tool: name, args: fn }),
  },
);

const amount = z.number().positive();

const definition = options(
  {
    contract: options(
      { name, input: schema, data: objectSchema, output: schema },
      { tools: z.record(z.string(), tool), events: z.record(z.string(), schema) },
    ),
    init: fn,
    initial: name,
    states: z.record(z.string(), state),
  },
  {
    version: z.string(),
    instructions: z.string(),
    policies: z.record(z.string(), policy),
    onError: route,
    onCancel: route,
    maxSteps: count,
    maxResultChars: z.int().min(100),
    budget: options({}, { modelCalls: count, tokens: amount, dollars: amount, time: duration }),
    outage: duration,
    renamed: z.record(z.string(), name),
    migrate: fn,
  },
);

export function checkShape(machine: Definition): Problem[] {
  return (definition.safeParse(machine).error?.issues ?? []).flatMap((issue) => {
    const where = issue.path[0] === "states" && issue.path.length > 1 ? { state: String(issue.path[1]) } : {};
    const place = formatPath("", issue.path) || "The machine";
    if (issue.code !== "unrecognized_keys")
      return error("invalid-option", `${place}: ${issue.message}. Correct it.`, where);
    return issue.keys.map((key) =>
      error("unknown-key", `${place} has no option ${quote(key)}. Remove it, or use one of: ${issue.message}.`, where),
    );
  });
}
