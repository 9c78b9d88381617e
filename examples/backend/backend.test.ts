// The service over loopback, on a real Temporal server, with the refund example's scripted model.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { connect } from "stateline/client";
import { createWorker } from "stateline/worker";
import { afterAll, expect, inject, it, vi } from "vitest";
import { scriptedModel } from "../refund/scripted-model.js";
import { openShop, readLedger } from "../refund/shop.js";
import { refundTools } from "../refund/tools.js";
import { createApp } from "./app.js";
import type { User } from "./auth.js";

const folder = mkdtempSync(join(tmpdir(), "backend-"));
const database = join(folder, "shop.db");
const temporal = { address: inject("address"), taskQueue: randomUUID() };
const worker = await createWorker({
  ...temporal,
  agents: new URL("../refund/agent.ts", import.meta.url),
  models: { default: scriptedModel },
  tools: [refundTools(database)],
  logLevel: "ERROR",
});
const running = worker.run();
const client = await connect({ ...temporal, timeout: "60s" });

/** In this test a user's token is their id. */
const users: User[] = [
  { id: "owner", roles: [], orders: [] },
  { id: "stranger", roles: [], orders: [] },
  { id: "finance", roles: ["finance"], orders: [] },
  { id: "sales", roles: ["sales"], orders: [] },
];
const userOf = (token: string) => users.find(({ id }) => id === token);
const server = serve({ fetch: createApp(client, userOf).fetch, hostname: "127.0.0.1", port: 0 });
await once(server, "listening");
const address = server.address();
const origin = `http://127.0.0.1:${typeof address === "object" && address?.port}`;

afterAll(async () => {
  server.close();
  await client.close();
  worker.shutdown();
  await running;
  rmSync(folder, { recursive: true, force: true });
});

function request(token: string, path: string, body?: unknown, headers = {}) {
  const sent = body === undefined ? {} : { method: "POST", body: JSON.stringify(body) };
  return fetch(origin + path, { ...sent, headers: { authorization: `Bearer ${token}`, ...headers } });
}
const statusOf = async (...args: Parameters<typeof request>) => (await request(...args)).status;
const eventually = <T>(find: () => Promise<T>) => vi.waitUntil(find, { timeout: 60_000, interval: 100 });
const paymentsFor = (order: string) => readLedger(database).filter(({ orderId }) => orderId === order);

/** Starts the refund of a new order that is dear enough to need finance. */
async function start(owner = "owner") {
  const orderId = randomUUID();
  const shop = openShop(database);
  shop.prepare("INSERT INTO orders VALUES (?, 'Grinder', 20000, 1)").run(orderId);
  shop.close();
  userOf(owner)!.orders.push(orderId);
  expect(await statusOf(owner, "/refunds", { orderId })).toBe(202);
  return { orderId, url: `/refunds/${orderId}` };
}

async function approvalFor(token: string, order: string) {
  const open = (await (await request(token, "/approvals")).json()) as { url: string }[];
  return open.find(({ url }) => url.includes(order))?.url;
}

/** Gives the reason and a document, and returns where to decide. */
async function plead(orderId: string, owner = "owner") {
  await request(owner, `/refunds/${orderId}/messages`, { text: "It arrived in pieces." });
  await request(owner, `/refunds/${orderId}/documents`, { text: "Photo: a crack." });
  return eventually(() => approvalFor("finance", orderId));
}

it("pays once finance approves, and records who did from the token", async () => {
  const { orderId, url } = await start();
  expect(await statusOf("owner", "/refunds", { orderId })).toBe(202);
  const decision = await plead(orderId);
  expect(await approvalFor("sales", orderId)).toBeUndefined();

  const approve = { verdict: "approve" };
  expect(await statusOf("owner", "/approvals")).toBe(403);
  expect(await statusOf("owner", decision, approve)).toBe(403);
  expect(await statusOf("sales", decision, approve)).toBe(403);
  expect(await statusOf("sales", decision, { ...approve, by: { id: "finance", roles: ["finance"] } })).toBe(400);
  expect(paymentsFor(orderId)).toEqual([]);

  expect(await statusOf("finance", decision, { ...approve, comment: "Seen." })).toBe(204);
  expect(await statusOf("finance", decision, approve)).toBe(409);
  const votes = [];
  for await (const event of client.get(`refund-of-${orderId}`).events())
    if (event.type === "vote") votes.push(event.vote);
  expect(votes).toEqual([{ ...approve, comment: "Seen.", by: { id: "finance", roles: ["finance"] } }]);
  expect(await (await request("owner", url)).json()).toMatchObject({ output: { refunded: true, cents: 20000 } });
  expect(paymentsFor(orderId)).toHaveLength(1);
});

it("lets nobody decide on their own refund", async () => {
  const decision = await plead((await start("finance")).orderId, "finance");
  expect(await statusOf("finance", decision, { verdict: "approve" })).toBe(403);
});

it("lets a customer reach only their own refunds", async () => {
  const { orderId, url } = await start();
  const text = { text: "Hello there." };
  const routes: [string, unknown?][] = [
    ["/refunds", { orderId }],
    [url],
    [`${url}/messages`, text],
    [`${url}/documents`, text],
    [`${url}/events`],
  ];
  for (const [path, body] of routes) {
    expect([await statusOf("stranger", path, body), await statusOf("nobody", path, body)]).toEqual([404, 401]);
  }
});

it("answers a bad request with its fault", async () => {
  const { url } = await start();
  expect(await statusOf("owner", `${url}/messages`, { txt: "Hello." })).toBe(400);
  expect(await statusOf("owner", `${url}/messages`, { text: " " })).toBe(400);
  expect(await statusOf("owner", `${url}/events`, undefined, { "last-event-id": "x" })).toBe(400);
  expect(await statusOf("finance", "/approvals/none/a1", { verdict: "reject" })).toBe(404);
  expect(await statusOf("owner", `${url}/messages`, { text: "x".repeat(100_001) }, { connection: "close" })).toBe(413);
});

it("streams the conversation, and goes on after Last-Event-ID with nothing lost or repeated", async () => {
  const { orderId, url } = await start();
  const events = (lastId?: string) =>
    request("owner", `${url}/events`, undefined, lastId && { "last-event-id": lastId });
  const lastIdIn = (text: string) => [...text.matchAll(/^id: (\d+)$/gm)].at(-1)![1];

  let before = "";
  for await (const chunk of (await events()).body!.pipeThrough(new TextDecoderStream())) {
    before += chunk;
    if (before.endsWith("\n\n")) break;
  }
  expect(before).toContain("What went wrong");

  const decision = await plead(orderId);
  const resumed = await events(lastIdIn(before));
  await request("finance", decision, { verdict: "reject", comment: "A staff remark." });
  const whole = before + (await resumed.text());
  expect(whole).toBe(await (await events()).text());
  expect(whole).toMatch(/It arrived in pieces.*was not approved.*event: ended/s);
  expect(whole).not.toContain("A staff remark.");
  expect((await events(lastIdIn(whole))).status).toBe(204);
});
