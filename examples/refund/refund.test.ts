// The refund agent on a real Temporal server, with the scripted model.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { check } from "stateline";
import { connect } from "stateline/client";
import { createWorker } from "stateline/worker";
import { afterAll, beforeEach, expect, inject, it } from "vitest";
import { refund } from "./agent.js";
import { scriptedModel } from "./scripted-model.js";
import { openShop, readLedger } from "./shop.js";
import { refundTools } from "./tools.js";

const folder = mkdtempSync(join(tmpdir(), "refund-"));
const database = join(folder, "shop.db");
const temporal = { address: inject("address"), taskQueue: randomUUID() };
const worker = await createWorker({
  ...temporal,
  agents: new URL("./agent.ts", import.meta.url),
  models: { default: scriptedModel },
  tools: [refundTools(database)],
});
const running = worker.run();
const client = await connect(temporal);

beforeEach(() => void openShop(database).exec("DELETE FROM payments").close());

afterAll(async () => {
  await client.close();
  worker.shutdown();
  await running;
  rmSync(folder, { recursive: true, force: true });
});

async function request(orderId: string, ...documents: string[]) {
  const run = await client.start(refund, { input: { orderId } });
  await run.say("It arrived in pieces.");
  for (const text of documents) await run.send("documents", { text });
  return { run, ...(await run.settled()) };
}

const PHOTO = "Photo: a crack along the side.";
const finance = { id: "u7", roles: ["finance"] };

it("passes check", () => {
  expect(check(refund)).toEqual([]);
});

it("pays a small refund with no sign-off, and only once", async () => {
  expect((await request("1041", PHOTO)).output).toEqual({ refunded: true, cents: 1800, receipt: "R-1" });
  expect((await request("1041")).output).toEqual({ refunded: false, reason: "This order has already been refunded." });
  expect(readLedger(database)).toHaveLength(1);
});

it("pays a large refund only after finance approves, and once for two requests", async () => {
  const [first, second] = [await request("1042", PHOTO), await request("1042", PHOTO)];
  expect(readLedger(database)).toEqual([]);
  await first.run.decide(first.approvals[0]!.id, { verdict: "approve", by: finance });
  expect(await first.run.result()).toMatchObject({ refunded: true, cents: 24900 });
  await second.run.decide(second.approvals[0]!.id, { verdict: "approve", by: finance });
  await expect(second.run.result()).rejects.toThrow("already been refunded");
  expect(readLedger(database)).toHaveLength(1);
});

it("pays nothing when finance rejects", async () => {
  const { run, approvals } = await request("1042", PHOTO);
  await run.decide(approvals[0]!.id, { verdict: "reject", by: finance });
  expect(await run.result()).toMatchObject({ refunded: false });
  expect(readLedger(database)).toEqual([]);
});

it("refuses an order past the return window, without asking for documents", async () => {
  expect((await request("1043")).path).toEqual(["receive", "verify", "refused"]);
});

it("asks for better documents, three times in all", async () => {
  const { run, state } = await request("1041", "A cat.", "A dog.");
  expect(state).toBe("documents");
  await run.say("A bird.");
  expect(await run.result()).toEqual({ refunded: false, reason: "The documents do not show the problem." });
});

it("fails on an unknown order", async () => {
  await expect((await request("9999")).run.result()).rejects.toThrow("There is no order 9999.");
});
