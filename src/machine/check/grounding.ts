// Checks that each grounded field exists, and has only the options that apply to it.
import { own, type Definition, type ModelDef } from "../definition.js";
import { CITATIONS, groundableFields, groundingOf, sortOf } from "../grounding/fields.js";
import { listOf, quote } from "../text.js";
import type { Problem } from "../types/contract.js";
import { error } from "./problem.js";

export function checkGrounding(machine: Definition): Problem[] {
  return Object.entries(machine.states).flatMap(([name, state]) => {
    if (state.kind !== "model" || !state.grounded) return [];
    return faultsOf(machine, state).map(([code, fault]) => error(code, `states.${name}.${fault}`, { state: name }));
  });
}

function faultsOf(machine: Definition, state: ModelDef): [code: string, fault: string][] {
  const fields = groundableFields(machine, state);
  if (own(fields, CITATIONS))
    return [["reserved-name", `grounded needs the name ${quote(CITATIONS)}, which a field has. Rename the field.`]];
  return Object.keys(state.grounded!).flatMap((field): [string, string][] => {
    const [schema, options] = [own(fields, field), groundingOf(state, field)!];
    if (!schema) {
      const known = listOf(Object.keys(fields));
      const fault = `grounded names ${quote(field)}, which is not in \`collect\` or an object \`output\`. Use one of: ${known}.`;
      return [["unknown-field", fault]];
    }
    const { timeZone, past } = options;
    if ((timeZone ?? past) !== undefined && !sortOf(schema, options).startsWith("date")) {
      const fault = `grounded.${field} has an option for dates. Remove it, or make the field a z.iso.date().`;
      return [["conflicting-options", fault]];
    }
    if (typeof timeZone !== "string" || isTimeZone(timeZone)) return [];
    return [["invalid-option", `grounded.${field}.timeZone is no time zone. Use a name such as "Europe/Oslo".`]];
  });
}

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}
