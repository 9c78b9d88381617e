// `npx tsx examples/backend/main.ts`: Temporal, a worker and the service. In production these are three processes.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { connect } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { createWorker } from "stateline/worker";
import { scriptedModel } from "../refund/scripted-model.js";
import { refundTools } from "../refund/tools.js";
import { describeModel, realModelOr } from "../shared/model.js";
import { createApp } from "./app.js";
import { sampleTokens } from "./auth.js";

const model = realModelOr(scriptedModel);
console.log(describeModel(model));

const folder = await mkdtemp(join(tmpdir(), "stateline-backend-"));
const temporal = await startTemporal();
const target = { address: temporal.address, namespace: temporal.namespace, taskQueue: "backend-example" };
const worker = await createWorker({
  ...target,
  agents: new URL("../refund/agent.ts", import.meta.url),
  models: { default: model },
  tools: [refundTools(join(folder, "shop.db"))],
  logLevel: "ERROR",
});
const client = await connect(target);
const { fetch } = createApp(client, sampleTokens);
const server = serve({ fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) }, ({ port }) =>
  console.log(`Listening on http://127.0.0.1:${port}. Ctrl+C stops it.`),
);

try {
  await worker.run();
} finally {
  server.close();
  await client.close();
  await temporal.stop();
  await rm(folder, { recursive: true, force: true });
}
