// All that leaves a run for the user's own handlers goes through here. The run never waits for a handler: what has not been
// delivered when an execution closes is carried over, or left to a courier.
import { condition, workflowInfo } from "@temporalio/workflow";
import type { Environment, Outgoing } from "../activities/protocol.js";
import type { Notification, Status } from "../machine/definition/types/status.js";
import { valueLimit } from "../machine/format/size.js";
import { MEMO, type HandlerName } from "../machine/format/wire.js";
import { notificationOf, replyOf, seenBefore, type OutgoingReply } from "../runtime/outgoing.js";
import { abridge } from "../util/abridge.js";
import { digest } from "../util/json.js";
import { Format2Outbox } from "./format-2-outbox.js";
import { COURIER_BYTES, Lane, type Backlog, type Route } from "./lane.js";
import { observeBacklog } from "./observe.js";
import { userMemo } from "./origin.js";
import type { RunRecord } from "../runtime/record.js";

/** How long a handler has before an execution that is closing goes on without it. */
const GRACE_MS = 2000;
/** A lane that has been busy for this long gives a courier what it can fill, so that the run's memory stays bounded. */
const OVERFLOW_MS = 10_000;
/** The bytes that one lane may take into the next execution. */
const CARRIED_BYTES = 20_000;
/** Approvals share these lanes in turn, so that a notification which keeps failing holds back few others. */
const NOTIFY_LANES = 8;

export class Outbox {
  private readonly lanes = new Map<string, Lane>();
  /** The `seq` of the latest trace event that the audit's lane has been given. */
  private audited: number;
  /** Once a worker has had a handler it stays on, so that an older worker in a rolling deploy leaves no gap. */
  private isAuditing = false;
  /** The same for replies and the run's own notifications. A handler that comes later gets none of the earlier ones. */
  private told: number;
  private isDelivering = false;
  /** In charge until the run's first step in format 3. */
  private earlier?: Format2Outbox;
  private plainIdsUpTo?: number;

  constructor(
    private readonly record: RunRecord,
    private readonly environment: () => Environment,
    carried: Record<string, Backlog> = {},
  ) {
    this.audited = this.told = record.state?.snapshot.seq ?? 0;
    this.earlier = new Format2Outbox(record, environment);
    for (const [name, backlog] of Object.entries(carried)) this.lanes.set(name, new Lane(backlog, this.route));
  }

  notify(notification: Notification): void {
    const earlier = this.inEarlierFormat();
    if (earlier) return earlier.notify(notification);
    // After a reset of the workflow, an approval of the same id may open again, or close in another way.
    this.addNotification({ ...notification, id: `${notification.id}_${digest(notification)}` });
  }

  private addNotification(notification: Notification): void {
    // An approval keeps its lane when a message gives it a new id.
    const { id, replaces: [first = id] = [] } = notification.approval!;
    this.add(`notify ${parseInt(first.slice(1)) % NOTIFY_LANES}`, "notify", notification);
  }

  /** Takes in the new trace events, and sets each lane going. Returns the bytes that it has put out. */
  send(): number {
    const earlier = this.inEarlierFormat();
    const { seq, self, ended } = this.record.state!.snapshot;
    if (!earlier) this.addNews();
    this.told = seq;
    if (earlier) return earlier.send();
    const { audit, observe } = this.environment();
    this.isAuditing ||= audit === true;
    if (this.isAuditing) {
      for (const event of this.record.eventsAfter(this.audited)) this.add("audit", "audit", event);
      this.audited = seq;
    }
    let size = 0;
    for (const lane of this.lanes.values()) {
      if (observe && !lane.isEmpty) observeBacklog(self.agent, lane.backlog.handler, countOf(lane.backlog));
      if (lane.size > COURIER_BYTES && Date.now() - lane.busySince > OVERFLOW_MS) {
        void lane.handOver().then(() => lane.send());
        size += COURIER_BYTES;
      } else if (lane.size > 0 || !ended) size += lane.send();
    }
    return size;
  }

