// Runs one task over the files of the current folder, on a real Temporal server.
import { randomUUID } from "node:crypto";
import { DefaultLogger, Runtime } from "@temporalio/worker";
import { connect } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { createWorker } from "stateline/worker";
import { loop } from "./agent.js";
import * as setup from "./setup.js";

const task = process.argv.slice(2).join(" ") || "Show the first five lines of `package.json`.";
const print = (text: string) => console.log(text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, ""));

const { name } = setup.models.default;
print(`Model: ${name === "scripted" ? "SCRIPTED. Set OPENAI_API_KEY or OPENAI_BASE_URL for a real one." : name}`);
Runtime.install({ logger: new DefaultLogger("ERROR") });
const server = await startTemporal();
const target = { address: server.address, namespace: server.namespace, taskQueue: `loop-${randomUUID()}` };
const worker = await createWorker({ ...setup, ...target });
const running = worker.run();
const client = await connect(target);
try {
  const run = await client.start(loop, { input: { task } });
  for await (const event of run.events()) {
    if (event.type === "call") print(`${event.tool} ${JSON.stringify(event.args)}`);
    if (event.type === "blocked") throw new Error(`The run is blocked: ${event.blocked.message}`);
  }
  print(`\n${await run.result()}`);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  await client.close();
  worker.shutdown();
  await running;
  await server.stop();
}
