// A sample for a field that no schema has would never be used.
import type { Definition } from "../../machine/definition/definition.js";
import { fieldsOf, toJsonSchema } from "../../machine/definition/schema.js";
import type { Schema } from "../../machine/definition/types/contract.js";
import { finishSchema } from "../../machine/states/model/request-spec.js";
import { codedError } from "../../util/errors.js";
import { isRecord } from "../../util/json.js";
import { listOf, quote } from "../../util/text.js";

export function checkSamples(samples: object, root: Definition, machines: Definition[]): void {
  const known = new Set([...namesIn(toJsonSchema(root.contract.input)), ...machines.flatMap(generatedFields)]);
  const stray = Object.keys(samples).find((name) => !known.has(name));
  if (stray === undefined) return;
  throw codedError(
    "invalid-argument",
    `options.samples: no field named ${quote(stray)} is generated. Those that are: ${listOf([...known].sort())}.`,
  );
}

/** The fields of all that models, tools and people send to a run. */
function generatedFields({ contract: { data, tools = {}, events = {} }, states }: Definition): string[] {
  const names: string[] = [];
  const schemas: Schema[] = [...Object.values(events), ...Object.values(tools).flatMap((it) => [it.input, it.output])];
  for (const state of Object.values(states)) {
    if (state.kind !== "model") continue;
    const { output, collect = [], choose } = state;
    if (output) schemas.push(finishSchema(output));
    schemas.push(...collect.map((field) => fieldsOf(data)[field]!));
    names.push(...collect, ...(choose ? ["to", "reason"] : []));
  }
  return [...names, ...schemas.flatMap((schema) => namesIn(toJsonSchema(schema)))];
}

/** At any depth of a JSON Schema. A record with fixed keys has them only under `required`. */
function namesIn(node: unknown): string[] {
  if (Array.isArray(node)) return node.flatMap(namesIn);
  if (!isRecord(node)) return [];
  const { properties, required, ...rest } = node;
  const fields = isRecord(properties) ? properties : {};
  return [
    ...Object.keys(fields),
    ...(Array.isArray(required) ? required.map(String) : []),
    ...namesIn([...Object.values(fields), ...Object.values(rest)]),
  ];
}