  private addNews(): void {
    const { notify, deliver } = this.environment();
    // A fork says nothing to the user, whose answer would go to the original.
    this.isDelivering ||= deliver === true && !(MEMO.forkOf in (workflowInfo().memo ?? {}));
    if (!notify && !this.isDelivering) return;
    const run = this.record.snapshot!;
    for (const event of this.record.eventsAfter(this.told)) {
      const [reply, notification] = [this.isDelivering && replyOf(event, run), notify && notificationOf(event, run)];
      if (reply) this.add("deliver", "deliver", reply);
      if (notification) this.add("notify", "notify", notification);
    }
  }

  /** For a message that comes now. */
  get seen(): { seen?: number } {
    const { ahead, items = [] } = this.lanes.get("deliver")?.backlog ?? {};
    return seenBefore(ahead ? { seq: 1, at: ahead.since } : (items[0] as OutgoingReply | undefined), Date.now());
  }

  /** Only an earlier format waits for a handler. */
  get mayClose(): boolean {
    return !this.inEarlierFormat()?.isAuditing;
  }

  /** What must still be done before the execution closes, if anything. A wait ends as soon as the run `hasWork`. */
  stepToClose(rollsOver: boolean, hasWork: () => boolean): Promise<unknown> | undefined {
    const earlier = this.inEarlierFormat();
    if (earlier) return earlier.stepToClose();
    const lanes = [...this.lanes.values()];
    for (const lane of lanes.filter((it) => it.size > 0 && !it.backlog.ahead)) {
      const left = lane.busySince + GRACE_MS - Date.now();
      if (left > 0) return condition(() => lane.size === 0 || hasWork(), left, { summary: "wait for the outbox" });
    }
    return lanes.find((lane) => !lane.isWithin(rollsOver ? CARRIED_BYTES : 0))?.handOver();
  }

  /** For the next execution. */
  get carried(): Record<string, Backlog> | undefined {
    const left = [...this.lanes].flatMap(([name, lane]) => (lane.isEmpty ? [] : [[name, lane.backlog] as const]));
    return left.length > 0 ? Object.fromEntries(left) : undefined;
  }

  get status(): Pick<Status, "outbox"> {
    const backlogs = Object.values(this.carried ?? {});
    if (backlogs.length === 0) return {};
    const outbox = {
      waiting: backlogs.reduce((sum, backlog) => sum + countOf(backlog), 0),
      since: backlogs.map(({ items, ahead }) => ahead?.since ?? items[0]!.at).sort()[0]!,
      handlers: [...new Set(backlogs.map(({ handler }) => handler))],
      couriers: backlogs.flatMap(({ ahead }) => ahead?.courier ?? []),
    };
    return { outbox };
  }

  private add(name: string, handler: HandlerName, item: Outgoing): void {
    if (!this.lanes.has(name)) this.lanes.set(name, new Lane({ handler, items: [] }, this.route));
    // Temporal would terminate the run for an activity's argument that is too large.
    this.lanes.get(name)!.add(abridge(item, valueLimit(Boolean(this.environment().store))) as Outgoing);
  }

  private readonly route = (): Route => {
    const { id: run, rootId, agent, key } = this.record.state!.snapshot.self;
    const sender = { run, rootId, agent, key, memo: userMemo(), plainIdsUpTo: this.plainIdsUpTo };
    return { sender, heartbeatMs: this.environment().heartbeatMs };
  };

  /** The earlier format's outbox while the run is in that format. Once it is not, this one takes over what is left. */
  private inEarlierFormat(): Format2Outbox | undefined {
    const { earlier } = this;
    if (!earlier || this.record.state!.snapshot.format < 3) return earlier;
    this.earlier = undefined;
    const { notifications, audit } = earlier.giveUp();
    if (audit) [this.isAuditing, this.audited, this.plainIdsUpTo] = [true, audit.delivered, audit.sent];
    for (const notification of notifications) this.addNotification(notification);
    return undefined;
  }
}

function countOf({ items, ahead }: Backlog): number {
  return items.length + (ahead?.count ?? 0);
}
