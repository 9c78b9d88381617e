// A backend that is compiled to CommonJS, as NestJS's are. package.ts builds and runs it against the installed package.
import { deepEqual, ok, rejects } from "node:assert/strict";
import { connect, RefusedError } from "stateline/client";
import { leave } from "./agent.js";

async function main() {
  const client = await connect({ taskQueue: process.argv[2], timeout: "2m" });
  const run = await client.start(leave, { input: { days: 3 } });
  const [approval] = (await run.settled()).approvals;
  ok(approval);
  await rejects(run.decide(approval.id, { verdict: "approve", by: { id: "u1" } }), RefusedError);
  await run.decide(approval.id, { verdict: "approve", by: { id: "u2", roles: ["manager"] } });
  const granted: number = (await run.result()).granted;
  deepEqual(granted, 3);

  // @ts-expect-error The input's type reaches a CommonJS caller.
  await rejects(client.start(leave, { input: { days: "three" } }), RefusedError);
  ok(!Object.keys(require.cache).some((path) => path.includes("core-bridge")), "The client loaded the native module.");
  await client.close();
  console.log(`Granted ${granted} days.`);
}

void main();
