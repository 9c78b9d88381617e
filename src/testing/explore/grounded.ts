// A random model would never repeat a random user, and no walk would get past a state with grounded fields. So the
// user sometimes says values for those fields, and the model sometimes gives them back.
import { CITATIONS } from "../../interfaces/built-ins.js";
import type { Definition } from "../../machine/definition/definition.js";
import { toJsonSchema } from "../../machine/definition/schema.js";
import { resultText } from "../../machine/format/transcript.js";
import { groundableFields } from "../../machine/definition/grounded-fields.js";
import { isRecord, type Fields } from "../../util/json.js";
import type { Harness } from "./harness.js";

/** A message with a value for each grounded field of the machine, if it has any. */
export function sayValues(harness: Harness, machine: Definition): string | undefined {
  const fields = Object.values(machine.states).flatMap((state) =>
    state.kind === "model" && state.grounded
      ? Object.entries(groundableFields(machine, state)).filter(([name]) => name in state.grounded!)
      : [],
  );
  if (fields.length === 0 || harness.random.chance(0.25)) return undefined;
  const properties = Object.fromEntries(fields.map(([name, schema]) => [name, toJsonSchema(schema)]));
  const schema = { type: "object", properties, required: Object.keys(properties) };
  harness.spoken = harness.values.from(schema, { reuse: 0.9 }) as Fields;
  return `I say: ${Object.values(harness.spoken).map(resultText).join("; ")}`;
}

/** The arguments of a call, with what the user last said in place of its grounded fields. */
export function withSpoken({ random, spoken }: Harness, parameters: Fields, args: unknown): unknown {
  const properties = isRecord(parameters.properties) ? parameters.properties : {};
  const isGrounded = (schema: unknown): boolean => isRecord(schema) && String(schema.$comment).startsWith("grounded");
  const said = Object.entries(spoken ?? {}).filter(([name]) => isGrounded(properties[name]));
  if (said.length === 0 || !isRecord(args) || random.chance(0.2)) return args;
  const cited = Object.fromEntries(said.map(([name, value]) => [name, resultText(value)]));
  return { ...args, ...Object.fromEntries(said), [CITATIONS]: cited };
}
