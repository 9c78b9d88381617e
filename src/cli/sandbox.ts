import type { WorkflowBundle } from "@temporalio/worker";
import { codedError } from "../util/errors.js";
import type { WorkerOptions } from "../worker.js";
import { messageOf } from "./output.js";
import { quietRuntime } from "./runtime.js";

/** Bundles agents and loads them in Temporal's sandbox, so that whatever would stop a worker stops the command. */
export async function bundleAndLoad(
  options: Pick<WorkerOptions, "agents" | "workflows" | "temporal">,
): Promise<WorkflowBundle> {
  const [{ bundleAgents }, { Worker }] = await Promise.all([import("../worker.js"), import("@temporalio/worker")]);
  const workflowBundle = await bundleAgents(options);
  await quietRuntime();
  try {
    // With no history to replay, this only loads the bundle. It needs no server.
    for await (const none of Worker.runReplayHistories({ workflowBundle }, [])) void none;
  } catch (cause) {
    const remedy = "It has no `process`, `Buffer` or I/O. Move that code to the worker's module, or into a tool.";
    throw codedError(
      "bundle-failed",
      `The agents do not load in Temporal's workflow sandbox: ${messageOf(cause)}. ${remedy}`,
      { cause },
    );
  }
  return workflowBundle;
}
