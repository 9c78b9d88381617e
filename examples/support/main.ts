// `npm run support [-- --local [MODEL]]`: Temporal, a worker and the web server. In production these are three processes.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { connect, folderStore, localBus } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { createWorker } from "stateline/worker";
import { describeModel, modelFrom } from "../shared/model.js";
import { createApp } from "./app.js";
import { openShops } from "./database.js";
import { scriptedModel } from "./scripted-model.js";
import { claimTools } from "./tools.js";

const model = modelFrom(process.argv.slice(2), scriptedModel);
console.log(describeModel(model));

const folder = await mkdtemp(join(tmpdir(), "stateline-support-"));
const shops = openShops(join(folder, "shops.db"));
const temporal = await startTemporal();
// The store takes the photos, and the bus the text of a reply while it is written.
const shared = {
  address: temporal.address,
  namespace: temporal.namespace,
  taskQueue: "support-example",
  store: folderStore(join(folder, "files")),
  bus: localBus(),
};
const worker = await createWorker({
  ...shared,
  agents: new URL("./agent.ts", import.meta.url),
  models: { default: model },
  tools: [claimTools(shops)],
  logLevel: "ERROR",
});
const client = await connect(shared);
const { fetch } = await createApp({ client, shops, isScripted: model === scriptedModel });
const server = serve({ fetch, hostname: "127.0.0.1", port: Number(process.env.PORT ?? 3000) }, ({ port }) =>
  console.log(
    `Customers: http://127.0.0.1:${port}\nStaff:     http://127.0.0.1:${port}/staff\nCtrl-C stops it, and forgets everything.`,
  ),
);

try {
  await worker.run();
} finally {
  server.close();
  await client.close();
  await temporal.stop();
  await rm(folder, { recursive: true, force: true });
}
// Open pages keep their connections, and so would keep the process.
process.exit();
