import { fileURLToPath } from "node:url";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { probes } from "../../rig/probes.js";
import { serve } from "../../rig/serve.js";
import type { Settings, WorkerApi } from "../types.js";
import { createActivities } from "./activities.js";

serve<Settings, WorkerApi>(async ({ address, namespace, taskQueue, modelUrl, maxCachedWorkflows }) => {
  Runtime.install({ logger: new DefaultLogger("ERROR"), telemetryOptions: { logging: { filter: "ERROR" } } });
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    namespace,
    taskQueue,
    workflowsPath: fileURLToPath(new URL("./workflows.ts", import.meta.url)),
    activities: createActivities(modelUrl),
    maxCachedWorkflows,
  });
  return { ...probes, listen: () => void worker.run() };
});
