import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, type Client, type Run } from "stateline/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startPrivateTemporal, type PrivateTemporalServer } from "../../src/testing/temporal.js";
import { traceOf, until } from "../support/rig.js";
import { spawnWorker } from "../support/worker-process.js";
import { helper, shop } from "./fixtures/shop.js";

const folder = mkdtempSync(join(tmpdir(), "crash-"));
const LEDGER = join(folder, "ledger.jsonl");
const entries = (run: string, what: string) =>
  readFileSync(LEDGER, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line))
    .filter((it) => it.run === run && it.what === what);

let server: PrivateTemporalServer;
let client: Client;
let worker: Awaited<ReturnType<typeof spawnWorker>>;
const startWorker = () =>
  spawnWorker(
    new URL("./fixtures/crash-setup.ts", import.meta.url),
    { address: server.address, failover: "6s" },
    { LEDGER },
  );

beforeAll(async () => {
  writeFileSync(LEDGER, "");
  server = await startPrivateTemporal({ database: join(folder, "temporal.db") });
  client = await connect({ address: server.address, timeout: "60s" });
  worker = await startWorker();
});
afterAll(async () => {
  await client?.close();
  await worker?.kill();
  await server?.kill();
  rmSync(folder, { recursive: true });
});

async function ask(id: string) {
  const run = await client.start(shop, { id, input: { orderId: "1" } });
  await run.say("One.");
  return run;
}

async function explain(run: Run) {
  expect((await run.settled()).replies).toEqual(["Why?"]);
  await run.say("Two.");
}

async function approve(run: Run) {
  const { approvals } = await run.settled();
  await run.decide(approvals[0]!.id, { verdict: "approve", by: { id: "u7", roles: ["finance"] } });
}

async function expectRefunded(run: Run) {
  expect(await run.result()).toEqual({ receipt: "r1" });
  expect((await run.status()).data).toMatchObject({ reason: "One. Two." });
  expect(entries(run.id, "getOrder")).toHaveLength(1);
}

test("SIGKILL during a model call, a tool call and a wait loses nothing", async () => {
  const [thinking, paying, waiting] = await Promise.all([ask("model-1"), ask("pay-1"), ask("wait-1")]);
  const mailing = await client.start(helper, { id: "mail-1", input: {} });
  await mailing.say("Write to me.");
  await explain(paying).then(() => approve(paying));
  await waiting.settled();
  await until(
    () => entries("model-1", "model").length && entries("pay-1", "pay").length && entries("mail-1", "mail").length,
  );

  await worker.kill();
  worker = await startWorker();

  // The new worker has no transcript cached, and the model still gets all of it.
  for (const run of [thinking, waiting]) await explain(run).then(() => approve(run));
  for (const run of [thinking, paying, waiting]) await expectRefunded(run);
  expect(await traceOf(thinking, "model")).toMatchObject([{ attempts: 2 }, { attempts: 1 }]);
  expect(entries("wait-1", "model")).toHaveLength(2);

  // The idempotent write is made again under the same key, and the record shows it.
  const [first, ...again] = entries("pay-1", "pay");
  expect(again).toEqual([first]);
  expect((await traceOf(paying, "result")).at(-1)).toMatchObject({ attempts: 2, result: { receipt: "r1" } });

  // The `once` write is not made again.
  expect((await mailing.settled()).blocked).toMatchObject({
    kind: "call",
    tool: "mail",
    message: expect.stringContaining("its worker stopped"),
  });
  expect(entries("mail-1", "mail")).toHaveLength(1);
});

test("a run and a caller who awaits its result both outlast a restart of the server", async () => {
  const run = await ask("restart-1");
  await explain(run);
  const { approvals } = await run.settled();
  const result = run.result();

  await server.restart();

  const after = await until(() => run.settled().catch(() => undefined));
  expect(after.approvals).toEqual(approvals);
  await approve(run);
  expect(await result).toEqual({ receipt: "r1" });
  await expectRefunded(run);
  expect(entries(run.id, "pay")).toHaveLength(1);
});
