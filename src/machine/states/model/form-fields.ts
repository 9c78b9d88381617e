// The fields of `record` and `finish` as data, for a model that fills forms and calls no tools.
import type { FormField } from "../../../interfaces/model.js";
import { bytes } from "../../../util/json.js";
import { groundableFields, groundingOf, sortOf } from "../../definition/grounded-fields.js";
import type { ModelDef } from "../../definition/kinds/model.js";
import { isObjectSchema, toJsonSchema } from "../../definition/schema.js";
import type { Schema } from "../../definition/types/contract.js";
import type { RunDraft } from "../../engine/draft.js";
import { correctableFields } from "./corrections.js";
import { offersOf } from "./grounded-arguments.js";

/** Offers are stored with the request, and a model reads each one. */
const MAX_OFFER_BYTES = 4000;

export function formFieldsOf(draft: RunDraft, state: ModelDef): FormField[] {
  // Only in a chat are the fields the user's to give.
  if (!state.chat) return [];
  const { machine } = draft;
  const { output } = state;
  const schemas = output && !isObjectSchema(output) ? { value: output } : groundableFields(machine, state);
  const own = Object.entries(schemas).map(([name, schema]): FormField => {
    const options = groundingOf(state, name);
    const offers =
      options?.among && offersOf(draft, name, options).map(({ value, names, label }) => ({ value, names, label }));
    const areFew = offers && bytes(offers) <= MAX_OFFER_BYTES;
    return { ...fieldOf(state, name, schema), ...(areFew && { offers }) };
  });
  const corrections = correctableFields(draft, state).map(({ field, collector }): FormField => {
    return { ...fieldOf(collector, field, groundableFields(machine, collector)[field]!), isCorrection: true };
  });
  return [...own, ...corrections].map((it) => (machine.cents?.includes(it.name) ? { ...it, isCents: true } : it));
}

function fieldOf(state: ModelDef, name: string, schema: Schema): FormField {
  const options = groundingOf(state, name);
  const { description } = toJsonSchema(schema);
  return {
    name,
    tool: state.output ? "finish" : "record",
    description: typeof description === "string" ? description : "",
    ...(options && { grounded: sortOf(schema, options) }),
  };
}
