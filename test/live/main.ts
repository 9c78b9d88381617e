// npm run test:live [-- --runs N --seed N --url BASE_URL --model NAME --constrained]
// Runs the refund and trip machines against a real inference server, with a user who types at random.
// By default the model is noise: this tests the wire and the machines' rules, and says nothing about model quality.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Agent } from "stateline";
import { connect, type TraceEvent } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { constrained, createWorker, implement, openai, type Model, type ToolContext } from "stateline/worker";
import { Airline } from "../../examples/trip/airline.js";
import { random } from "../support/random.js";
import { refund, trip } from "./agents.js";
import { faultsOf } from "./judge.js";
import { startLlama } from "./llama.js";
import { playAtRandom } from "./user.js";

const text = (fallback?: string) => ({ type: "string", default: fallback }) as const;
const { values } = parseArgs({
  options: { runs: text("100"), seed: text("1"), url: text(), model: text("noise"), constrained: { type: "boolean" } },
});
const [runs, seed] = [Number(values.runs), Number(values.seed)];
if (!(Number.isInteger(runs) && runs > 0 && Number.isInteger(seed) && seed >= 0))
  throw new Error("--runs and --seed take whole numbers.");

/**
 * Noise never spells what the user said, so no run would come near a payment. Grounded fields are therefore offered as
 * a few values, which the user may or may not have said, among which the model picks.
 */
function withSamples(model: Model): Model {
  const samples = {
    reason: ["broken", "never said"],
    from: ["Oslo"],
    to: ["Rome"],
    day: ["2099-03-02", "2099-03-03", "2099-03-04", "2001-01-01"],
    id: ["SL100", "SL200", "SL900", "X"],
  };
  return {
    ...model,
    generate(request, context) {
      const tools = request.tools.map((tool) => {
        const fields = Object.keys(tool.parameters.properties as object).filter((field) => field !== "userWords");
        if (!fields.every((field) => field in samples)) return tool;
        const properties = Object.fromEntries(
          fields.map((field) => [field, { type: "string", enum: samples[field as "id"] }]),
        );
        return { ...tool, parameters: { type: "object", properties, required: fields } };
      });
      return model.generate({ ...request, tools }, context);
    },
  };
}

const payments = new Map<string, number>();
const pay = ({ run }: ToolContext) => String(payments.set(run.id, (payments.get(run.id) ?? 0) + 1).size);
const tools = [
  // Each order is dear enough to need a sign-off.
  implement(refund, {
    getOrder: ({ id }) => ({ id, item: "Espresso machine", cents: 24900, daysSinceDelivery: 5, refunded: false }),
    pay: (_args, context) => ({ receipt: pay(context) }),
  }),
  implement(trip, {
    search: ({ day }) => new Airline().flights(day),
    pay: (_args, context) => ({ charge: pay(context) }),
    payBack: () => null,
  }),
];

const folder = mkdtempSync(join(tmpdir(), "stateline-live-"));
const llama = values.url ? undefined : await startLlama(folder, seed);
const served = llama
  ? openai({
      model: "noise",
      baseURL: llama.url,
      apiKey: "none",
      contextWindow: 16_000,
      headers: { connection: "close" },
    })
  : openai({ model: values.model!, baseURL: values.url });
const caller = values.constrained ? constrained(served) : served;
const model = llama ? withSamples(caller) : caller;
const server = await startTemporal();
const target = { address: server.address, namespace: server.namespace, taskQueue: `live-${Date.now()}` };
const worker = await createWorker({
  ...target,
  agents: new URL("./agents.ts", import.meta.url),
  models: { default: model },
  tools,
  logLevel: "ERROR",
});
const running = worker.run();
const client = await connect({ ...target, timeout: "60s" });

async function exercise(agent: Agent, input: object) {
  const counts = new Map<string, number>();
  const count = (what: string, amount = 1) => counts.set(what, (counts.get(what) ?? 0) + amount);
  const faults: string[] = [];
  let started = 0;
  const lane = async () => {
    while (started < runs) {
      const r = random(seed * 100_000 + started++);
      const run = await client.start(agent, { input });
      await playAtRandom(run, r).catch((error: Error) => faults.push(`${run.id} hung: ${error.message}`));
      const trace: TraceEvent[] = [];
      for await (const event of run.events({ follow: false })) trace.push(event);
      faults.push(...faultsOf(agent, trace, payments.get(run.id) ?? 0).map((fault) => `${run.id} ${fault}`));
      count("payments", payments.get(run.id) ?? 0);
      for (const event of trace) {
        if (event.type === "ended") count(`ended in ${event.state}`);
        if (event.type === "error") count(`${event.error.kind} errors`);
        if (event.type === "model") count("model calls");
        if (event.type === "entered") count("states entered");
        if (event.type === "approval") count("approvals asked");
      }
    }
  };
  await Promise.all([lane(), lane(), lane(), lane()]);
  console.log(`${agent.contract.name}: ${runs} runs, ${faults.length} faults`);
  for (const [what, amount] of [...counts].sort()) console.log(`  ${what}: ${amount}`);
  for (const fault of faults) console.log(`  FAULT ${fault}`);
  if (faults.length > 0) process.exitCode = 1;
}

try {
  console.log(llama ? "Model: random weights on llama-server." : `Model: ${model.name}`);
  await exercise(refund, { orderId: "1042" });
  await exercise(trip, {});
} finally {
  await client.close();
  worker.shutdown();
  await running;
  await Promise.all([server.stop(), llama?.stop()]);
  rmSync(folder, { recursive: true });
}
