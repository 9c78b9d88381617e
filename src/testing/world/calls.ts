// Model calls and tool calls as jobs. The waits between attempts are those of a worker.
import type { FileStore } from "../../interfaces/file-store.js";
import { mapModels, withGenerate, type Model, type Models } from "../../interfaces/model.js";
import type { ModelCommand, ModelOutcome, ToolCommand, ToolOutcome } from "../../machine/format/events.js";
import { idempotencyKeyOf } from "../../machine/format/keys.js";
import type { RunState } from "../../machine/format/snapshot.js";
import { contextOf } from "../../machine/format/transcript.js";
import { NO_USAGE } from "../../machine/format/usage.js";
import type { ModelAttempt } from "../../runtime/ask-model.js";
import { afterToolFailure, MODEL_RETRY, MODEL_TIMEOUT_MS, waitAfterModelFailure } from "../../runtime/attempts.js";
import { CallReport, withUsage } from "../../runtime/call-report.js";
import type { ModelFiles } from "../../runtime/model-files.js";
import { modelFor } from "../../runtime/pick-model.js";
import { abortedWith, runModel } from "../../runtime/run-model.js";
import { runTool, type ServedTool, type ToolContext } from "../../runtime/run-tool.js";
import { messageOf } from "../../util/text.js";
import { isScriptFault } from "../scripted-model.js";
import type { Clock } from "./clock.js";
import type { Job } from "./jobs.js";
import { overWire } from "./wire.js";

const MODEL_TIMEOUT = { ms: MODEL_TIMEOUT_MS, message: "it timed out." };

type Work<T> = Omit<Job<T>, "done">;

export interface ToolAttempt {
  call: string;
  tool: ServedTool;
  args: unknown;
  context: ToolContext;
  /** Aborts when nobody awaits the attempt any longer. */
  abandon: AbortSignal;
}

/** What a run and one of its tool calls know of each other while it runs. */
export interface LiveCall {
  report: CallReport;
  unwanted: AbortController;
}

/** Stands between a run and its tools, to delay an attempt or make it fail. */
export type AroundTool = (attempt: ToolAttempt, perform: () => Promise<ToolOutcome>) => Promise<ToolOutcome>;

export interface Setting {
  clock: Clock;
  store: FileStore | undefined;
  files: ModelFiles;
  memo: Record<string, string>;
  models: Models;
  aroundTool?: AroundTool;
  /** By the ids of the calls. */
  live: Map<string, LiveCall>;
  changed(): void;
  /** Ends the test. */
  fail(error: Error): void;
}

/** All that a model call is made from. */
export type Question = Omit<ModelCommand, "type" | "id" | "confirm"> & Pick<ModelAttempt, "caller" | "subject">;

/** `state` is the run as the decision that gave the command left it. */
export function questionOf({ confirm, ...command }: ModelCommand, { snapshot, transcript }: RunState): Question {
  const caller = { id: snapshot.self.id, agent: snapshot.self.agent, state: snapshot.state };
  return { ...command, caller, subject: confirm ?? contextOf(transcript, snapshot.data) };
}

export function modelJob(
  { model: key, caller, subject, maxWaitMs, priced, made = 0 }: Question,
  { clock, store, files, memo, fail, models: given }: Omit<Setting, "live" | "changed">,
): Work<ModelOutcome> {
  const models = mapModels(given, (model) => watched(model, fail));
  let [written, bill, startedAt] = ["", { usage: NO_USAGE }, clock.now];
  const onText = (text: string): void => void (written = text);
  return {
    timeout: MODEL_TIMEOUT,
    async attempt(attempt, signal) {
      [bill, startedAt] = [{ usage: NO_USAGE }, clock.now];
      const model = await modelFor(models, key, memo, signal, priced);
      if ("blocked" in model) return model;
      const call = {
        attempt: made + attempt,
        maxWaitMs,
        signal,
        hasStore: store !== undefined,
        onText,
        caller,
        subject,
        models,
        memo,
        files,
        bill,
      };
      const outcome = await runModel(model, call);
      return "ms" in outcome ? { ...outcome, ms: clock.now - startedAt } : outcome;
    },
    failed: (error, attempt) =>
      attempt >= MODEL_RETRY.maximumAttempts
        ? { outcome: { failed: messageOf(error) } }
        : { waitMs: waitAfterModelFailure(error, made + attempt) },
    aborted: (attempt) => abortedWith(written, bill, made + attempt, clock.now - startedAt),
  };
}

/** Ends the test when a scripted model meets an unexpected request, before a fallback can hide it. */
function watched(model: Model, fail: Setting["fail"]): Model {
  const generate: Model["generate"] = async (request, context) => {
    try {
      return await model.generate(request, context);
    } catch (error) {
      if (isScriptFault(error)) fail(error);
      throw error;
    }
  };
  return { ...withGenerate(model, generate), fallbacks: model.fallbacks?.map((fallback) => watched(fallback, fail)) };
}

export function toolJob(
  tool: ServedTool,
  command: ToolCommand,
  { snapshot: { self, state } }: RunState,
  { store, memo, live, changed, aroundTool = (_attempt, perform) => perform() }: Setting,
): Work<ToolOutcome> {
  const { id: call, args, timeoutMs } = command;
  const idempotencyKey = idempotencyKeyOf(self, command);
  const own = { report: new CallReport(), unwanted: new AbortController() };
  const paidFor = (outcome: ToolOutcome): ToolOutcome => withUsage(outcome, own.report.carried);
  live.set(call, own);
  return {
    timeout: { ms: timeoutMs, message: `${tool.name} timed out after ${timeoutMs} ms.` },
    attempt(attempt, abandon) {
      own.report = new CallReport(own.report.carried, changed);
      const signal = tool.contract.cancellable ? AbortSignal.any([abandon, own.unwanted.signal]) : abandon;
      const run = { id: self.id, rootId: self.rootId, state, memo: { ...memo } };
      const context = { ...own.report.methods, idempotencyKey, attempt, signal, run };
      const perform = (): Promise<ToolOutcome> => runTool(tool, overWire(args), context, { timeoutMs, store, abandon });
      return aroundTool({ call, tool, args, context, abandon }, perform).then(paidFor);
    },
    failed(error, attempt) {
      const next = afterToolFailure(error, attempt, command);
      return "outcome" in next ? { outcome: paidFor(next.outcome) } : next;
    },
    aborted: (attempt) => paidFor({ attempts: attempt, aborted: true }),
  };
}
