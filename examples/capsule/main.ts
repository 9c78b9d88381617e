// Takes one task through the pipeline: npx tsx examples/capsule/main.ts
import { randomUUID } from "node:crypto";
import { capsuleHandlers } from "stateline/capsule/worker";
import { connect } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { createWorker, implement } from "stateline/worker";
import { realModelOr } from "../shared/model.js";
import { pipeline, software } from "./agent.js";
import { createProject, git, task } from "./project.js";
import { scriptedModel } from "./scripted-model.js";

/** One line, with nothing in it that could steer the terminal. */
function say(text: string): void {
  console.log(text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ").slice(0, 160));
}

const repo = createProject();
const model = realModelOr(scriptedModel());
say(`Model: ${model.name}. Repository: ${repo}`);

const temporal = await startTemporal();
const target = { address: temporal.address, namespace: temporal.namespace, taskQueue: `capsule-${randomUUID()}` };
const worker = await createWorker({
  ...target,
  agents: new URL("./agent.ts", import.meta.url),
  models: { default: model, careful: model },
  tools: [implement(software, capsuleHandlers({ repo }))],
  logLevel: "ERROR",
});
const running = worker.run();
const client = await connect(target);

try {
  const run = await client.start(software, { input: task });
  let stops = 0;
  for await (const event of run.events()) {
    if (event.type === "entered" && event.state in pipeline.roles) {
      say(event.from === `${event.state}_handoff` ? `${event.state}, again: its handoff failed` : event.state);
    }
    if (event.type === "call" && event.state in pipeline.roles) say(`  ${event.tool} ${JSON.stringify(event.args)}`);
    if (event.type === "result" && event.error) say(`    ${event.error.message}`);
    if (event.type === "approval") {
      // A person would answer with `stateline approve`. The example allows one stop and declines a second.
      const verdict = ++stops === 1 ? "approve" : "reject";
      say(`stopped for a person: ${event.approval.reason} (the example's answer: ${verdict})`);
      await run.decide(event.approval.id, { verdict, by: { id: "example" }, comment: "Go on as you planned." });
    }
  }
  const { status } = await run.result();
  console.log(`\nThe task is ${status}. Its commits:\n${git(repo, "log", "--reverse", "--format=  %h %s")}`);
} finally {
  await client.close();
  worker.shutdown();
  await running;
  await temporal.stop();
}
