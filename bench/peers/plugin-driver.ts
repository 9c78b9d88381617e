import { Client, Connection } from "@temporalio/client";
import type { Open } from "../contenders/types.js";
import { taskOf } from "../model/script.js";
import { totalOf } from "../rig/history.js";
import type { reader } from "./plugin-workflows.js";
import { createPlugin } from "./plugin.js";

export const openPlugin: Open = async (rig, settings) => {
  const { address, namespace, taskQueue, modelUrl } = settings;
  const connection = await Connection.connect({ address });
  rig.onClear(() => connection.close());
  const client = new Client({ connection, namespace, plugins: [createPlugin(modelUrl)] });
  return {
    worker: await rig.worker(new URL("./plugin-worker.ts", import.meta.url), settings),
    execute: (job) =>
      client.workflow.execute<typeof reader>("reader", {
        workflowId: job.id,
        taskQueue,
        args: [taskOf(job), job.turns + 1],
        workflowExecutionTimeout: "10m",
      }),
    stored: async (id) => totalOf(await rig.history(id)),
  };
};
