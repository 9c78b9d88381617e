import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { ESLint } from "eslint";
import { expect, it, onTestFinished } from "vitest";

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

/** The rules that are broken in a `src/machine` of three files, where `a` imports `b`, and `b` imports `c`. */
async function cycleRules(c: string) {
  const cwd = mkdtempSync(join(tmpdir(), "stateline-cycle-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, "src/machine/deep"), { recursive: true });
  const files = {
    "a.ts": 'import { b } from "./b.js"; export const a = b;',
    "b.ts": 'import { c } from "./deep/c.js"; export const b = c;',
    "deep/c.ts": c,
  };
  for (const [name, code] of Object.entries(files))
    writeFileSync(join(cwd, "src/machine", name), `${code} export type T = 1;`);
  const results = await new ESLint({ cwd, overrideConfigFile: resolve("eslint.config.js") }).lintFiles("src");
  expect(results.map(({ fatalErrorCount }) => fatalErrorCount)).toEqual([0, 0, 0]);
  return [...new Set(results.flatMap(({ messages }) => messages.map(({ ruleId }) => ruleId)))];
}

it.each([
  ['import { a } from "../a.js"; export const c = (): unknown => a;', "import-x/no-cycle"],
  ['export { a as c } from "../a.js";', "import-x/no-cycle"],
  ['export * from "../a.js";', "import-x/no-cycle"],
  ['import "../a.js";', "import-x/no-cycle"],
  ['export const c = import("../a.js");', "import-x/no-cycle"],
  ['import "./c.js";', "import-x/no-self-import"],
  ['import { type T as A } from "../a.js"; export const c: A = 1;', "@typescript-eslint/no-import-type-side-effects"],
  ['export { type T as A } from "../a.js";', "no-restricted-syntax"],
])("refuses a cycle in src/machine that is closed by: %s", async (code, rule) => {
  expect(await cycleRules(code)).toEqual([rule]);
});

it.each(['import type { T as A } from "../a.js"; export const c: A = 1;', 'export type { T as A } from "../a.js";'])(
  "allows a cycle of types in src/machine: %s",
  async (code) => expect(await cycleRules(code)).toEqual([]),
);
