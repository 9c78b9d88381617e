import { expect, it } from "vitest";
import { z } from "zod";
import { ask, served, spec } from "./helpers.js";

/** What the provider is sent for `input`, and what comes of `args` in its answer. */
async function roundTrip(input: z.ZodType, args: unknown = {}) {
  const { model, requests } = await served(() => ({ calls: [{ name: "t", args }] }));
  const reply = await ask(model, { tools: [spec("t", input)] });
  return { ...requests[0]!.tools![0]!.function, args: reply.calls![0]!.args };
}

it("makes a schema strict, with optional fields nullable", async () => {
  const input = z.object({ id: z.int(), note: z.string().optional().describe("Why."), size: z.number().default(3) });
  const { strict, parameters } = await roundTrip(input);
  expect(strict).toBe(true);
  expect(parameters).toEqual({
    type: "object",
    properties: {
      id: { type: "integer" },
      note: { anyOf: [{ type: "string" }, { type: "null" }], description: "Why." },
      size: { anyOf: [{ type: "number" }, { type: "null" }], description: "(default: 3)" },
    },
    required: ["id", "note", "size"],
    additionalProperties: false,
  });
});

it("takes null as absent at any depth, except where null is a value", async () => {
  const tree = z.object({
    label: z.string().optional(),
    get children() {
      return z.array(tree);
    },
  });
  const step = z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("keep"), to: z.string().nullable() }),
    z.object({ kind: z.literal("drop"), to: z.string().optional() }),
  ]);
  const input = z.object({ tree, steps: z.array(step) });
  const steps = ["keep", "drop"].map((kind) => ({ kind, to: null }));
  const sent = await roundTrip(input, { tree: { label: null, children: [{ label: null, children: [] }] }, steps });
  expect(sent.strict).toBe(true);
  expect(JSON.stringify(sent.parameters)).not.toContain("oneOf");
  expect(sent.args).toEqual({ tree: { children: [{ children: [] }] }, steps: [steps[0], { kind: "drop" }] });
});

it.each([
  ["a record", z.record(z.string(), z.number()).optional()],
  ["a loose object", z.looseObject({ a: z.string() }).optional()],
  ["an unknown value", z.unknown().optional()],
  ["a tuple", z.tuple([z.string()]).optional()],
  ["a field where null and absent differ", z.string().nullish()],
])("sends %s as non-strict", async (_name, field) => {
  const { strict, parameters } = await roundTrip(z.object({ field }));
  expect([strict, parameters.required]).toEqual([undefined, undefined]);
});

it("keeps patterns that break llama.cpp's grammar out of the schema", async () => {
  const input = z.object({
    email: z.email(),
    day: z.iso.date(),
    at: z.iso.datetime(),
    order: z.string().regex(/^#W\d+$/),
    pattern: z.string().regex(/^[A-Z]{3}$/),
  });
  expect((await roundTrip(input)).parameters.properties).toEqual({
    email: { type: "string", format: "email" },
    day: { type: "string", format: "date" },
    at: { type: "string", format: "date-time" },
    order: { type: "string", description: "(pattern: ^#W\\d+$)" },
    pattern: { type: "string", pattern: "^[A-Z]{3}$" },
  });
});
