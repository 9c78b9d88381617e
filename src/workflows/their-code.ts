// Makes the calls that go to another team's activities and workflows, and posts their outcomes.
import { TerminatedFailure, WorkflowExecutionAlreadyStartedError } from "@temporalio/common";
import {
  ActivityFailure,
  CancellationScope,
  condition,
  isCancellation,
  scheduleActivity,
  scheduleLocalActivity,
  sleep,
  startChild,
} from "@temporalio/workflow";
import type { Environment, MapTask } from "../activities/protocol.js";
import type { Status } from "../machine/definition/types/status.js";
import type { Source } from "../machine/format/cause.js";
import type { RunEvent, ToolCommand, ToolOutcome } from "../machine/format/events.js";
import { idempotencyKeyOf } from "../machine/format/keys.js";
import { openCallsOf, type Snapshot } from "../machine/format/snapshot.js";
import { ACTIVITIES, MEMO } from "../machine/format/wire.js";
import { unwantedWriteOf } from "../machine/view/unwanted.js";
import { plain } from "../present/labels.js";
import { TOOL_RETRY } from "../runtime/attempts.js";
import {
  mapArguments,
  outcomeOfFailure,
  outcomeOfResult,
  unregistered,
  workflowIdOf,
  type Mapped,
  type Target,
} from "../runtime/their-code.js";
import { waitAfter, withJitter } from "../util/backoff.js";
import { messageOf } from "../util/text.js";
import type { Post } from "./event-queue.js";
import { userMemo } from "./origin.js";
import { scheduleOwn } from "./own-queues.js";
import { noteSent } from "./sent.js";

/** How often a workflow is looked at, once there is no handle to await. */
const WATCH = { initialInterval: 1000, backoffCoefficient: 1.5, maximumInterval: 60_000 };
const NEVER_BEGAN: ToolOutcome = { attempts: 0, aborted: true };
const UNREGISTERED = "unregistered";

interface Call {
  command: ToolCommand;
  target: Target;
  summary: string;
  scope: CancellationScope;
  /** The id of a write's first attempt, while that may be taken back. */
  activityId?: string;
  isBegun?: true;
  /** The latest of its activities. */
  source?: Source;
}

export class TheirCode {
  /** The calls that a rollover must wait for: activities, and workflows that have yet to start. */
  private readonly running = new Map<string, Call>();
  /** By call: the workflows whose end this execution will hear of. One that is watched has the scope of its watch. */
  private readonly followed = new Map<string, { watch?: CancellationScope; isStopped?: boolean }>();
  /** The calls whose workflow has a handle here, and has not been heard to end. */
  private readonly awaited = new Set<string>();
  private activities = 0;

  constructor(
    private readonly post: Post,
    private readonly environment: () => Environment,
    private readonly isDeciding: () => boolean,
  ) {}

  get inFlight(): number {
    return this.running.size;
  }

  get status(): Pick<Status, "activities"> {
    const activities = [...this.running.values()].flatMap(({ command, target: { kind, type, taskQueue } }) =>
      kind === "activity" ? { call: command.id, tool: command.tool, type, taskQueue } : [],
    );
    return activities.length > 0 ? { activities } : {};
  }

  start(command: ToolCommand, target: Target, run: Snapshot): void {
    const { id, tool } = command;
    const call: Call = { command, target, summary: plain(`${run.state}: ${tool}`), scope: new CancellationScope() };
    this.running.set(id, call);
    void this.make(call, run).then((event) => {
      this.running.delete(id);
      this.post(event, call.source);
    });
  }

  /**
   * Stops a read, or takes back a write that no worker has begun. Their activity cannot tell the two apart, so a write is
   * cancelled only once Temporal has said that it still waits.
   */
  abort(id: string): void {
    const call = this.running.get(id);
    if (!call || call.isBegun) return;
    if (call.activityId === undefined) return call.scope.cancel();
    const options = {
      startToCloseTimeout: "2s",
      retry: { maximumAttempts: 1 },
      summary: "has the write begun?",
    } as const;
    void scheduleLocalActivity<boolean>(ACTIVITIES.hasBegun, [call.activityId], options)
      .catch(() => false)
      .then((hasBegun) => hasBegun || call.isBegun || call.scope.cancel());
  }

