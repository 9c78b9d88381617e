// Every change to a run's data passes through here.
import type { Definition, Fn } from "../definition.js";
import { isRecord, type Fields } from "../json.js";
import { fieldsOf, parse, type Parsed } from "../schema.js";
import { listOf } from "../text.js";
import type { Turn } from "./turn.js";

export function parseData(machine: Definition, data: unknown): Parsed<Fields> {
  const schema = machine.contract.data;
  const parsed = parse(schema, data, "data");
  if (parsed.problem !== undefined || !isRecord(data)) return parsed;
  const stray = Object.keys(data).find((field) => data[field] !== undefined && !Object.hasOwn(parsed.value, field));
  if (stray === undefined) return parsed;
  return { problem: `data.${stray} is not in the schema, whose fields are: ${listOf(Object.keys(fieldsOf(schema)))}` };
}

export function setData(turn: Turn, label: string, data: unknown): void {
  const parsed = parseData(turn.machine, data);
  if (parsed.problem !== undefined) throw new Error(`\`${label}\` made invalid data: ${parsed.problem}.`);
  turn.run.data = parsed.value;
}

export function applyUpdate(turn: Turn, label: string, update: Fn | undefined, extra?: object): void {
  if (!update) return;
  const fields = turn.call(label, update, extra);
  if (!isRecord(fields)) throw new Error(`\`${label}\` must return the fields to replace, as an object.`);
  setData(turn, label, { ...turn.run.data, ...fields });
}
