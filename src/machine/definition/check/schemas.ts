// Checks that every schema describes plain JSON, which is all that a run can store.
import { findNonJson } from "../../../util/json.js";
import type { Definition } from "../definition.js";
import { kindOf } from "../kinds/kind.js";
import type { Problem, Schema } from "../types/contract.js";
import { error } from "./problem.js";

/** The parts of zod's definitions that hold other schemas. */
interface Parts {
  type: string;
  coerce?: boolean;
  shape?: Record<string, Schema>;
  values?: unknown[];
  getter?: () => Schema;
  options?: Schema[];
  items?: Schema[];
  [part: string]: unknown;
}

const PLAIN = new Set([
  ...["string", "number", "boolean", "null", "literal", "enum", "template_literal", "any", "unknown", "never"],
  ...["object", "array", "tuple", "record", "union", "intersection", "lazy"],
  ...["optional", "nullable", "default", "prefault", "nonoptional", "readonly"],
]);

const REMEDIES: Record<string, string> = {
  date: "Use z.iso.datetime().",
  bigint: "Use a number or a string.",
  map: "Use z.record().",
  set: "Use z.array().",
  void: "Use z.null().",
  undefined: "Use z.null(), or .optional() on a field.",
  catch: "Use .default().",
};

export function checkSchemas(machine: Definition): Problem[] {
  const { input, data, output, tools = {}, events = {} } = machine.contract;
  const roots: [string, Schema, string?][] = [
    ["input", input],
    ["data", data],
    ["output", output],
  ];
  for (const [name, tool] of Object.entries(tools))
    roots.push([`tools.${name}.input`, tool.input], [`tools.${name}.output`, tool.output]);
  for (const [name, schema] of Object.entries(events)) roots.push([`events.${name}`, schema]);
  for (const [name, state] of Object.entries(machine.states)) {
    for (const [option, schema] of Object.entries(kindOf(state).uses?.(state).schemas ?? {}))
      roots.push([`states.${name}.${option}`, schema, name]);
  }
  return roots.flatMap(([path, schema, state]) =>
    faultsOf(schema, path, []).map((message) =>
      error("schema-not-json", message, state === undefined ? {} : { state }),
    ),
  );
}

function faultsOf(schema: Schema, path: string, above: unknown[]): string[] {
  const parts = schema._zod.def as unknown as Parts;
  // A recursive schema may be built anew at each level, but always by the same getter.
  const identity = parts.getter ?? schema;
  if (above.includes(identity) || above.length > 40) return [];
  const fault = faultOf(parts);
  if (fault) {
    const remedy = REMEDIES[parts.type] ?? "Describe the JSON as it is stored, and convert it in a function or a tool.";
    return [`${path} is ${fault}, which is not plain JSON. ${remedy}`];
  }

  const inner: [unknown, string][] = [
    ...Object.entries(parts.shape ?? {}).map(([field, item]): [unknown, string] => [item, `${path}.${field}`]),
    ...(parts.items ?? []).map((item, index): [unknown, string] => [item, `${path}[${index}]`]),
    ...[parts.element, parts.rest, parts.valueType, parts.keyType, parts.catchall].map((item): [unknown, string] => [
      item,
      `${path}[]`,
    ]),
    ...[parts.innerType, parts.left, parts.right, parts.getter?.(), ...(parts.options ?? [])].map(
      (item): [unknown, string] => [item, path],
    ),
  ];
  return inner.flatMap(([item, place]) => (item ? faultsOf(item as Schema, place, [...above, identity]) : []));
}

function faultOf({ type, coerce, values }: Parts): string | undefined {
  if (type === "pipe" || type === "transform") return "a transform";
  if (!PLAIN.has(type)) return `a z.${type}()`;
  if (coerce) return "a coercion";
  return type === "literal" && findNonJson(values, "") ? "such a literal" : undefined;
}
