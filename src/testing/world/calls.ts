// Model calls, tool calls and notifications as jobs. The waits between attempts are those of a worker.
import type { NotifyHandler } from "../../activities/index.js";
import { asModelError, runModel, type ModelAttempt } from "../../activities/run-model.js";
import { runTool, type ServedTool, type ToolContext } from "../../activities/run-tool.js";
import type { ModelCommand, ModelOutcome, ToolCommand, ToolOutcome } from "../../machine/events.js";
import { idempotencyKeyOf } from "../../machine/keys.js";
import { assemble, assembleConfirmation } from "../../machine/prompt.js";
import { MODEL_RETRY, NOTIFY_RETRY, TOOL_RETRY, waitAfter } from "../../machine/retries.js";
import type { RunState } from "../../machine/snapshot.js";
import { messageOf } from "../../machine/text.js";
import { contextOf } from "../../machine/transcript.js";
import type { Notification } from "../../machine/types/status.js";
import type { Model } from "../../models/model.js";
import { isScriptFault } from "../scripted-model.js";
import type { Clock } from "./clock.js";
import type { Job } from "./jobs.js";
import { overWire } from "./wire.js";

const MODEL_TIMEOUT = { ms: 3_600_000, message: "it timed out." };
const NOTIFY_TIMEOUT = { ms: 60_000, message: "it timed out." };

type Work<T> = Omit<Job<T>, "done">;

export interface ToolAttempt {
  call: string;
  tool: ServedTool;
  args: unknown;
  context: ToolContext;
}

/** Stands between a run and its tools, to delay an attempt or make it fail. */
export type AroundTool = (attempt: ToolAttempt, perform: () => Promise<ToolOutcome>) => Promise<ToolOutcome>;

export interface Setting {
  clock: Clock;
  hasStore: boolean;
  memo: Record<string, string>;
  aroundTool?: AroundTool;
  /** Ends the test. */
  fail(error: Error): void;
}

export function modelJob(
  model: Model,
  { confirm, maxWaitMs, made = 0 }: ModelCommand,
  { snapshot, transcript }: RunState,
  { clock, hasStore, fail }: Setting,
): Work<ModelOutcome> {
  const asker = { id: snapshot.self.id, agent: snapshot.self.agent, state: snapshot.state };
  const make: ModelAttempt["assemble"] = (reader) =>
    overWire(
      confirm ? assembleConfirmation(confirm, asker) : assemble(contextOf(transcript, snapshot.data), asker, reader),
    );
  return {
    timeout: MODEL_TIMEOUT,
    async attempt(attempt, signal) {
      const startedAt = clock.now;
      const call = { attempt: made + attempt, maxWaitMs, signal, hasStore, onText: () => undefined, assemble: make };
      const outcome = await runModel(watched(model, fail), call);
      return "ms" in outcome ? { ...outcome, ms: clock.now - startedAt } : outcome;
    },
    failed(error, attempt) {
      const { message, retryAfterMs } = asModelError(error);
      if (attempt >= MODEL_RETRY.maximumAttempts) return { outcome: { failed: message } };
      return { waitMs: waitAfter(made + attempt, MODEL_RETRY, retryAfterMs) };
    },
    aborted: () => ({ aborted: true }),
  };
}

/** Hears a script's fault before a fallback can cover it. */
function watched(model: Model, fail: Setting["fail"]): Model {
  const { name, price, contextWindow, attempts } = model;
  return {
    ...{ name, price, contextWindow, attempts },
    fallbacks: model.fallbacks?.map((fallback) => watched(fallback, fail)),
    async generate(request, context) {
      try {
        return await model.generate(request, context);
      } catch (error) {
        if (isScriptFault(error)) fail(error);
        throw error;
      }
    },
  };
}

export function toolJob(
  tool: ServedTool,
  { id: call, args, attempts, timeoutMs, key }: ToolCommand,
  { snapshot: { self, state } }: RunState,
  { hasStore, memo, aroundTool = (_attempt, perform) => perform() }: Setting,
): Work<ToolOutcome> {
  const idempotencyKey = idempotencyKeyOf(self, { id: call, key });
  return {
    timeout: { ms: timeoutMs, message: `${tool.name} timed out after ${timeoutMs} ms.` },
    attempt(attempt, signal) {
      const run = { id: self.id, rootId: self.rootId, state, memo: { ...memo } };
      const context = { idempotencyKey, attempt, signal, run };
      const perform = (): Promise<ToolOutcome> => runTool(tool, overWire(args), context, { timeoutMs, hasStore });
      return aroundTool({ call, tool, args, context }, perform);
    },
    failed: (error, attempt) =>
      attempt >= attempts
        ? { outcome: { attempts: attempt, unknown: messageOf(error) } }
        : { waitMs: waitAfter(attempt, TOOL_RETRY) },
    aborted: (attempt) => ({ attempts: attempt, aborted: true }),
  };
}

export function notifyJob(handler: NotifyHandler, notification: Notification): Work<unknown> {
  return {
    timeout: NOTIFY_TIMEOUT,
    attempt: (_attempt, signal) => Promise.resolve(handler(overWire(notification), { signal })),
    failed: (_error, attempt) =>
      attempt >= NOTIFY_RETRY.maximumAttempts ? { outcome: null } : { waitMs: waitAfter(attempt, NOTIFY_RETRY) },
    aborted: () => null,
  };
}
