// Delivers notifications beside the run, so that a failing handler holds nothing up.
import {
  CancellationScope,
  condition,
  isCancellation,
  log,
  scheduleActivity,
  startChild,
  workflowInfo,
} from "@temporalio/workflow";
import type { Notification } from "../machine/definition/types/status.js";
import { ACTIVITIES, COURIER_WORKFLOW, LIMITS } from "../machine/format/wire.js";
import { NOTIFY_RETRY, NOTIFY_TIMEOUT_MS } from "../runtime/attempts.js";
import { bytes } from "../util/json.js";

/** How long an execution that is closing waits for its notifications, before it hands them to a courier. */
const GRACE_MS = 2000;

export class Notifier {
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
    const { id } = notification.approval;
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
    const left = [...this.pending];
    this.pending.clear();
    this.scope?.cancel();
    this.scope = undefined;
    const { runId, historyLength } = workflowInfo();
    for (const [index, batch] of batchesOf(left).entries()) {
      await startChild(COURIER_WORKFLOW, {
        workflowId: `stateline-courier-${runId}-${historyLength}-${index}`,
        args: [batch, this.heartbeatMs()],
        parentClosePolicy: "ABANDON",
        cancellationType: "ABANDON",
      });
    }
  }

  private async deliver(notification: Notification): Promise<void> {
    try {
      await scheduleActivity(ACTIVITIES.notify, [notification], {
        summary: notification.type,
        startToCloseTimeout: NOTIFY_TIMEOUT_MS,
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
export async function courier(notifications: Notification[], heartbeatMs: number): Promise<void> {
  const notifier = new Notifier(() => heartbeatMs);
  for (const notification of notifications) notifier.send(notification);
  await condition(() => notifier.isIdle);
}
