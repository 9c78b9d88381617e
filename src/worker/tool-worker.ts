import { toolActivity } from "../activities/tool.js";
import type { Agent, Contract } from "../machine/types/contract.js";
import { ACTIVITIES } from "../machine/wire.js";
import { hostWorker, type HostOptions, type Worker } from "./host.js";
import { partsFrom, type Handlers } from "./implement.js";

export interface ToolWorkerOptions<C extends Contract> extends HostOptions {
  /** The one that the agent's worker names for these tools, as `{ taskQueue }` in `implement`. */
  taskQueue: string;
  /** The agent whose tools these are, or several that share the tools. */
  agent: Agent<C> | readonly Agent<C>[];
  handlers: NoInfer<Partial<Handlers<C>>>;
}

/** A worker that serves some tools and nothing else, so that their code and secrets live apart. */
export async function createToolWorker<C extends Contract>(options: ToolWorkerOptions<C>): Promise<Worker> {
  if (!options.taskQueue) throw new TypeError("A tool worker needs a `taskQueue` of its own.");
  const tools = [options.agent].flat().map((agent) => partsFrom(agent, options.handlers));
  return hostWorker(options, tools, ({ findTool, hasStore }) =>
    Promise.resolve({ activities: { [ACTIVITIES.tool]: toolActivity(findTool, hasStore) } }),
  );
}
