import { ApplicationFailure, Context } from "@temporalio/activity";
import { own } from "../machine/definition.js";
import type { ModelOutcome } from "../machine/events.js";
import { assemble, assembleConfirmation } from "../machine/prompt.js";
import { MODEL_RETRY, waitAfter, withJitter } from "../machine/retries.js";
import { head, listOf, quote, wellFormed } from "../machine/text.js";
import type { DraftBeat } from "../machine/wire.js";
import type { Model } from "../models/model.js";
import type { ContextCache } from "./context-cache.js";
import { isAborted, withHeartbeat } from "./heartbeat.js";
import type { ModelTask } from "./protocol.js";
import { asModelError, runModel, type ModelAttempt } from "./run-model.js";
import type { Workplace } from "./workplace.js";

/** Keeps a heartbeat under the size at which a store would take it, in any script. */
const MAX_DRAFT = 60_000;

export function modelActivity(
  models: Record<string, Model>,
  contexts: ContextCache,
  { hasStore, unstored, stopping }: Workplace,
): (task: ModelTask) => Promise<ModelOutcome> {
  return async ({ model: key, state, confirm, context, seq, maxWaitMs, made = 0 }) => {
    const activity = Context.current();
    const { attempt, workflowType = "", workflowExecution } = activity.info;
    const model = own(models, key);
    if (!model) {
      return {
        blocked: `This worker has no model ${quote(key)}; it has: ${listOf(Object.keys(models))}. Add it, then retry the run.`,
      };
    }

    const asker = { id: workflowExecution!.workflowId, agent: workflowType, state };
    let draft: DraftBeat | undefined;
    const onText = (text: string): void => {
      if (seq === undefined || head(text, MAX_DRAFT) === (draft?.text ?? "")) return;
      draft = { state, seq, attempt, text: head(text, MAX_DRAFT) };
      activity.heartbeat(draft);
    };
    const call = async (): Promise<ModelOutcome> => {
      const known = context && (await contexts.get(context));
      const make: ModelAttempt["assemble"] = (reader) =>
        known ? assemble(known, asker, reader) : assembleConfirmation(confirm!, asker);
      const signal = activity.cancellationSignal;
      return runModel(model, {
        attempt: made + attempt,
        maxWaitMs,
        hasStore,
        signal,
        stopping,
        onText,
        assemble: make,
      });
    };

    try {
      const outcome = await withHeartbeat(call, () => draft);
      return hasStore ? unstored.hold(outcome) : outcome;
    } catch (error) {
      if (isAborted(activity)) return { aborted: true };
      const { message, retryAfterMs } = asModelError(error);
      const nextRetryDelay = withJitter(waitAfter(made + attempt, MODEL_RETRY, retryAfterMs), Math.random());
      throw ApplicationFailure.create({ message: wellFormed(message), type: "ModelFailure", nextRetryDelay });
    }
  };
}
