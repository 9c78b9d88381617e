import { ESLint } from "eslint";
import { expect, it } from "vitest";

const eslint = new ESLint();

async function objections(filePath: string, code: string) {
  const [result] = await eslint.lintText(code, { filePath });
  expect(result?.fatalErrorCount).toBe(0);
  return result?.messages.filter(({ ruleId }) => ruleId === "stateline/layers");
}

it.each([
  ["src/machine/a.ts", 'import "node:fs";'],
  ["src/machine/deep/a.ts", 'import "../../workflows/a.js";'],
  ["src/index.ts", 'export * from "./worker.js";'],
  ["src/workflows/a.ts", 'import { a } from "../activities/a.js";'],
  ["src/workflows/a.ts", 'import "@temporalio/client";'],
  ["src/models/a.ts", 'import "@temporalio/activity";'],
  ["src/client.ts", 'import "@temporalio/worker";'],
  ["src/client/a.ts", 'await import("../activities/a.js");'],
  ["src/client/a.ts", 'export { a } from "../worker/a.js";'],
  ["src/cli/a.ts", 'import "../workflows/a.js";'],
  ["src/worker.ts", 'import "../test/support/a.js";'],
  ["examples/refund/a.ts", 'import "../../src/index.js";'],
])("refuses in %s: %s", async (file, code) => {
  expect(await objections(file, code)).toHaveLength(1);
});

it.each([
  ["src/machine/a.ts", 'import "zod"; import "./b.js";'],
  ["src/workflows/a.ts", 'import type { A } from "../activities/a.js"; import "@temporalio/workflow";'],
  ["src/client.ts", 'import "./client/a.js"; import "./machine/format/wire.js";'],
  ["src/cli/commands/a.ts", 'import "../../worker/load.js";'],
  ["examples/refund/a.ts", 'import "stateline/worker"; import "../shared/model.js";'],
])("allows in %s: %s", async (file, code) => {
  expect(await objections(file, code)).toEqual([]);
});
