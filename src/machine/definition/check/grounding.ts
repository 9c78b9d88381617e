// Checks that each grounded field exists, and has only the options that apply to it.
import { CITATIONS } from "../../../interfaces/built-ins.js";
import { own } from "../../../util/json.js";
import { listOf, quote } from "../../../util/text.js";
import type { Definition } from "../definition.js";
import { groundableFields, groundingOf, sortOf } from "../grounded-fields.js";
import type { ModelDef } from "../kinds/model.js";
import type { Checker } from "./checker.js";
import { warning, type ProblemCode } from "./problem.js";

export function checkGrounding(state: ModelDef, checker: Checker, place: string): void {
  if (!state.grounded || !checker.hasSoundSchemas) return;
  for (const [code, fault] of faultsOf(checker.machine, state)) checker.report(code, `${place}.${fault}`);
  // A model that is told "$18" is not 1800 would record 18.
  for (const field of Object.keys(state.grounded))
    if (/(^[cC]|_[cC]|C)ents$/.test(field) && !checker.machine.cents?.includes(field))
      checker.report(
        "undeclared-cents",
        `${place}.grounded.${field} would read "$18" as 18. If it holds cents, name it in the machine's \`cents\`.`,
        warning,
      );
}

function faultsOf(machine: Definition, state: ModelDef): [code: ProblemCode, fault: string][] {
  const fields = groundableFields(machine, state);
  if (own(fields, CITATIONS))
    return [["reserved-name", `grounded needs the name ${quote(CITATIONS)}, which a field has. Rename the field.`]];
  return Object.keys(state.grounded!).flatMap((field): [ProblemCode, string][] => {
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
    return [];
  });
}
