// Answers one question on Temporal: npx tsx examples/sql/main.ts [my.db "A question?"]
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { connect, RunError } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { createWorker } from "stateline/worker";
import { realModelOr } from "../shared/model.js";
import { sql } from "./agent.js";
import { sampleLibrary } from "./library.js";
import { SAMPLE_QUESTION, scriptedModel } from "./scripted-model.js";
import { sqlTools } from "./tools.js";

/** One line, with nothing in it that could steer the terminal. */
function say(text: string): void {
  console.log(text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " "));
}

function quit(message: string): never {
  console.error(message);
  process.exit(1);
}

const args = process.argv.slice(2);
const [database, question] = args.length > 0 ? args : [sampleLibrary(), SAMPLE_QUESTION];
const model = realModelOr(scriptedModel);
if (!database || !question || args.length > 2) quit('Give a SQLite file and a question in quotes: my.db "How many …?"');
if (!existsSync(database)) quit(`There is no file ${database}.`);
if (model === scriptedModel && args.length > 0) {
  quit("The scripted model knows only the sample. Set OPENAI_API_KEY or OPENAI_BASE_URL for a real one.");
}
say(`Model: ${model.name}. Question: ${question}`);

const temporal = await startTemporal();
const target = { address: temporal.address, namespace: temporal.namespace, taskQueue: `sql-${randomUUID()}` };
const worker = await createWorker({
  ...target,
  agents: new URL("./agent.ts", import.meta.url),
  models: { default: model },
  tools: sqlTools(() => database),
  logLevel: "ERROR",
});
const running = worker.run();
const client = await connect(target);

try {
  const run = await client.start(sql, { input: { question } });
  for await (const event of run.events()) {
    if (event.type === "entered") say(event.state);
    if (event.type === "call") say(`  ${JSON.stringify(event.args)}`);
    if (event.type === "result" && event.error) say(`  ${event.error.message}`);
    if (event.type === "blocked") {
      say(`  ${event.blocked.message}`);
      await run.cancel();
    }
  }
  const { columns, rows, truncated } = await run.result();
  for (const row of [columns, ...rows]) say(`  ${row.map(String).join(" | ")}`);
  if (truncated) say("  (there are more rows)");
} catch (error) {
  if (!(error instanceof RunError)) throw error;
  say(error.message);
  process.exitCode = 1;
} finally {
  await client.close();
  worker.shutdown();
  await running;
  await temporal.stop();
}
