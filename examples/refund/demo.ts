// `npm run demo`: one refund on a real Temporal server, with the worker killed in the middle of the payment.
import { fork, type ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { connect, type Run, type TraceEvent } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { describeModel } from "../shared/model.js";
import { refund } from "./agent.js";
import { demoModel } from "./demo-model.js";
import { readLedger } from "./shop.js";

type RefundRun = Run<typeof refund.contract, (typeof refund.states)[number]>;

const KEEPS_ASKING =
  "The model keeps asking for more than the demo's customer can tell. If it cannot call tools, or its server drops " +
  "them, it needs `constrained`: run `npm run demo -- --constrained`.";

const id = `demo-${randomUUID().slice(0, 8)}`;
const folder = join(".stateline", id);
const ledger = join(folder, "shop.db");
const workers: ChildProcess[] = [];

const flags = process.argv.slice(2);
console.log(describeModel(demoModel(flags)));
const server = await startTemporal({ database: join(folder, "temporal.db") });
const { address, namespace } = server;
const client = await connect({ address, namespace, taskQueue: id });
try {
  console.log(`Temporal: ${address}`);
  const worker = await startWorker();
  const paid = once(worker, "message");
  const run = await client.start(refund, { id, input: { orderId: "1042" } });

  let customerMessages = 0;
  for await (const event of run.events()) {
    print(event);
    if (event.type === "blocked") throw new Error(`The run is blocked: ${event.blocked.message}`);
    if (event.type === "reply" && (event.state === "receive" || event.state === "documents")) {
      if (++customerMessages > 6) throw new Error(KEEPS_ASKING);
      await playCustomer(run, event.state);
    }
    if (event.type === "approval") {
      await run.decide(event.approval.id, { verdict: "approve", by: { id: "finance-1", roles: ["finance"] } });
    }
    if (event.type === "call" && event.tool === "pay") {
      await paid;
      console.log("\nThe payment is in the ledger, and Temporal has not heard of it yet.");
      await kill(worker);
      console.log(`Killed worker ${worker.pid} with SIGKILL.`);
      await startWorker();
    }
  }

  console.log(`\nResult: ${JSON.stringify(await run.result())}`);
  const payments = readLedger(ledger);
  console.log(`Payments in the ledger: ${payments.length}`);
  console.table(payments);
  if (payments.length !== 1) process.exitCode = 1;
  printWayToUi();
} catch (error) {
  console.error(`The demo stopped. ${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
} finally {
  await client.close();
  await Promise.all(workers.map(kill));
  await server.stop();
}

async function startWorker(): Promise<ChildProcess> {
  const worker = fork(new URL("./demo-worker.ts", import.meta.url), [address, namespace, id, ledger, ...flags]);
  workers.push(worker);
  await new Promise((resolve, reject) => {
    worker.once("message", resolve).once("exit", () => reject(new Error("The worker did not start.")));
  });
  console.log(`Started worker ${worker.pid}.\n`);
  return worker;
}

async function kill(worker: ChildProcess): Promise<void> {
  if (worker.kill("SIGKILL")) await once(worker, "exit");
}

function playCustomer(run: RefundRun, state: "receive" | "documents"): Promise<void> {
  return state === "receive"
    ? run.say("My espresso machine arrived with a cracked water tank. I would like my money back.")
    : run.send("documents", { text: "Courier's damage report for order 1042: box crushed, water tank cracked." });
}

function print(event: TraceEvent): void {
  const text = describe(event);
  if (text) console.log(stripVTControlCharacters(text).replace(/[\p{Cc}\p{Bidi_Control}]+/gu, " "));
}

function describe(event: TraceEvent): string | undefined {
  switch (event.type) {
    case "entered":
      return `→ ${event.state}`;
    case "message":
      return `    customer: ${event.text}`;
    case "reply":
      return `    agent: ${event.text}`;
    case "event":
      return `    ${event.name}: ${JSON.stringify(event.payload)}`;
    case "grounded":
      return `    ${event.field}, in the customer's words: ${event.words}`;
    case "call":
      return `    call ${event.tool} ${JSON.stringify(event.args)}`;
    case "result":
      return `    result ${JSON.stringify(event.error ?? event.result)} (attempt ${event.attempts})`;
    case "approval":
      return `    approval: ${event.approval.reason}`;
    case "vote":
      return `    ${event.vote.by.id}: ${event.vote.verdict}`;
    default:
      return undefined;
  }
}

function printWayToUi(): void {
  const page = `/namespaces/${namespace}/workflows/${id}`;
  console.log("To see the run in Temporal UI:");
  if (process.env.TEMPORAL_ADDRESS) return console.log(`  open ${page} in the UI of ${address}`);
  console.log(`  npm run stateline -- dev examples/refund/agent.ts --dir ${folder}`);
  console.log(`  then open http://127.0.0.1:8233${page}`);
}
