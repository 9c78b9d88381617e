// Runs model and tool calls as activities, and posts their outcomes.
import { msToNumber } from "@temporalio/common";
import {
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  sleep,
  TimeoutFailure,
  workflowInfo,
  type ActivityOptions,
} from "@temporalio/workflow";
import type { Decided, Environment, Keepable, ModelTask, ToolTask } from "../activities/protocol.js";
import { activityIdOf, type Source } from "../machine/format/cause.js";
import type {
  Carried,
  ModelCommand,
  ModelOutcome,
  RunEvent,
  ToolCommand,
  ToolOutcome,
} from "../machine/format/events.js";
import { idempotencyKeyOf } from "../machine/format/keys.js";
import type { RunState } from "../machine/format/snapshot.js";
import { ACTIVITIES, MEMO } from "../machine/format/wire.js";
import { plain } from "../present/labels.js";
import { MODEL_RETRY, MODEL_TIMEOUT_MS, TOOL_RETRY } from "../runtime/attempts.js";
import { waitAfter, withJitter, type Backoff } from "../util/backoff.js";
import { isRecord, own } from "../util/json.js";
import { messageOf } from "../util/text.js";
import { ContextFeed } from "./context-feed.js";
import type { Post } from "./event-queue.js";
import { memoField } from "./origin.js";
import { hasOwnQueue, neverBegan, scheduleOwn } from "./own-queues.js";
import { noteSent } from "./sent.js";
import type { Shortcut } from "./shortcut.js";

/** How long a call waits for the worker that has its run's mirror, before any worker may have it. */
const HOME_WAIT_MS = 1000;

/** One call, as activities. */
interface Plan {
  type: "model" | "tool";
  id: string;
  task: ModelTask | ToolTask;
  options: ActivityOptions;
  attempts: number;
  backoff: Backoff;
  /** A write may be stopped only before it has begun. */
  isWrite: boolean;
  /**
   * Temporal cancels an activity at once while no worker has it, whether before its first attempt or between two. So the
   * first attempt at a write is an activity of its own, and a cancel of that one proves that nothing ran.
   */
  isSplit: boolean;
  aborted: ModelOutcome | ToolOutcome;
  failed(why: string): ModelOutcome | ToolOutcome;
}

export class Calls {
  readonly feed = new ContextFeed();
  /** With the scope to cancel, for as long as the call may be stopped. */
  private readonly running = new Map<string, CancellationScope | undefined>();

  constructor(
    private readonly post: Post,
    private readonly shortcut: Shortcut,
  ) {}

  get inFlight(): number {
    return this.running.size;
  }

  abort(id: string): void {
    this.running.get(id)?.cancel();
  }

  model(
    { id, model, confirm, noDrafts, maxWaitMs, made, priced }: ModelCommand,
    state: RunState,
    { heartbeatMs, home }: Environment,
  ): ModelTask {
    const { snapshot } = state;
    const at = this.shortcut.at(id, state);
    const task: ModelTask = { model, state: snapshot.state, confirm, maxWaitMs, made, priced, at, ...memoField() };
    if (!confirm) task.context = this.feed.next(state, at !== undefined);
    if (!confirm && !noDrafts && workflowInfo().memo?.[MEMO.stream] === "true") task.seq = snapshot.seq;
    const options: ActivityOptions = {
      activityId: this.activityId(id, state),
      summary: plain(`${snapshot.state}: ${confirm ? "read the answer" : "think"}`),
      startToCloseTimeout: MODEL_TIMEOUT_MS,
      heartbeatTimeout: heartbeatMs,
    };
    this.start(hasOwnQueue(model) ? undefined : home, {
      ...{ type: "model", id, task, options, attempts: MODEL_RETRY.maximumAttempts, backoff: MODEL_RETRY },
      ...{ isWrite: false, isSplit: false, aborted: { aborted: true }, failed: (failed) => ({ failed }) },
    });
    return task;
  }

  tool(command: ToolCommand, run: RunState, { heartbeatMs, queues, home }: Environment): ToolTask {
    const { id, tool, args, effect, attempts, timeoutMs } = command;
    const { self, state, format } = run.snapshot;
    const taskQueue = own(queues, tool);
    if (taskQueue !== undefined) noteSent({ kind: "tool", type: tool, taskQueue });
    const at = taskQueue === undefined ? this.shortcut.at(id, run) : undefined;
    const task: ToolTask = {
      tool,
      call: id,
      args,
      effect,
      attempts,
      state,
      key: idempotencyKeyOf(self, command),
      at,
      ...memoField(),
    };
    if (self.rootId !== self.id) task.rootId = self.rootId;
    const options: ActivityOptions = {
      activityId: this.activityId(id, run),
      summary: plain(`${state}: ${tool}`),
      taskQueue,
      startToCloseTimeout: timeoutMs,
      heartbeatTimeout: heartbeatMs,
    };
    const isWrite = effect !== "read";
    this.start(home, {
      ...{ type: "tool", id, task, options, attempts, backoff: TOOL_RETRY, isWrite, isSplit: isWrite && format >= 2 },
      ...{ aborted: { attempts: 1, aborted: true }, failed: (unknown) => ({ attempts, unknown }) },
    });
    return task;
  }

