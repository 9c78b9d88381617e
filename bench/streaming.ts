// npx tsx bench/streaming.ts
// The delay from a provider's chunk to the client's draft, and the load that streaming adds. The model is scripted.
import { setTimeout as sleep } from "node:timers/promises";
import { Client as TemporalClient, Connection } from "@temporalio/client";
import { connect } from "stateline/client";
import { createWorker, openai } from "stateline/worker";
import { startPrivateTemporal } from "../src/testing/temporal.js";
import { startModelServer } from "../test/support/model-server.js";
import { cpuSeconds } from "./cpu.js";
import { writer } from "./streaming-agent.js";

const [RUNS, CHUNKS, CHUNK_MS] = [5, 250, 20];

/** Each chunk is the time at which it was sent. */
async function* stamps() {
  for (let chunk = 0; chunk < CHUNKS; chunk++) {
    await sleep(CHUNK_MS);
    yield `${Date.now()} `;
  }
}

const provider = await startModelServer(() => ({ text: stamps() }));
const server = await startPrivateTemporal();
const { address } = server;
const models = { default: openai({ model: "scripted", baseURL: provider.url, apiKey: "none" }) };
const worker = await createWorker({
  address,
  agents: new URL("./streaming-agent.ts", import.meta.url),
  models,
  logLevel: "ERROR",
});
const running = worker.run();
const client = await connect({ address });
const connection = await Connection.connect({ address });
const temporal = new TemporalClient({ connection });

async function measure(stream: boolean) {
  const delays: number[] = [];
  const before = { server: cpuSeconds(server.pid), node: cpuSeconds(process.pid), at: Date.now() };
  let events = 0;
  for (let index = 0; index < RUNS; index++) {
    const run = await client.start(writer, { input: {}, stream });
    let seen = 0;
    for await (const item of stream ? run.stream() : []) {
      if (item.type !== "draft") continue;
      const sent = item.text.trim().split(" ").map(Number);
      delays.push(...sent.slice(seen).map((at) => Date.now() - at));
      seen = sent.length;
    }
    await run.result();
    events = (await temporal.workflow.getHandle(run.id).describe()).historyLength;
  }
  const perSecond = (pid: number, start: number) =>
    Math.round(((cpuSeconds(pid) - start) * 1e6) / (Date.now() - before.at));
  const percentile = (share: number) => delays.sort((a, b) => a - b)[Math.floor(delays.length * share)];
  return {
    "median delay, ms": percentile(0.5),
    "p95 delay, ms": percentile(0.95),
    "history events": events,
    "server CPU, ms/s": perSecond(server.pid, before.server),
    "worker, client and provider CPU, ms/s": perSecond(process.pid, before.node),
  };
}

try {
  await (await client.start(writer, { input: {} })).result();
  console.table({ "not streamed": await measure(false), streamed: await measure(true) });
} finally {
  await Promise.all([client.close(), connection.close()]);
  worker.shutdown();
  await running;
  await Promise.all([server.stop(), provider.close()]);
}
