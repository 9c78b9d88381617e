// One run from start to end, with Temporal, the worker and the client all started here.
import { randomUUID } from "node:crypto";
import { connect } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { createWorker } from "stateline/worker";
import { expense } from "./agent.js";
import * as setup from "./setup.js";

const text = process.argv[2] ?? "Train to the customer's office, $240";
console.log(`Model: ${setup.models.default.name}`);
console.log(`Claim: ${text}`);

const temporal = await startTemporal();
try {
  const target = { address: temporal.address, namespace: temporal.namespace, taskQueue: `demo-${randomUUID()}` };
  const worker = await createWorker({ ...setup, ...target, logLevel: "WARN" });
  const running = worker.run();
  const client = await connect({ ...target, timeout: "1m" });
  try {
    const run = await client.start(expense, { input: {} });
    await run.say(text);
    const { state, phase, replies, approvals, blocked } = await run.settled();
    if (blocked) throw new Error(`The run is blocked: ${blocked.message}`);
    if (phase === "waiting_input") throw new Error(`The claim is not complete. The agent asks: ${replies.at(-1)}`);
    for (const approval of approvals) {
      console.log(`Waiting in ${state}: ${approval.reason} Approving as a manager.`);
      await run.decide(approval.id, { verdict: "approve", by: { id: "demo", roles: ["manager"] } });
    }
    console.log("Result:", await run.result());
  } finally {
    await client.close();
    worker.shutdown();
    await running;
  }
} finally {
  await temporal.stop();
}
