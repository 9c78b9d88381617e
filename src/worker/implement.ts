// Ties tools' code to their contracts.
import type { z } from "zod";
import { definitionOf } from "../machine/definition/definition.js";
import type { Agent, Contract, Tool } from "../machine/definition/types/contract.js";
import { isMcpTool, type McpTool } from "../mcp/server.js";
import type { ServedTool, ToolContext } from "../runtime/run-tool.js";
import { argumentError, codedError } from "../util/errors.js";
import { own } from "../util/json.js";
import { listOf, quote } from "../util/text.js";

const PARTS: unique symbol = Symbol.for("stateline.implementation");

type Handler<T> =
  T extends Tool<infer I, infer O>
    ? (args: z.output<I>, context: ToolContext) => z.input<O> | Promise<z.input<O>>
    : never;

/** A tool that the workers of another task queue serve: see `createToolWorker`. */
export interface RemoteTool {
  readonly taskQueue: string;
}

export type Handlers<C extends Contract> = { [T in keyof C["tools"]]: Handler<C["tools"][T]> | McpTool | RemoteTool };

export interface Implementation {
  readonly [PARTS]: unknown;
}

export interface Parts {
  agent: string;
  served: ServedTool[];
  /** Task queues by tool. */
  queues: Record<string, string>;
}

/**
 * One for each agent that has tools, children included.
 *
 * @example
 * ```ts
 * import type { Agent, Contract, Tool } from "stateline";
 * import { implement } from "stateline/worker";
 * declare const clock: Agent<Contract & { tools: { now: Tool } }>;
 *
 * export const tools = [implement(clock, { now: () => new Date().toISOString() })];
 * ```
 */
export function implement<C extends Contract>(agent: Agent<C>, handlers: NoInfer<Handlers<C>>): Implementation {
  return { [PARTS]: partsFrom(agent, handlers) };
}

export function partsFrom(agent: Agent, handlers: object): Parts {
  const { name: agentName, tools = {} } = definitionOf(agent).contract;
  const parts: Parts = { agent: agentName, served: [], queues: {} };
  for (const [name, handler] of Object.entries(handlers) as [string, unknown][]) {
    const contract = own(tools, name);
    const { taskQueue } = (handler ?? {}) as Partial<RemoteTool>;
    if (!contract)
      throw codedError(
        "invalid-argument",
        `The agent ${agentName} has no tool ${quote(name)}. It has: ${listOf(Object.keys(tools))}.`,
      );
    if (typeof handler === "function")
      parts.served.push({ name, contract, handler: handler.bind(handlers) as ServedTool["handler"] });
    else if (isMcpTool(handler)) parts.served.push({ name, contract, handler });
    else if (typeof taskQueue === "string" && taskQueue !== "") parts.queues[name] = taskQueue;
    else throw argumentError(`The tool ${name} of ${agentName} needs a function, an MCP tool or { taskQueue }.`);
  }
  return parts;
}

export function partsOf(implementation: Implementation): Parts {
  if (typeof implementation === "object" && implementation?.[PARTS]) return implementation[PARTS] as Parts;
  throw argumentError("`tools` is a list of what `implement(agent, handlers)` returns.");
}
