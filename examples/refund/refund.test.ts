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
  expect(await second.run.result()).toEqual(await first.run.result());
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
  await run.send("documents", { text: "A bird." });
  expect(await run.result()).toEqual({ refunded: false, reason: "The documents do not show the problem." });
});

it("fails on an unknown order", async () => {
  await expect((await request("9999")).run.result()).rejects.toThrow("There is no order 9999.");
});

const support = { id: "u9", roles: ["support"] };

it("stops a payout for a fraud alert that comes during the approval, until staff release the run", async () => {
  const { run, approvals } = await request("1042", PHOTO);
  await run.send("fraud", { text: "The card was reported stolen." });
  const late = run.decide(approvals[0]!.id, { verdict: "approve", by: finance });
  await expect(late).rejects.toThrow("already been withdrawn");
  expect(await run.settled()).toMatchObject({
    phase: "waiting_human",
    approvals: [{ human: true, reason: "Fraud alert: The card was reported stolen." }],
  });
  await run.release({ by: support });
  const { state, approvals: again } = await run.settled();
  expect([state, readLedger(database)]).toEqual(["signOff", []]);
  await run.decide(again[0]!.id, { verdict: "approve", by: finance });
  expect(await run.result()).toMatchObject({ refunded: true });
});

it("answers a customer who no longer wants the refund, and pays nothing, though finance approves at once", async () => {
  const { run, approvals } = await request("1042", PHOTO);
  await run.say("Please don't refund, send a replacement.");
  // The vote is accepted if it comes before the message has been read. Either way it pays nothing.
  await run.decide(approvals[0]!.id, { verdict: "approve", by: finance }).catch(() => undefined);
  expect(await run.result()).toEqual({ refunded: false, reason: "You withdrew your request." });
  expect((await run.status()).replies).toEqual(["We will not refund this order. You withdrew your request."]);
  expect(readLedger(database)).toEqual([]);
});

it("answers how to send a photo, and does not take the question for evidence", async () => {
  const { run } = await request("1041");
  for (let count = 0; count < 3; count++) await run.say("How do I send a photo?").then(() => run.settled());
  expect(await run.status()).toMatchObject({
    path: ["receive", "verify", "documents"],
    data: { documents: [] },
    replies: ["Upload it on the order's page."],
  });
  await run.send("documents", { text: PHOTO });
  expect(await run.result()).toMatchObject({ refunded: true });
});

it("asks finance again once the customer has corrected their reason", async () => {
  const { run, approvals } = await request("1042", PHOTO);
  await run.say("Actually, it leaks.");
  const { approvals: again } = await run.settled();
  expect(again).toMatchObject([{ subject: { reason: "it leaks." } }]);
  expect(again[0]!.id).not.toBe(approvals[0]!.id);
});

it.each([
  ["documents", []],
  ["signOff", [PHOTO]],
])("hands over to a person in %s, and goes on there", async (state, documents) => {
  const { run } = await request("1042", ...documents);
  await run.say("I want a person.");
  expect((await run.settled()).state).toBe("desk");
  await run.reply("How can I help?", { by: support });
  await run.release({ by: support });
  expect(await run.settled()).toMatchObject({ state, replies: [expect.any(String), "How can I help?"] });
});

it("takes a photo in the chat or as an upload, and shows it to finance", async () => {
  // A GIF of one pixel. The scripted model goes by its name.
  const data = Buffer.from("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==", "base64");
  const photo = { data, mediaType: "image/gif", name: "crack.gif" };
  const [chat, upload] = [await request("1042"), await request("1042")];
  await chat.run.say("Here it is.", { files: [photo] });
  await upload.run.send("documents", { photo });
  const early = await client.start(refund, { input: { orderId: "1042" } });
  await early.say("It arrived in pieces.", { files: [photo] });

  for (const run of [chat.run, upload.run, early]) {
    const status = await run.settled();
    expect(status.approvals[0]!.subject).toMatchObject({ photos: [{ name: "crack.gif" }] });
    expect(await run.loadFile(status.data.photos![0]!)).toEqual(data);
  }
});
