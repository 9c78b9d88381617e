// What the worker assumes of Temporal's SDK beyond its documentation.
import { fileURLToPath } from "node:url";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";
import { noopMetricMeter } from "@temporalio/common";
import { scriptedModel } from "stateline/testing";
import { expect, onTestFinished, test } from "vitest";
import { loadDecider } from "../../src/worker/decider.js";
import { isTypeScriptRule, LONG_ACTIVATIONS } from "../../src/worker/sdk-internals.js";
import { bundleOf } from "../support/bundles.js";
import { startRig } from "../support/rig.js";
import { sdkModule } from "../support/sdk.js";
import { buyer } from "../testing/fixtures/agents.js";
import { shop } from "../testing/fixtures/tools.js";

const { compileWorkerOptions } = sdkModule("worker", "worker-options.js");
const { parseWorkflowCode } = sdkModule("worker", "worker.js");
const logger = new DefaultLogger("ERROR");
const agents = new URL("../testing/fixtures/pair.ts", import.meta.url);
const { code } = await bundleOf({ agents });

test("the limit on an activation can be raised", () => {
  const options = compileWorkerOptions({ taskQueue: "any", ...LONG_ACTIVATIONS }, logger, noopMetricMeter);
  expect(options.isolateExecutionTimeoutMs).toBe(30_000);
});

test("a bundle's first line is a comment, so the fast globals come before all code", () => {
  const [first, second] = code.split("\n", 2);
  expect(first).toMatch(/^\s*(\/\/.*|\/\*.*\*\/)\s*$/);
  expect(second).toMatch(/^const \{ Array, Error, JSON/);
});

test("the SDK takes no stack trace for a run's promises", async () => {
  const rig = await startRig({ agents, models: { default: scriptedModel(["How much?"]) }, tools: shop().tools });
  onTestFinished(() => rig.close());
  const run = await rig.client.start(buyer, { input: {} });
  await run.ask("Hello.");
  const stacks = await rig.temporal.workflow.getHandle(run.id).query<string>("__stack_trace");
  expect(stacks).not.toContain("shell.ts");
});

test("the SDK finds the source map of a bundle that has its stamp", () => {
  const parsed = parseWorkflowCode(code);
  expect(parsed.code).toContain("//# statelineSources=");
  expect(parsed.sourceMap.sources).toContainEqual(expect.stringContaining("workflows/shell.ts"));
});

test("a bundle's modules are named by their paths, which tell the SDK's from the rest", () => {
  expect(code).toMatch(/__webpack_modules__ = \(?\{/);
  expect(code).toMatch(/^\/\*\*\*\/ "[^"]*@temporalio\/workflow\/lib\/index\.js"/m);
});

test("the SDK's webpack configuration has one rule for TypeScript, with one loader", async () => {
  const seen = new Error("Only the configuration is wanted.");
  let rules;
  const webpackConfigHook = (config) => {
    rules = config.module.rules;
    throw seen;
  };
  await expect(
    bundleWorkflowCode({ workflowsPath: fileURLToPath(import.meta.url), logger, webpackConfigHook }),
  ).rejects.toBe(seen);
  expect(rules.filter(isTypeScriptRule)).toMatchObject([{ use: { loader: expect.stringContaining("swc") } }]);
});

test("a bundle can be evaluated outside the SDK's sandbox, with the globals that the SDK gives it", () => {
  expect(loadDecider(code)).toMatchObject({ decide: expect.any(Function) });
  expect(loadDecider("throw new Error('Not a bundle.')")).toBeUndefined();
});
