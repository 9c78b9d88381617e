// Answers one question on Temporal: npx tsx examples/sql/main.ts [my.db "A question?"]
import { existsSync } from "node:fs";
import { print, runLocally } from "../shared/local.js";
import { realModelOr } from "../shared/model.js";
import { sql } from "./agent.js";
import { sampleLibrary } from "./library.js";
import { SAMPLE_QUESTION, scriptedModel } from "./scripted-model.js";
import { sqlTools } from "./tools.js";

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
print(`Model: ${model.name}. Question: ${question}`);

const setup = {
  agents: new URL("./agent.ts", import.meta.url),
  models: { default: model },
  tools: sqlTools(() => database),
};

await runLocally(setup, async (client) => {
  const run = await client.start(sql, { input: { question } });
  for await (const event of run.events()) {
    if (event.type === "entered") print(event.state);
    if (event.type === "call") print(`  ${JSON.stringify(event.args)}`);
    if (event.type === "result" && event.error) print(`  ${event.error.message}`);
    if (event.type === "blocked") {
      print(`  ${event.blocked.message}`);
      await run.cancel();
    }
  }
  const { columns, rows, truncated } = await run.result();
  for (const row of [columns, ...rows]) print(`  ${row.map(String).join(" | ")}`);
  if (truncated) print("  (there are more rows)");
});
