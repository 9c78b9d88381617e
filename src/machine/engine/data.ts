// Every change to a run's data passes through here.
import { isRecord, type Fields } from "../../util/json.js";
import { listOf } from "../../util/text.js";
import type { Definition, Fn } from "../definition/definition.js";
import { fieldsOf, parse, type Parsed } from "../definition/schema.js";
import type { RunDraft } from "./draft.js";

export function parseData(machine: Definition, data: unknown): Parsed<Fields> {
  const schema = machine.contract.data;
  const parsed = parse(schema, data, "data");
  if (parsed.problem !== undefined || !isRecord(data)) return parsed;
  const stray = Object.keys(data).find((field) => data[field] !== undefined && !Object.hasOwn(parsed.value, field));
  if (stray === undefined) return parsed;
  return { problem: `data.${stray} is not in the schema, whose fields are: ${listOf(Object.keys(fieldsOf(schema)))}` };
}

export function setData(draft: RunDraft, label: string, data: unknown): void {
  const parsed = parseData(draft.machine, data);
  if (parsed.problem !== undefined) throw new Error(`\`${label}\` made invalid data: ${parsed.problem}.`);
  draft.run.data = parsed.value;
}

export function applyUpdate(draft: RunDraft, label: string, update: Fn | undefined, extra?: object): void {
  if (!update) return;
  const fields = draft.runUserFunction(label, update, extra);
  if (!isRecord(fields)) throw new Error(`\`${label}\` must return the fields to replace, as an object.`);
  setData(draft, label, { ...draft.run.data, ...fields });
}