  /**
   * Call it when no event waits. It cancels a `cancellable` activity that the run no longer wants, and watches the open
   * workflows that have no handle here, as after a rollover, or that have been cancelled, which no worker may ever hear.
   */
  follow(run: Snapshot): void {
    this.running.get(unwantedWriteOf(run) ?? "")?.scope.cancel();
    const open = openCallsOf(run).filter(({ open }) => open.source === "workflow" && !open.retryAt);
    for (const [id, { watch, isStopped }] of this.followed) {
      const now = open.find((it) => it.id === id)?.open;
      // One that has just been cancelled may end soon, so its watch begins afresh.
      if (now ? Boolean(now.stopped) === Boolean(isStopped) : !watch) continue;
      this.followed.delete(id);
      watch?.cancel();
    }
    for (const { id, open: it } of open) if (!this.followed.has(id)) this.watch(id, it.id!, Boolean(it.stopped));
  }

  private watch(id: string, workflow: string, isStopped: boolean): void {
    const watch = new CancellationScope();
    this.followed.set(id, { watch, isStopped });
    const activityId = this.newActivityId(id);
    const options = {
      activityId,
      startToCloseTimeout: "15s",
      retry: WATCH,
      summary: plain(`wait for ${workflow}`),
    } as const;
    void watch
      .run(() =>
        scheduleOwn<ToolOutcome>(ACTIVITIES.endOfWorkflow, [workflow], { ...options, cancellationType: "TRY_CANCEL" }),
      )
      .then(
        (outcome) => watch.consideredCancelled || this.end(id, outcome, ["call", activityId]),
        (error: unknown) =>
          watch.consideredCancelled ||
          this.end(id, { attempts: 1, unknown: `its end could not be learnt: ${messageOf(error)}` }),
      );
  }

  private newActivityId(call: string): string {
    return `${call}-${++this.activities}`;
  }

  private end(id: string, outcome: ToolOutcome, source?: Source): void {
    this.followed.get(id)?.watch?.cancel();
    this.followed.delete(id);
    this.awaited.delete(id);
    this.post({ type: "tool", id, outcome }, source);
  }

  private async make(call: Call, { self, state }: Snapshot): Promise<RunEvent> {
    const { id, tool, args } = call.command;
    const run = { id: self.id, rootId: self.rootId, state, memo: userMemo() };
    const task: MapTask = { tool, args, context: { idempotencyKey: idempotencyKeyOf(self, call.command), run } };
    const mapped = call.target.isMapped ? await mapOnWorker(task) : mapArguments(tool, {}, args, task.context);
    // An event that has come meanwhile may take the call back.
    if (call.target.isMapped) await condition(() => !this.isDeciding());
    if (call.scope.consideredCancelled) return { type: "tool", id, outcome: NEVER_BEGAN };
    if (!("args" in mapped)) return { type: "tool", id, outcome: mapped };
    if (call.target.kind === "workflow") return this.startWorkflow(call, mapped.args, task);
    return { type: "tool", id, outcome: await this.runActivity(call, mapped.args) };
  }

  /** The policy ABANDON keeps Temporal from ending it when the run rolls over. */
  private async startWorkflow(call: Call, args: unknown[], { tool, context }: MapTask): Promise<RunEvent> {
    const [{ id }, { type, taskQueue }] = [call.command, call.target];
    const workflow = workflowIdOf(tool, context.idempotencyKey);
    try {
      const child = await startChild(type, {
        workflowId: workflow,
        workflowIdReusePolicy: "ALLOW_DUPLICATE_FAILED_ONLY",
        taskQueue,
        args,
        memo: { [MEMO.calledBy]: context.run.id },
        staticSummary: call.summary,
        parentClosePolicy: "ABANDON",
        cancellationType: "ABANDON",
      });
      this.followed.set(id, {});
      this.awaited.add(id);
      noteSent({ kind: "workflow", type, taskQueue, id: workflow });
      const ending = child.result().then(
        (result) => outcomeOfResult(result, 1, Boolean(this.environment().store)),
        // Only its history says whether a terminated write had begun, and a watch reads that.
        (error: Error) =>
          error.cause instanceof TerminatedFailure && call.command.effect !== "read"
            ? undefined
            : outcomeOfFailure(error.cause ?? error, 1),
      );
      const take = (outcome: ToolOutcome | undefined): void => {
        if (!this.awaited.has(id)) return;
        if (outcome) this.end(id, outcome, ["workflow", workflow]);
        else if (!this.followed.get(id)?.watch) this.watch(id, workflow, false);
      };
      // Its end may come with its start, and must be posted after that.
      void ending.then((outcome) => condition(() => !this.running.has(id)).then(() => take(outcome)));
    } catch (error) {
      // A workflow with this key runs or has completed. That one is the call's, and `follow` will watch it.
      if (!(error instanceof WorkflowExecutionAlreadyStartedError))
        return { type: "tool", id, outcome: { attempts: 1, error: `${tool} was not started: ${messageOf(error)}` } };
    }
    return { type: "opened", id, workflow, target: { type, taskQueue } };
  }

