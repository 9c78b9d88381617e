import { fileURLToPath } from "node:url";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import type { Settings, WorkerApi } from "../contenders/types.js";
import { pageOf } from "../model/script.js";
import type { ReadArgs } from "../model/tool.js";
import { probes } from "../rig/probes.js";
import { serve } from "../rig/serve.js";
import { createPlugin } from "./plugin.js";

serve<Settings, WorkerApi>(async ({ address, namespace, taskQueue, modelUrl }) => {
  Runtime.install({ logger: new DefaultLogger("ERROR"), telemetryOptions: { logging: { filter: "ERROR" } } });
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address }),
    namespace,
    taskQueue,
    workflowsPath: fileURLToPath(new URL("./plugin-workflows.ts", import.meta.url)),
    activities: { read: async ({ book, page }: ReadArgs) => pageOf(book, page) },
    // As in Temporal's samples. Otherwise the bundle holds two copies of the Agents SDK, and does not load.
    bundlerOptions: {
      webpackConfigHook: (config) => ({
        ...config,
        resolve: { ...config.resolve, conditionNames: ["require", "browser", "default"] },
      }),
    },
    plugins: [createPlugin(modelUrl)],
  });
  return { ...probes, listen: () => void worker.run() };
});
