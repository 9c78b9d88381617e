// Runs model and tool calls as activities, and posts their outcomes.
import {
  CancellationScope,
  isCancellation,
  scheduleActivity,
  TimeoutFailure,
  workflowInfo,
  type ActivityOptions,
} from "@temporalio/workflow";
import type { Environment, Keepable, ModelTask, ToolTask } from "../activities/protocol.js";
import { own } from "../machine/definition.js";
import type { Happening, ModelCommand, ModelOutcome, ToolCommand, ToolOutcome } from "../machine/events.js";
import { idempotencyKeyOf, MODEL_RETRY, TOOL_RETRY } from "../machine/retries.js";
import type { RunState } from "../machine/snapshot.js";
import { plain } from "../machine/summaries.js";
import { messageOf } from "../machine/text.js";
import { ACTIVITIES, MEMO } from "../machine/wire.js";
import { ContextFeed } from "./context-feed.js";
import { userMemo } from "./origin.js";

export class Calls {
  readonly feed = new ContextFeed();
  private readonly running = new Map<string, CancellationScope>();

  constructor(private readonly post: (happening: Happening) => void) {}

  get inFlight(): number {
    return this.running.size;
  }

  abort(id: string): void {
    this.running.get(id)?.cancel();
  }

  model({ id, model, confirm }: ModelCommand, state: RunState, { heartbeatMs }: Environment): ModelTask {
    const { snapshot } = state;
    const task: ModelTask = { model, state: snapshot.state, confirm };
    if (!confirm) task.context = this.feed.next(state);
    if (!confirm && workflowInfo().memo?.[MEMO.stream] === "true") task.seq = snapshot.seq;
    const options: ActivityOptions = {
      summary: plain(`${snapshot.state}: ${confirm ? "read the answer" : "think"}`),
      startToCloseTimeout: "1h",
      heartbeatTimeout: heartbeatMs,
      retry: MODEL_RETRY,
    };
    this.schedule<ModelOutcome>("model", id, task, options, (error) =>
      isCancellation(error) ? { aborted: true } : { failed: explain(error) },
    );
    return task;
  }

  tool(command: ToolCommand, { snapshot }: RunState, { heartbeatMs, queues }: Environment): ToolTask {
    const { id, tool, args, effect, attempts, timeoutMs } = command;
    const { self, state } = snapshot;
    const memo = userMemo();
    const task: ToolTask = { tool, args, effect, attempts, state, key: idempotencyKeyOf(self, id) };
    if (self.rootId !== self.id) task.rootId = self.rootId;
    if (Object.keys(memo).length > 0) task.memo = memo;
    const options: ActivityOptions = {
      summary: plain(`${state}: ${tool}`),
      taskQueue: own(queues, tool),
      startToCloseTimeout: timeoutMs,
      heartbeatTimeout: heartbeatMs,
      retry: { ...TOOL_RETRY, maximumAttempts: attempts },
    };
    this.schedule<ToolOutcome>("tool", id, task, options, (error) =>
      isCancellation(error) ? { attempts: 1, aborted: true } : { attempts, unknown: explain(error) },
    );
    return task;
  }

  private schedule<Outcome extends ModelOutcome | ToolOutcome>(
    type: "model" | "tool",
    id: string,
    task: ModelTask | ToolTask,
    options: ActivityOptions,
    outcomeOf: (error: unknown) => Outcome,
  ): void {
    const scope = new CancellationScope();
    const end = (outcome: Outcome): void => {
      this.running.delete(id);
      this.post({ type, id, outcome } as Happening);
    };
    this.running.set(id, scope);
    scope
      .run(() =>
        scheduleActivity<Keepable<Outcome>>(ACTIVITIES[type], [task], {
          ...options,
          cancellationType: "WAIT_CANCELLATION_COMPLETED",
        }),
      )
      .then(
        (outcome) => end(this.feed.note(outcome)),
        (error: unknown) => end(outcomeOf(error)),
      );
  }
}

function explain(error: unknown): string {
  const cause = error instanceof Error ? (error.cause ?? error) : error;
  if (!(cause instanceof TimeoutFailure)) return messageOf(cause);
  return cause.timeoutType === "HEARTBEAT" ? "its worker stopped while it ran." : "it timed out.";
}
