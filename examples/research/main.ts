// Researches one question on a real Temporal server, and prints the report.
import { randomUUID } from "node:crypto";
import { DefaultLogger, Runtime } from "@temporalio/worker";
import { connect, type Client } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { createWorker } from "stateline/worker";
import { survey } from "./agent.js";

const question = process.argv.slice(2).join(" ") || "How are MCP tools called? What is a task capsule?";
const print = (text: string) => console.log(text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, ""));

// Imported here, so that a bad setting is reported in one line before anything starts.
const setup = await import("./setup.js").catch((error: unknown) => {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
});
const { name } = setup.models.default;
print(`Model: ${name === "scripted" ? "SCRIPTED. Set OPENAI_API_KEY or OPENAI_BASE_URL for a real one." : name}`);
Runtime.install({ logger: new DefaultLogger("ERROR") });
const server = await startTemporal();
const target = { address: server.address, namespace: server.namespace, taskQueue: `research-${randomUUID()}` };
const worker = await createWorker({ ...setup, ...target });
const running = worker.run();
const client = await connect(target);
try {
  const run = await client.start(survey, { input: { question } });
  await follow(client, run.id, "");
  const { report, sources, cutShort } = await run.result();
  print(`\n${report}\n\nPages read${cutShort ? " (some of the research was cut short)" : ""}:`);
  for (const { title, url } of sources) print(`- ${title}: ${url}`);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
} finally {
  await client.close();
  worker.shutdown();
  await running;
  await server.stop();
}

/** Prints a run's progress, with each child's in turn. */
async function follow(client: Client, id: string, indent: string): Promise<void> {
  for await (const event of client.get(id).events()) {
    if (event.type === "entered") print(`${indent}→ ${event.state}`);
    if (event.type === "call") print(`${indent}    ${event.tool} ${JSON.stringify(event.args).slice(0, 100)}`);
    if ((event.type === "result" || event.type === "error") && event.error)
      print(`${indent}    ${event.error.message}`);
    if (event.type === "ignored") print(`${indent}    ${event.reason}`);
    if (event.type === "blocked") throw new Error(`The run is blocked: ${event.blocked.message}`);
    if (event.type === "child" && !event.outcome) await follow(client, event.run, `${indent}    `);
  }
}
