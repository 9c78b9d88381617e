// The fields of `record` or `finish`, as a form that a model is shown and fills in.
import { CITATIONS } from "../../interfaces/built-ins.js";
import type { ToolSpec } from "../../interfaces/model.js";
import { fields, list, text } from "../../util/foreign-json.js";
import type { Fields } from "../../util/json.js";
import { orNull } from "./asker.js";

export interface Field {
  name: string;
  schema: Fields;
  description: string;
  /** How the run will check it, if it is grounded. */
  sort: string | undefined;
  /** The run wants the user's words beside the value. */
  isCited: boolean;
  /** What `schema` refers to. */
  $defs: unknown;
}

export function fieldsOf({ parameters }: ToolSpec): Field[] {
  const { [CITATIONS]: citations, ...properties } = fields(parameters.properties);
  return Object.entries(properties).map(([name, property]) => {
    const { $comment, description, ...schema } = withoutNull(fields(property));
    const sort = /^grounded: (.+)/.exec(text($comment))?.[1];
    // The last line of a grounded field's description tells a model that calls tools how to fill it.
    const own = sort ? text(description).replace(/\n?.*$/, "") : text(description);
    const isCited = Object.hasOwn(fields(fields(citations).properties), name);
    return { name, schema, description: own, sort, isCited, $defs: parameters.$defs };
  });
}

/** In a form null means that nothing was said, so a field that can hold it is asked for like any other. */
function withoutNull(property: Fields): Fields {
  const { anyOf, ...rest } = property;
  const types = list(rest.type).filter((type) => type !== "null");
  if (types.length === 1) return { ...property, type: types[0] };
  const [only, another] = list(anyOf).filter((option) => fields(option).type !== "null");
  return only && !another ? { ...fields(only), ...rest } : property;
}

export function isFreeText({ type, enum: values, format, pattern }: Fields): boolean {
  return type === "string" && (values ?? format ?? pattern) === undefined;
}

export function formOf(form: Field[]): string {
  const lines = form.flatMap(({ name, schema, description, isCited }) => {
    const values = list(schema.enum).length > 0 ? ` One of: ${list(schema.enum).join(", ")}.` : "";
    const line = `- ${name}: ${description}${values}\n`;
    return isCited ? [`- ${name}_words: The user's words for ${name}.\n`, line] : [line];
  });
  return `Form:\n${lines.join("")}\n`;
}

/** The words come before the value, so that the value follows from them. */
export function propertiesOf(form: Field[]): Fields {
  const entries = form.flatMap(({ name, schema, isCited }) => [
    ...(isCited ? [[`${name}_words`, orNull({ type: "string" })]] : []),
    [name, orNull(schema)],
  ]);
  return Object.fromEntries(entries) as Fields;
}

/** The arguments of `record` or `finish`, from the fields of a filled form that count. */
export function argumentsOf(given: Field[], filled: Fields): Fields {
  const cited = given.flatMap(({ name, isCited }) => {
    const words = isCited && text(filled[`${name}_words`]);
    return words ? [[name, words]] : [];
  });
  const args = Object.fromEntries(given.map(({ name }) => [name, filled[name]]));
  return cited.length > 0 ? { ...args, [CITATIONS]: Object.fromEntries(cited) } : args;
}
