// The JSON Schema to zod converter, against Ajv: what Ajv accepts parses unchanged.
import { existsSync, readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { zodSource } from "../../src/mcp/zod-source.js";
import { Random } from "../../src/testing/explore/random.js";
import { Values } from "../../src/testing/explore/values.js";

const ajv = new Ajv2020({ strict: false, validateFormats: false, validateSchema: false, addUsedSchema: false });
// Its tracking of evaluated properties, which nothing here needs, throws on some schemas.
ajv.opts.unevaluated = false;
const converted = (schema: object, side: "input" | "output") =>
  new Function("z", `return ${zodSource(schema as never, side)}`)(z) as z.ZodType;

/** Returns how many of the values Ajv accepted. Zod drops a key `__proto__`, so a call with one is sent back. */
function compare(schema: object, values: unknown[]) {
  const accepted = values.filter(
    (value) => !JSON.stringify(value).includes('"__proto__":') && ajv.validate(schema, value),
  );
  for (const parser of [converted(schema, "input"), converted(schema, "output")])
    for (const value of accepted)
      expect(parser.safeParse(value), JSON.stringify({ schema, value })).toEqual({ success: true, data: value });
  return accepted.length;
}

const key = fc.constantFrom("a", "b", "c");
const scalar = fc.constantFrom(null, true, 0, 1, 1.5, -2, "", "a", "💳", "long text");
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.array(tie("value"), { maxLength: 2 }),
    fc.dictionary(key, tie("value"), { noNullPrototype: true }),
  ),
}));
const type = fc.constantFrom("object", "array", "string", "number", "integer", "boolean", "null");
const small = fc.nat(2);
const { node } = fc.letrec((tie) => {
  const child = fc.oneof({ maxDepth: 3 }, fc.oneof(fc.boolean(), fc.record({ type })), tie("node"));
  const children = fc.array(child, { minLength: 1, maxLength: 3 });
  const properties = fc.dictionary(key, child, { noNullPrototype: true });
  const keywords = [
    ...[{ type }, { type }, { type: fc.uniqueArray(type, { minLength: 1, maxLength: 3 }) }],
    ...[{ properties }, { properties }, { properties, additionalProperties: fc.constant(false) }],
    ...[{ additionalProperties: child }, { patternProperties: properties }, { required: fc.uniqueArray(key) }],
    ...[{ anyOf: children }, { anyOf: children }, { oneOf: children }, { allOf: children }, { not: child }],
    ...[{ items: child }, { prefixItems: children }, { minItems: small }, { maxItems: small }],
    ...[{ minLength: small }, { maxLength: small }, { minimum: small }, { exclusiveMaximum: small }],
    ...[{ enum: fc.uniqueArray(value, { minLength: 1, maxLength: 3 }) }, { const: scalar }, { default: scalar }],
    ...[{ if: child, then: child }, { $ref: fc.constant("#/$defs/tree") }],
  ];
  const some = fc.array(fc.oneof(...keywords.map((model) => fc.record<object>(model))), { maxLength: 3 });
  return { node: some.map((parts) => Object.assign({}, ...parts)) };
});
const tree = { type: ["object", "string"], properties: { a: { $ref: "#/$defs/tree" } } };

test("for generated schemas", () => {
  let accepted = 0;
  const objects = fc.array(fc.dictionary(key, value, { noNullPrototype: true }), { minLength: 30, maxLength: 30 });
  const property = fc.property(node, fc.option(node, { nil: undefined }), objects, (root, a, values) => {
    const schema = { ...(a && { properties: { a } }), ...root, type: "object", $defs: { tree } };
    accepted += compare(schema, values);
  });
  fc.assert(property, { seed: Number(process.env.FUZZ_SEED ?? 13), numRuns: 600 });
  expect(accepted).toBeGreaterThan(4000);
});

const folder = new URL("../../../shared/data/mcp/", import.meta.url);

test.for(["github", "notion", "playwright"])("for the tools of the %s server", (name, { skip }) => {
  skip(!existsSync(folder), "../shared/data/mcp is absent");
  const { tools } = JSON.parse(readFileSync(new URL(`${name}.json`, folder), "utf8"));
  const values = new Values(new Random(1), {});
  for (const {
    name,
    inputSchema: { $schema: _dialect, ...schema },
  } of tools) {
    const made = Array.from({ length: 20 }, () => values.from(schema, { samples: false }));
    expect(compare(schema, [...made, ...made.map((it) => ({ ...(it as object), extra: 1 }))]), name).toBeGreaterThan(0);
  }
});
