// Researches one question on a real Temporal server, and prints the report.
import type { Client } from "stateline/client";
import { print, runLocally } from "../shared/local.js";
import { describeModel } from "../shared/model.js";
import { survey } from "./agent.js";
import * as setup from "./setup.js";

const question = process.argv.slice(2).join(" ") || "How are MCP tools called? What is a task capsule?";
print(describeModel(setup.models.default));

await runLocally(setup, async (client) => {
  const run = await client.start(survey, { input: { question } });
  await follow(client, run.id, "");
  const { report, sources, cutShort } = await run.result();
  print(`\n${report}\n\nPages read${cutShort ? " (some of the research was cut short)" : ""}:`);
  for (const { title, url } of sources) print(`- ${title}: ${url}`);
});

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
