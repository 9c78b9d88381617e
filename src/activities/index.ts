import { Context } from "@temporalio/activity";
import type { Models } from "../interfaces/model.js";
import type { ModelOutcome, ToolOutcome } from "../machine/format/events.js";
import type { OnAttempt } from "../machine/format/observation.js";
import { valueLimit } from "../machine/format/size.js";
import { ACTIVITIES } from "../machine/format/wire.js";
import { digest } from "../util/json.js";
import { ContextCache } from "./context-cache.js";
import { decideOn } from "./decide.js";
import { KeptOutcomes } from "./kept.js";
import { newMark, type Mirror } from "./mirror.js";
import { modelActivity } from "./model.js";
import { outboxActivity, type Handlers } from "./outbox.js";
import type {
  Activities,
  Environment,
  JournalRecord,
  JournalRequest,
  Keepable,
  ModelTask,
  Sender,
  ToolTask,
} from "./protocol.js";
import { cancelSelf, findClosed, signalTimes, unstick } from "./temporal.js";
import { endOfWorkflow, hasBegun, mapTask } from "./their-code.js";
import { toolActivity } from "./tool.js";
import type { WorkerServices } from "./services.js";

interface ActivityOptions extends WorkerServices {
  models: Models;
  handlers: Handlers;
  onAttempt?: OnAttempt;
  /** Set where the worker decides in its activities. */
  mirror?: Mirror;
  environment(agent: string, hasStrayed: boolean): Environment;
}

export function createActivities({
  models,
  handlers,
  onAttempt,
  mirror,
  environment,
  ...services
}: ActivityOptions): Activities {
  const kept = new KeptOutcomes();
  const callModel = modelActivity(models, new ContextCache(kept, mirror), services);
  const callTool = toolActivity(services);
  const deliver = outboxActivity(handlers, services.stopping, onAttempt);

  async function finish<Outcome extends ModelOutcome | ToolOutcome>(
    type: "model" | "tool",
    { at, memo }: ModelTask | ToolTask,
    outcome: Outcome,
  ): Promise<Keepable<Outcome>> {
    if (!at) return kept.keep(outcome);
    return { ...outcome, decided: mirror && (await decideOn({ type, at, memo, outcome }, mirror, services)) };
  }

  return {
    [ACTIVITIES.journal]: (request) =>
      Promise.resolve(
        journal(request, environment(Context.current().info.workflowType ?? "", request.strayed === true)),
      ),
    [ACTIVITIES.model]: async (task) => finish("model", task, await callModel(task)),
    [ACTIVITIES.tool]: async (task) => finish("tool", task, await callTool(task)),
    [ACTIVITIES.outbox]: deliver,
    [ACTIVITIES.notify]: (it) =>
      deliver({
        handler: "notify",
        items: [it],
        sender: { ...senderOf({ rootId: it.rootId }), run: it.approval!.run },
      }),
    [ACTIVITIES.audit]: (task) => deliver({ handler: "audit", items: task.events, sender: senderOf(task) }),
    [ACTIVITIES.signalTimes]: signalTimes,
    [ACTIVITIES.findClosed]: findClosed,
    [ACTIVITIES.mapArguments]: (task) => Promise.resolve(mapTask(services, task)),
    [ACTIVITIES.hasBegun]: hasBegun,
    [ACTIVITIES.endOfWorkflow]: (id) => endOfWorkflow(services, id),
    [ACTIVITIES.cancelSelf]: cancelSelf,
    [ACTIVITIES.unstick]: unstick,
    [ACTIVITIES.queues]: () => {
      const { calls, modelQueues, heartbeatMs } = environment("", false);
      return Promise.resolve({ calls, modelQueues, heartbeatMs });
    },
  };
}

/** It may run twice for one decision, so it has no effects. */
function journal({ entry, cause, taken, size, known }: JournalRequest, environment: Environment): JournalRecord {
  if (entry === undefined) return { undecided: true };
  const limit = valueLimit(Boolean(environment.store));
  return {
    ...(size > limit
      ? { tooLarge: { size, limit } }
      : { entry, cause, taken, ...(environment.decides && { mark: newMark() }) }),
    ...(known !== digest(environment) && { environment }),
  };
}

/** A task of formats 1 and 2 is always from the run or the courier that has scheduled it. */
function senderOf(task: Partial<Sender>): Sender {
  const { workflowExecution, workflowType: agent = "" } = Context.current().info;
  const { key = "", rootId = "", memo = {} } = task;
  return { run: workflowExecution!.workflowId, agent, key, rootId, memo, plainIdsUpTo: Infinity };
}
