import { ApplicationFailure, Context } from "@temporalio/activity";
import type { ToolOutcome } from "../machine/events.js";
import { messageOf } from "../machine/text.js";
import { isAborted, withHeartbeat } from "./heartbeat.js";
import type { ToolTask } from "./protocol.js";
import { runTool, type ServedTool } from "./run-tool.js";

export type FindTool = (agent: string, tool: string) => ServedTool | undefined;

/** Node's timers overflow past this. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export function toolActivity(find: FindTool, hasStore: boolean): (task: ToolTask) => Promise<ToolOutcome> {
  return async ({ tool: name, args, attempts, key, state, rootId, memo = {} }) => {
    const activity = Context.current();
    const { attempt, workflowType = "", workflowExecution, startToCloseTimeoutMs } = activity.info;
    const id = workflowExecution!.workflowId;
    // A little ahead of Temporal's own time-out, so that the cause reaches the run.
    const timeoutMs = Math.min(MAX_TIMER_MS, startToCloseTimeoutMs - Math.min(250, startToCloseTimeoutMs / 10));
    const stop = new AbortController();
    const timer = setTimeout(
      () => stop.abort(new Error(`${name} timed out after ${startToCloseTimeoutMs} ms.`)),
      timeoutMs,
    );
    activity.cancellationSignal.addEventListener("abort", () => stop.abort(activity.cancellationSignal.reason));

    try {
      const tool = find(workflowType, name);
      if (!tool) throw new Error(`This worker has no code for the tool ${name} of the agent ${workflowType}.`);
      const context = {
        idempotencyKey: key,
        attempt,
        signal: stop.signal,
        run: { id, rootId: rootId ?? id, state, memo },
      };
      // An MCP call's own time-out names the server, so it must come first.
      const limits = { timeoutMs: Math.floor(timeoutMs - Math.min(250, timeoutMs / 10)), hasStore };
      return await withHeartbeat(() => runTool(tool, args, context, limits));
    } catch (error) {
      if (isAborted(activity)) return { attempts: attempt, aborted: true };
      if (attempt >= attempts) return { attempts: attempt, unknown: messageOf(error) };
      // The message alone: an error's cause and fields often hold the request, with its credentials.
      throw ApplicationFailure.retryable(messageOf(error), "ToolFailure");
    } finally {
      clearTimeout(timer);
    }
  };
}