  /** A write's first attempt is an activity of its own, as in calls.ts. Temporal does not say how many the rest took. */
  private async runActivity(call: Call, args: unknown[]): Promise<ToolOutcome> {
    const { effect, attempts, id } = call.command;
    noteSent({ kind: "activity", type: call.target.type, taskQueue: call.target.taskQueue });
    if (effect === "read") return call.scope.run(() => this.attempt(call, args, 1, attempts));
    call.activityId = this.newActivityId(id);
    const first = await call.scope.run(() => this.attempt(call, args, 1, 1));
    call.isBegun = true;
    call.activityId = undefined;
    return this.retry(call, args, first, 1);
  }

  /**
   * Goes on with a write whose attempt number `made` has ended so. While workers lack the activity, each attempt is
   * made alone, so that it stays known that none has run.
   */
  private retry(call: Call, args: unknown[], outcome: ToolOutcome, made: number): Promise<ToolOutcome> | ToolOutcome {
    const { attempts } = call.command;
    const isUnregistered = "error" in outcome && outcome.code === UNREGISTERED;
    if (!(isUnregistered || "mayPass" in outcome) || made === attempts) return outcome;
    const rest = async (): Promise<ToolOutcome> => {
      await sleep(withJitter(waitAfter(made, TOOL_RETRY), Math.random()), { summary: "retry a call" });
      // The attempts that no worker could make are not counted.
      if (isUnregistered) return this.retry(call, args, await this.attempt(call, args, 1, 1), made + 1);
      return this.attempt(call, args, 2, attempts - made + 1);
    };
    // A cancel during the wait leaves the outcome so far.
    return call.scope.run(rest).catch(() => outcome);
  }

  /** Makes the attempts from `first` to `last`, as far as they are needed. */
  private async attempt(call: Call, args: unknown[], first: number, last: number): Promise<ToolOutcome> {
    const { command, target, summary } = call;
    const activityId = call.activityId ?? this.newActivityId(command.id);
    call.source = ["activity", activityId];
    const isRead = command.effect === "read";
    try {
      const result = await scheduleActivity(target.type, args, {
        ...{ activityId, summary, taskQueue: target.taskQueue },
        startToCloseTimeout: command.timeoutMs,
        heartbeatTimeout: target.heartbeatMs,
        retry: { ...TOOL_RETRY, maximumAttempts: last - first + 1 },
        // An activity that sends no heartbeat never hears a cancel.
        cancellationType: isRead ? "TRY_CANCEL" : "WAIT_CANCELLATION_COMPLETED",
      });
      return outcomeOfResult(result, first, Boolean(this.environment().store));
    } catch (error) {
      const failure = error instanceof ActivityFailure ? error : undefined;
      if (isCancellation(error) && isRead) return { attempts: 1, aborted: true };
      const wasStarted = Number(failure?.failure?.activityFailureInfo?.startedEventId ?? 0) > 0;
      if (isCancellation(error) && first === 1 && !wasStarted) return NEVER_BEGAN;
      const attempts = failure?.retryState === "MAXIMUM_ATTEMPTS_REACHED" ? last : first;
      const lack = unregistered(failure?.cause, target);
      return lack ? { attempts, error: lack, code: UNREGISTERED } : outcomeOfFailure(failure?.cause ?? error, attempts);
    }
  }
}

/** The function that makes the arguments is the worker's, so the workflow cannot call it. */
function mapOnWorker(task: MapTask): Promise<Mapped> {
  const options = { startToCloseTimeout: "1m", summary: plain(`make the arguments of ${task.tool}`) } as const;
  return scheduleLocalActivity<Mapped>(ACTIVITIES.mapArguments, [task], options);
}