  /** Earlier formats left it to the SDK. */
  private activityId(call: string, { snapshot }: RunState): string | undefined {
    return snapshot.format >= 3 ? activityIdOf(call, this.shortcut.taken) : undefined;
  }

  /** A worker's own queue gets one attempt alone, since that worker may be gone by the next. */
  private start(home: string | undefined, plan: Plan): void {
    const isAtHome = home !== undefined && plan.task.at !== undefined;
    if (!isAtHome && !plan.isSplit) return this.schedule(plan, !plan.isWrite, (error) => this.giveUp(plan, error));
    const options = isAtHome
      ? { ...plan.options, taskQueue: home, scheduleToStartTimeout: HOME_WAIT_MS }
      : plan.options;
    this.schedule({ ...plan, options, attempts: 1 }, true, (error, isCancelled) => {
      const elsewhere = { ...plan, task: { ...plan.task, at: undefined } };
      const cause = causeOf(error);
      if (isCancellation(error) || (isCancelled && (neverBegan(error) || !plan.isWrite)))
        this.end(plan, plan.isWrite ? { attempts: 0, aborted: true } : paidFor(plan, plan.aborted, cause));
      else if (neverBegan(error)) this.start(undefined, elsewhere);
      else if (plan.attempts === 1) this.giveUp(plan, error);
      else this.retry(elsewhere, cause);
    });
  }

  /** The attempts after the first. */
  private retry(plan: Plan, cause: unknown): void {
    const asked = !plan.isWrite && cause instanceof ApplicationFailure ? cause.nextRetryDelay : undefined;
    const wait = asked ? msToNumber(asked) : withJitter(waitAfter(1, plan.backoff), Math.random());
    const task = { ...plan.task, made: (plan.task.made ?? 0) + 1, carried: carriedBy(plan, cause) };
    const rest = { ...plan, task, attempts: plan.attempts - 1 };
    const giveUp = (error: unknown): void => this.giveUp(rest, error);
    const scope = this.scopeOf(plan, !plan.isWrite);
    scope
      .run(() => sleep(wait, { summary: "retry a call" }))
      .then(
        () =>
          scope.consideredCancelled
            ? this.end(plan, paidFor(rest, plan.aborted))
            : this.schedule(rest, !plan.isWrite, giveUp),
        giveUp,
      );
  }

  private schedule(plan: Plan, mayStop: boolean, onFailure: (error: unknown, isCancelled: boolean) => void): void {
    const { type, task, options, backoff, attempts } = plan;
    const scope = this.scopeOf(plan, mayStop);
    scope
      .run(() =>
        scheduleOwn<Keepable<ModelOutcome | ToolOutcome>>(
          ACTIVITIES[type],
          [task],
          {
            ...options,
            retry: { ...backoff, maximumAttempts: attempts },
            cancellationType: "WAIT_CANCELLATION_COMPLETED",
          },
          "model" in task ? task.model : undefined,
        ),
      )
      .then(
        ({ decided, ...outcome }) =>
          this.end(plan, this.feed.note(outcome), decided ?? (task.at && null), ["call", options.activityId ?? ""]),
        (error: unknown) => onFailure(error, scope.consideredCancelled),
      );
  }

  private scopeOf({ id }: Plan, mayStop: boolean): CancellationScope {
    const scope = new CancellationScope();
    this.running.set(id, mayStop ? scope : undefined);
    return scope;
  }

  private giveUp(plan: Plan, error: unknown): void {
    this.end(plan, paidFor(plan, isCancellation(error) ? plan.aborted : plan.failed(explain(error)), causeOf(error)));
  }

  private end(
    { type, id }: Plan,
    outcome: ModelOutcome | ToolOutcome,
    decided?: Decided | null,
    source?: Source,
  ): void {
    this.running.delete(id);
    const event = { type, id, outcome } as RunEvent;
    this.shortcut.offer(event, decided);
    this.post(event, source);
  }
}

function causeOf(error: unknown): unknown {
  return error instanceof Error ? (error.cause ?? error) : error;
}

/** What a tool's attempts have left, by their last heartbeat or their failure. */
function carriedBy({ task }: Plan, cause?: unknown): Carried | undefined {
  if (!("tool" in task)) return undefined;
  const beat: unknown = cause instanceof TimeoutFailure ? cause.lastHeartbeatDetails : undefined;
  const left: unknown = cause instanceof ApplicationFailure ? cause.details?.[0] : beat;
  if (!isRecord(left)) return task.carried;
  const { checkpoint, usage } = left as Carried;
  return { checkpoint, usage };
}

/** For a call whose activity gave no outcome of its own. */
function paidFor<Outcome>(plan: Plan, outcome: Outcome, cause?: unknown): Outcome {
  const usage = carriedBy(plan, cause)?.usage;
  return usage ? { ...outcome, usage } : outcome;
}

function explain(error: unknown): string {
  const cause = causeOf(error);
  if (!(cause instanceof TimeoutFailure)) return messageOf(cause);
  return cause.timeoutType === "HEARTBEAT" ? "its worker stopped while it ran." : "it timed out.";
}
