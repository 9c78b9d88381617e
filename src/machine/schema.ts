// Validation against the user's schemas, with errors that give the field's path.
import { z } from "zod";
import { copy, findNonJson, formatPath, type Fields } from "./json.js";
import { clip } from "./text.js";
import type { ObjectSchema, Schema } from "./types/contract.js";

export type Parsed<T = unknown> = { value: T; problem?: undefined } | { problem: string };

const MAX_ISSUES = 5;

/** `root` names the value in the problem, as in `input.order.total: expected number`. */
export function parse<S extends Schema>(schema: S, value: unknown, root: string): Parsed<z.output<S>> {
  const before = value === undefined ? undefined : findNonJson(value, root);
  if (before) return { problem: before };
  const result = z.safeParse(schema, value);
  if (!result.success) {
    const { issues } = result.error;
    const shown = issues.slice(0, MAX_ISSUES).map(({ path, message }) => `${formatPath(root, path)}: ${message}`);
    if (issues.length > MAX_ISSUES) shown.push(`and ${issues.length - MAX_ISSUES} more`);
    return { problem: clip(shown.join("; "), 2000) };
  }
  const after = findNonJson(result.data, root);
  return after ? { problem: after } : { value: copy(result.data) };
}

export function parseOrThrow<S extends Schema>(schema: S, value: unknown, root: string): z.output<S> {
  const parsed = parse(schema, value, root);
  if (parsed.problem !== undefined) throw new Error(parsed.problem);
  return parsed.value;
}

/** A starter with nothing to say may leave the input out, where it is an object. */
export function parseStartInput(schema: Schema, input: unknown): Parsed {
  return parse(schema, input === undefined && isObjectSchema(schema) ? {} : input, "input");
}

export function isObjectSchema(schema: Schema): schema is ObjectSchema {
  return schema._zod.def.type === "object";
}

export function fieldsOf(schema: ObjectSchema): Record<string, Schema> {
  return schema._zod.def.shape;
}

const jsonSchemas = new WeakMap<Schema, Fields>();

export function toJsonSchema(schema: Schema): Fields {
  let converted = jsonSchemas.get(schema);
  if (!converted) {
    converted = copy({ ...z.toJSONSchema(schema, { io: "input" }), $schema: undefined });
    jsonSchemas.set(schema, converted);
  }
  return converted;
}
