// One attempt at a tool call. It knows nothing of Temporal.
import { isToolError } from "../interfaces/tool-error.js";
import { parse, parseResult } from "../machine/definition/schema.js";
import type { Tool } from "../machine/definition/types/contract.js";
import type { ToolOutcome } from "../machine/format/events.js";
import { tooLarge } from "../machine/format/size.js";
import { callMcpTool, isMcpTool, type McpTool } from "../mcp/server.js";
import { untilAborted } from "../util/abort.js";
import { messageOf } from "../util/text.js";

export interface ToolContext {
  /** The same for every attempt of one call, and different for every other call. */
  idempotencyKey: string;
  attempt: number;
  /** Aborted at the tool's `timeout`, and when the run no longer wants the result of a `read` tool. */
  signal: AbortSignal;
  /** `memo` comes from `client.start`, passes to children, and is never shown to the model. */
  run: { id: string; rootId: string; state: string; memo: Readonly<Record<string, string>> };
}

export interface ServedTool {
  name: string;
  contract: Tool;
  handler: ((args: unknown, context: ToolContext) => unknown) | McpTool;
}

/** Throws where another attempt might do better. */
export async function runTool(
  { name, contract, handler }: ServedTool,
  given: unknown,
  context: ToolContext,
  limits: { timeoutMs: number; hasStore: boolean },
): Promise<ToolOutcome> {
  const { attempt: attempts, signal } = context;
  // A worker of another version may have decided the call.
  const fitted = parse(contract.input, given, "args");
  if (fitted.problem !== undefined)
    throw new Error(`The arguments do not fit ${name} as this worker has it: ${fitted.problem}.`);
  const args = fitted.value;

  let result: unknown;
  try {
    const call = async (): Promise<unknown> =>
      isMcpTool(handler)
        ? callMcpTool(handler, args, { signal, timeoutMs: limits.timeoutMs, output: contract.output })
        : await handler(args, context);
    result = await untilAborted(call(), signal);
  } catch (error) {
    if (!isToolError(error)) throw error;
    return { attempts, error: messageOf(error), ...(error.code !== undefined && { code: String(error.code) }) };
  }

  const parsed = parseResult(contract.output, result, "result");
  if (parsed.problem !== undefined) throw new Error(`${name} returned an invalid result: ${parsed.problem}.`);
  const oversize = tooLarge(`The result of ${name}`, parsed.value, limits.hasStore);
  return oversize ? { attempts, unknown: oversize } : { attempts, result: parsed.value };
}
