import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { bundleAgents, createWorker } from "stateline/worker";
import { afterAll, beforeAll, expect, inject, it } from "vitest";
import { freshBundle } from "../../src/worker/stamp.js";
import { inRepo } from "../cli/cli.js";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "stateline-bundle-")));
const at = (path: string) => pathToFileURL(join(folder, path));
const agents = at("first/agent.ts");
let bundle: Awaited<ReturnType<typeof bundleAgents>>;

beforeAll(async () => {
  mkdirSync(at("first"));
  symlinkSync(inRepo("node_modules"), at("node_modules"));
  writeFileSync(at("first/limit.ts"), "export const LIMIT = 100;");
  writeFileSync(
    agents,
    `import { agent } from "stateline";
     import { z } from "zod";
     import { LIMIT } from "./limit.js";
     export const one = agent({ name: "one", input: z.null(), data: z.object({}), output: z.number() })
       .machine({ init: () => ({}), initial: "done", states: { done: { kind: "final", output: () => LIMIT } } });`,
  );
  bundle = await bundleAgents({ agents });
});

afterAll(() => rmSync(folder, { recursive: true }));

it("takes a bundle whose project has moved, with new times on its files", async () => {
  cpSync(at("first"), at("moved"), { recursive: true });
  expect(await freshBundle(bundle, { agents: at("moved/agent.ts") })).toEqual(bundle);
});

it("refuses a bundle once a file that the agents import has changed", async () => {
  cpSync(at("first"), at("edited"), { recursive: true });
  writeFileSync(at("edited/limit.ts"), "export const LIMIT = 200;");
  await expect(
    createWorker({ address: inject("address"), agents: at("edited/agent.ts"), models: {}, bundle }),
  ).rejects.toThrow(/stale: \S*edited\/limit\.ts changed.*stateline bundle/);
});

it("refuses a bundle that lacks the team's workflows", async () => {
  await expect(freshBundle(bundle, { agents, workflows: at("first/limit.ts") })).rejects.toThrow("this worker has");
});

it("names a bundle that is missing", async () => {
  await expect(freshBundle({ codePath: "gone.js" }, { agents })).rejects.toThrow("gone.js cannot be read (ENOENT)");
});
