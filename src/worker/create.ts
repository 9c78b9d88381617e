import { Worker as TemporalWorker, type WorkflowBundle, type WorkflowBundleOption } from "@temporalio/worker";
import type { Models } from "../interfaces/model.js";
import type { Agent } from "../machine/definition/types/contract.js";
import { Attachment } from "./attachment.js";
import { bundle } from "./bundle.js";
import { withEncodedFailures } from "./converter.js";
import { hostWorker, type HostOptions } from "./host.js";
import type { Worker } from "./lifecycle.js";
import { Resources } from "./resources.js";
import { checkedAgents, setupOf, type AgentOptions } from "./setup.js";
import { freshBundle } from "./stamp.js";

export interface WorkerOptions extends AgentOptions, HostOptions {
  /** By the keys that states name; "default" for those that name none. */
  models: Models;
  /** A module of a team's own Temporal workflows, to share this worker. */
  workflows?: URL;
  /** What `bundleAgents` made of the same modules. It saves bundling them at each start. A stale one is refused. */
  bundle?: WorkflowBundleOption;
}

const MAX_STICKY_MS = 2000;

/**
 * Rejects if `check` finds an error, or if a model, OpenAI's key or an implementation is missing.
 *
 * @example
 * ```ts
 * import { createWorker, openai } from "stateline/worker";
 *
 * const worker = await createWorker({
 *   agents: new URL("./agent.ts", import.meta.url),
 *   models: { default: openai({ model: "gpt-5-mini" }) },
 * });
 * await worker.run();
 * ```
 */
export async function createWorker(options: WorkerOptions): Promise<Worker> {
  const { temporal = {} } = options;
  const setup = await setupOf(options);
  const workflowBundle = await (options.bundle
    ? freshBundle(options.bundle, options)
    : bundleFor(options, setup.agents));
  const resources = new Resources(setup.tools);
  const isApart = Object.keys(temporal.activities ?? {}).length > 0;
  const plugin = new Attachment(setup, resources, { isApart, calls: temporal });
  plugin.code = workflowBundle.code;

  return hostWorker(options, resources, async (settings) => {
    const worker = await TemporalWorker.create(
      plugin.addTo({
        stickyQueueScheduleToStartTimeout: Math.max(1000, Math.min(MAX_STICKY_MS, setup.heartbeatMs / 2)),
        ...settings,
        workflowBundle,
        plugins: [...(temporal.plugins ?? []), plugin],
      }),
    );
    return [worker, ...(await plugin.open(worker))];
  });
}

type BundleOptions = Pick<WorkerOptions, "agents" | "workflows" | "temporal">;

/** Checks and bundles agents ahead of time, for `createWorker`'s `bundle`. */
export async function bundleAgents(options: BundleOptions): Promise<WorkflowBundle> {
  return bundleFor(options, await checkedAgents(options.agents));
}

export function bundleFor(options: BundleOptions, agents: Agent[]): Promise<WorkflowBundle> {
  const { bundlerOptions, interceptors } = options.temporal ?? {};
  const dataConverter = withEncodedFailures(options.temporal?.dataConverter);
  return bundle(options, agents, {
    ...bundlerOptions,
    payloadConverterPath: dataConverter?.payloadConverterPath,
    failureConverterPath: dataConverter?.failureConverterPath,
    workflowInterceptorModules: interceptors?.workflowModules,
  });
}
