// `npx tsx test/client/thousand.ts`: how long `client.approvals` takes with 1,000 waiting runs. Not part of the suite.
import { availableParallelism, loadavg } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "stateline/client";
import { createWorker, implement } from "stateline/worker";
import { startPrivateTemporal } from "../../src/testing/temporal.js";
import { single } from "./fixtures/single.js";

const RUNS = 1000;
const ROUNDS = 5;

const server = await startPrivateTemporal();
const target = { address: server.address, namespace: server.namespace };
const client = await connect({ ...target, timeout: "2m" });

async function countApprovals() {
  const ids = new Set<string>();
  for await (const { id } of client.approvals({ role: "finance" })) ids.add(id);
  return ids.size;
}

try {
  const worker = await createWorker({
    ...target,
    agents: new URL("./fixtures/single.ts", import.meta.url),
    models: {},
    tools: [implement(single, { pay: () => "paid", gatedPay: () => "paid" })],
    logLevel: "ERROR",
  });
  const running = worker.run();
  for (let started = 0; started < RUNS; started += 20) {
    await Promise.all(
      Array.from({ length: 20 }, () =>
        client.start(single, { input: { gate: "tool" }, temporal: { workflowTaskTimeout: "2m" } }),
      ),
    );
  }
  for (let open = 0; open < RUNS; open = await countApprovals()) {
    console.log(`${open} runs are waiting.`);
    await sleep(5000);
  }
  worker.shutdown();
  await running;

  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    const began = performance.now();
    if ((await countApprovals()) !== RUNS) throw new Error("An approval is missing from the list.");
    times.push(Math.round(performance.now() - began));
  }
  console.log(`${RUNS} approvals, no worker up: ${times.join(", ")} ms`);
  console.log(`${availableParallelism()} cores, load average ${loadavg()[0]!.toFixed(1)}`);
} finally {
  await client.close();
  await server.stop();
}
