// Runs one task over the files of the current folder, on a real Temporal server.
import { print, runLocally } from "../shared/local.js";
import { describeModel } from "../shared/model.js";
import { loop } from "./agent.js";
import * as setup from "./setup.js";

const task = process.argv.slice(2).join(" ") || "Show the first five lines of `package.json`.";
print(describeModel(setup.models.default));

await runLocally(setup, async (client) => {
  const run = await client.start(loop, { input: { task } });
  for await (const event of run.events()) {
    if (event.type === "call") print(`${event.tool} ${JSON.stringify(event.args)}`);
    if (event.type === "blocked") throw new Error(`The run is blocked: ${event.blocked.message}`);
  }
  print(`\n${await run.result()}`);
});
