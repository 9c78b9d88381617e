// How runs of formats 1 and 2 delivered the audit and notifications. Their histories replay on this, so it must not change.
// outbox.ts takes over at a run's first step in a later format.
import {
  CancellationScope,
  condition,
  isCancellation,
  log,
  scheduleActivity,
  startChild,
  workflowInfo,
} from "@temporalio/workflow";
import type { AuditTask, Environment } from "../activities/protocol.js";
import type { Notification } from "../machine/definition/types/status.js";
import { ACTIVITIES, COURIER_WORKFLOW, LIMITS } from "../machine/format/wire.js";
import { bytes } from "../util/json.js";
import { userMemo } from "./origin.js";
import type { RunRecord } from "../runtime/record.js";

/** How long an execution that is closing waits for its notifications, before it hands them to a courier. */
const GRACE_MS = 2000;
const AUDIT_RETRY = { initialInterval: 1000, backoffCoefficient: 2, maximumInterval: 60_000 };
const NOTIFY_RETRY = { initialInterval: 500, backoffCoefficient: 2, maximumInterval: 600_000, maximumAttempts: 150 };

export class Format2Outbox {
  private readonly notifier = new Notifier(() => this.environment().heartbeatMs);
  /** The `seq` of the last event that has arrived, and of the last that has been sent. */
  private audit?: { delivered: number; sent: number };
  private readonly began: number;
  private auditing?: CancellationScope;

  constructor(
    private readonly record: RunRecord,
    private readonly environment: () => Environment,
  ) {
    this.began = record.state?.snapshot.seq ?? 0;
  }

  get isAuditing(): boolean {
    return this.auditing !== undefined;
  }

  notify(notification: Notification): void {
    this.notifier.send(notification);
  }

  /** These formats did not count the audit towards a task's budget. */
  send(): 0 {
    if (this.environment().audit) this.audit ??= { delivered: this.began, sent: this.began };
    if (!this.audit || this.auditing || this.audit.delivered >= this.record.state!.snapshot.seq) return 0;
    this.auditing = new CancellationScope();
    this.auditing.run(() => this.catchUp(this.audit!)).catch(() => undefined);
    return 0;
  }

  stepToClose(): Promise<void> | undefined {
    return this.notifier.isIdle ? undefined : this.notifier.handOver();
  }

  /** Stops delivering, and says what is left. */
  giveUp(): { notifications: Notification[]; audit?: { delivered: number; sent: number } } {
    this.auditing?.cancel();
    return { notifications: this.notifier.giveUp(), audit: this.audit };
  }

  private async catchUp(audit: { delivered: number; sent: number }): Promise<void> {
    const { heartbeatMs: heartbeatTimeout } = this.environment();
    while (audit.delivered < this.record.state!.snapshot.seq && !this.auditing!.consideredCancelled) {
      const { key, rootId } = this.record.state!.snapshot.self;
      const task: AuditTask = { events: this.record.page(audit.delivered).events, key, rootId, memo: userMemo() };
      const options = { summary: "audit", startToCloseTimeout: 600_000, heartbeatTimeout, retry: AUDIT_RETRY };
      audit.sent = task.events.at(-1)!.seq;
      await scheduleActivity(ACTIVITIES.audit, [task], options);
      audit.delivered = audit.sent;
    }
    this.auditing = undefined;
  }
}

class Notifier {
  private readonly pending = new Set<Notification>();
  /** The latest delivery for each approval. The next waits for it, so that an approval's notifications arrive in order. */
  private readonly latestByApproval = new Map<string, Promise<void>>();
  private scope?: CancellationScope;

  constructor(private readonly heartbeatMs: () => number) {}

  get isIdle(): boolean {
    return this.pending.size === 0;
  }

  send(notification: Notification): void {
    const scope = (this.scope ??= new CancellationScope());
    const { id } = notification.approval!;
    const deliver = (): Promise<void> => scope.run(() => this.deliver(notification));
    this.pending.add(notification);
    const delivery = (this.latestByApproval.get(id)?.then(deliver) ?? deliver()).then(() => {
      this.pending.delete(notification);
      if (this.latestByApproval.get(id) === delivery) this.latestByApproval.delete(id);
    });
    this.latestByApproval.set(id, delivery);
  }

  /** Before the execution closes: waits a little for the pending notifications, then hands the rest to a courier. */
  async handOver(): Promise<void> {
    if (await condition(() => this.isIdle, GRACE_MS, { summary: "wait for notifications" })) return;
    const left = this.giveUp();
    const { originalExecutionRunId: runId, historyLength } = workflowInfo();
    for (const [index, batch] of batchesOf(left).entries()) {
      await startChild(COURIER_WORKFLOW, {
        workflowId: `stateline-courier-${runId}-${historyLength}-${index}`,
        args: [batch, this.heartbeatMs()],
        parentClosePolicy: "ABANDON",
        cancellationType: "ABANDON",
      });
    }
  }

  giveUp(): Notification[] {
    const left = [...this.pending];
    this.pending.clear();
    this.scope?.cancel();
    this.scope = undefined;
    return left;
  }

  private async deliver(notification: Notification): Promise<void> {
    try {
      await scheduleActivity(ACTIVITIES.notify, [notification], {
        summary: notification.type,
        startToCloseTimeout: 60_000,
        heartbeatTimeout: this.heartbeatMs(),
        retry: NOTIFY_RETRY,
      });
    } catch (error) {
      if (!isCancellation(error)) log.error("A notification was given up.", { notification: notification.id });
    }
  }
}

function batchesOf(notifications: Notification[]): Notification[][] {
  const batches: Notification[][] = [];
  let room = 0;
  for (const notification of notifications) {
    const size = bytes(notification);
    if (size > room) {
      batches.push([]);
      room = LIMITS.inlineValue;
    }
    batches.at(-1)!.push(notification);
    room -= size;
  }
  return batches;
}

/** A workflow that goes on trying for an execution that has closed. */
export async function format2Courier(notifications: Notification[], heartbeatMs: number): Promise<void> {
  const notifier = new Notifier(() => heartbeatMs);
  for (const notification of notifications) notifier.send(notification);
  await condition(() => notifier.isIdle);
}
