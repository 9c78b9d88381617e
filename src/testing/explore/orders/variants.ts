// The few values that stand for all that a schema allows.
import type { z } from "zod";
import { FILE } from "../../../interfaces/file.js";
import { parse, toJsonSchema } from "../../../machine/definition/schema.js";
import type { Schema } from "../../../machine/definition/types/contract.js";
import { codedError } from "../../../util/errors.js";
import { isRecord, own, type Fields } from "../../../util/json.js";
import { Random } from "../random.js";
import { Values } from "../values.js";

type JsonSchema = z.core.JSONSchema.JSONSchema;
export type Samples = Record<string, readonly unknown[]>;

const MOST = 200;

/** Each combination of the samples, of both flags and of the members of enums and unions. Any other field has one value. */
export function variantsOf(root: Fields, samples: Samples, what: string): unknown[] {
  const make = (node: unknown, name = ""): readonly unknown[] => {
    const schema: JsonSchema = isRecord(node) ? node : {};
    const given = own(samples, name)?.filter((value) => schema.enum?.includes(value as string) ?? true);
    if (given?.length) return given;
    if (schema.enum) return schema.enum;
    const members = schema.anyOf ?? schema.oneOf;
    if (members) return members.flatMap((member) => make(member));
    if (schema.const !== undefined || schema.$ref !== undefined || schema.$comment === FILE) return [anyValue(schema)];
    if (schema.type === "boolean") return [true, false];
    if (schema.type === "array" && isRecord(schema.items) && (schema.minItems ?? 0) <= 1)
      return make(schema.items).map((item) => [item]);
    if (schema.type === "object" && schema.properties) return objects(schema);
    if (schema.type === "string") return [anyValue({ ...schema, ...(isFree(schema) && { const: "alpha" }) })];
    const isNumber = schema.type === "integer" || schema.type === "number";
    return [isNumber && allowsOne(schema) ? 1 : anyValue(schema)];
  };

  const objects = ({ properties = {}, required = [] }: JsonSchema): Fields[] =>
    Object.entries(properties).reduce<Fields[]>(
      (made, [name, node]) => {
        const isLeftOut = !required.includes(name) && !own(samples, name) && JSON.stringify(node).includes(FILE);
        const values = isLeftOut ? [] : make(node, name);
        if (made.length * values.length > MOST)
          throw codedError(
            "invalid-argument",
            `There are over ${MOST} values for ${what}. Give its flags and enums \`samples\`.`,
          );
        return isLeftOut ? made : made.flatMap((fields) => values.map((value) => ({ ...fields, [name]: value })));
      },
      [{}],
    );

  const anyValue = (schema: JsonSchema): unknown =>
    new Values(new Random(1), samples).from({ $defs: root.$defs, ...schema });
  return [...make(root)];
}

/** The variants that pass the schema, refinements included, as the schema leaves them. */
export function validVariantsOf(schema: Schema, samples: Samples, what: string): unknown[] {
  const parsed = (value: unknown): unknown[] => {
    const result = parse(schema, value, "");
    return result.problem === undefined ? [result.value] : [];
  };
  const valid = variantsOf(toJsonSchema(schema), samples, what).flatMap(parsed);
  return valid.length > 0 ? valid : parsed(new Values(new Random(1), samples).valid(schema, what));
}

function isFree({ format, pattern, minLength = 0, maxLength = Infinity }: JsonSchema): boolean {
  return format === undefined && pattern === undefined && minLength <= 5 && maxLength >= 5;
}

function allowsOne({
  minimum = 1,
  maximum = 1,
  exclusiveMinimum = 0,
  exclusiveMaximum = 2,
  multipleOf = 1,
}: JsonSchema): boolean {
  return (
    minimum <= 1 && maximum >= 1 && Number(exclusiveMinimum) < 1 && Number(exclusiveMaximum) > 1 && multipleOf <= 1
  );
}
