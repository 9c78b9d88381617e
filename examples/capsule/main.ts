// Takes one task through the pipeline: npx tsx examples/capsule/main.ts
import { capsuleHandlers } from "stateline/capsule/worker";
import { implement } from "stateline/worker";
import { print, runLocally } from "../shared/local.js";
import { realModelOr } from "../shared/model.js";
import { pipeline, software } from "./agent.js";
import { createProject, git, task } from "./project.js";
import { scriptedModel } from "./scripted-model.js";

const repo = createProject();
const model = realModelOr(scriptedModel());
print(`Model: ${model.name}. Repository: ${repo}`);

const setup = {
  agents: new URL("./agent.ts", import.meta.url),
  models: { default: model, careful: model },
  tools: [implement(software, capsuleHandlers({ repo }))],
};

await runLocally(setup, async (client) => {
  const run = await client.start(software, { input: task });
  let stops = 0;
  for await (const event of run.events()) {
    if (event.type === "entered" && event.state in pipeline.roles) {
      print(event.from === `${event.state}_handoff` ? `${event.state}, again: its handoff failed` : event.state);
    }
    if (event.type === "call" && event.state in pipeline.roles)
      print(`  ${event.tool} ${JSON.stringify(event.args).slice(0, 150)}`);
    if (event.type === "result" && event.error) print(`    ${event.error.message}`);
    if (event.type === "approval") {
      // A person would answer with `stateline approve`. The example allows one stop and declines a second.
      const verdict = ++stops === 1 ? "approve" : "reject";
      print(`stopped for a person: ${event.approval.reason} (the example's answer: ${verdict})`);
      await run.decide(event.approval.id, { verdict, by: { id: "example" }, comment: "Go on as you planned." });
    }
  }
  const { status } = await run.result();
  print(`\nThe task is ${status}. Its commits:\n${git(repo, "log", "--reverse", "--format=  %h %s")}`);
});
