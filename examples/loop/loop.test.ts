// The loop on a real Temporal server, with the scripted model.
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { check } from "stateline";
import { connect } from "stateline/client";
import { createWorker } from "stateline/worker";
import { afterAll, expect, inject, it } from "vitest";
import { loop } from "./agent.js";
import { scriptedModel } from "./scripted-model.js";
import { loopTools } from "./tools.js";

const scratch = mkdtempSync(join(tmpdir(), "loop-"));
const folder = join(scratch, "project");
mkdirSync(folder);
writeFileSync(join(scratch, "outside.txt"), "Not for the model.");
writeFileSync(join(folder, ".hidden"), "Not for the model.");
writeFileSync(join(folder, "notes.txt"), "Water the ferns.");
writeFileSync(join(folder, "big.txt"), "x".repeat(100_001));
symlinkSync(join(scratch, "outside.txt"), join(folder, "link.txt"));

const agents = new URL("./agent.ts", import.meta.url);
const temporal = { address: inject("address"), namespace: inject("namespace"), taskQueue: randomUUID() };
const worker = await createWorker({
  ...temporal,
  agents,
  models: { default: scriptedModel },
  tools: [loopTools(folder)],
});
const running = worker.run();
const client = await connect({ ...temporal, timeout: "60s" });

afterAll(async () => {
  await client.close();
  worker.shutdown();
  await running;
  rmSync(scratch, { recursive: true, force: true });
});

const show = async (path: string) => (await client.start(loop, { input: { task: `Show \`${path}\`.` } })).result();

it("passes check, in 30 lines", () => {
  expect(check(loop)).toEqual([]);
  expect(readFileSync(agents, "utf8").trimEnd().split("\n").length).toBeLessThanOrEqual(30);
});

it("answers from what its tool read", async () => {
  expect(await show("notes.txt")).toBe("Water the ferns.");
  expect(await show(".")).toBe("big.txt\nlink.txt\nnotes.txt");
});

it("gives the model an error for what is missing, hidden, outside or too large", async () => {
  for (const path of ["missing.txt", ".hidden", "../outside.txt", "link.txt"]) {
    expect(await show(path)).toBe(`Error: There is no ${path} in this folder.`);
  }
  expect(await show("big.txt")).toContain("up to 100000 bytes");
});
