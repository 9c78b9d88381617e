import { connect, UnavailableError } from "stateline/client";
import { createWorker, implement } from "stateline/worker";
import { expect, inject, onTestFinished, test, vi } from "vitest";
import { freePort } from "../../src/testing/temporal-process.js";
import { scripts } from "../support/scripts.js";
import { tools } from "./fixtures/beside-io.js";
import { shop } from "./fixtures/shop.js";

const models = { default: scripts().model };
const fixture = (name: string) => new URL(`./fixtures/${name}`, import.meta.url);
const refusal = (options: object) =>
  createWorker({ address: inject("address"), agents: fixture("shop.ts"), models, ...options }).then(
    () => "It started.",
    (error: Error) => error.message,
  );

test("a worker refuses an agent with errors, and lists them all", async () => {
  const message = await refusal({ agents: fixture("unsound.ts") });
  expect(message).toMatch(/unsound: \[schema-not-json\] data\.at is a z\.date\(\)/);
  expect(message).toMatch(/unsound: \[unreachable-state\] No path leads to the state "orphan"/);
});

test("a worker names the model and the implementation that are missing", async () => {
  const message = await refusal({ models: {}, tools });
  expect(message).toContain('shop uses the model "default"');
  expect(message).toContain("shop has no code for: getOrder, pay, mail.");
  expect(message).not.toContain("helper has no code");
  expect(() => implement(shop, { getOrdr: () => null } as never)).toThrow(/no tool "getOrdr"/);
});

test("a worker says so when its module is missing or exports no agent", async () => {
  expect(await refusal({ agents: fixture("nothing.ts") })).toMatch(/There is no module .*nothing\.ts/);
  expect(await refusal({ agents: new URL("../support/random.ts", import.meta.url) })).toMatch(/exports no agent/);
  expect(await refusal({ agents: fixture("unfinished.ts") })).toMatch(/exports draft, .* Call \.machine/);
  expect(await refusal({ agents: "./shop.ts" })).toMatch(/by a URL/);
});

test("a machine beside code that imports node:fs and a database driver names the imports and the remedy", async () => {
  const message = await refusal({ agents: fixture("beside-io.ts"), tools });
  expect(message).toMatch(/node:fs, in .*beside-io\.ts/);
  expect(message).toContain("better-sqlite3, which needs Node");
  expect(message).toMatch(/stateline\/worker, in /);
  expect(message).toContain("Move each tool's code to the worker's module");
});

test("the address and the namespace follow Temporal's environment variables", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("TEMPORAL_ADDRESS", inject("address"));
  vi.stubEnv("TEMPORAL_NAMESPACE", "elsewhere");
  const client = await connect();
  await expect(client.get("run").status()).rejects.toThrow(/elsewhere/);
  await client.close();

  const address = `127.0.0.1:${await freePort()}`;
  vi.stubEnv("TEMPORAL_ADDRESS", address);
  await expect(connect()).rejects.toThrow(
    new UnavailableError(
      `Cannot reach Temporal at ${address}. Start it (\`stateline dev\` does), or set TEMPORAL_ADDRESS.`,
    ).message,
  );
});
