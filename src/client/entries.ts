// Finds an execution's decisions in its history, each with its event. See machine/format/cause.ts.
import type { Payload, SerializationContext } from "@temporalio/common";
import type { Decided, JournalRecord, Keepable } from "../activities/protocol.js";
import { eventOf, readActivityId, type Source } from "../machine/format/cause.js";
import type { TimedEvent } from "../machine/format/events.js";
import { ACTIVITIES, MEMO, type Entry } from "../machine/format/wire.js";
import type { HistoryEvent } from "./history.js";

/** With `mayBeUnreadable`, a payload that is no value is given as `{}`, which is how the run has stored it. */
export type Decode = <T>(payload: Payload, context: SerializationContext, mayBeUnreadable?: true) => Promise<T>;

const LOCAL_ACTIVITY = "core_local_activity";
const CALLS: Record<string, "model" | "tool" | undefined> = { [ACTIVITIES.model]: "model", [ACTIVITIES.tool]: "tool" };

interface Ended {
  id: string;
  outcome: object;
  decided?: Decided;
}

interface Offer extends Entry {
  /** The mark of the decision that it would follow. */
  at: string;
  source: Source;
}

/** The result of the journal's local activity, if the event records one. */
export function journalledIn(event: HistoryEvent): { result: Payload; activityId: string } | undefined {
  const { markerName, details } = event.markerRecordedEventAttributes ?? {};
  const [about, result] = [details?.data?.payloads?.[0]?.data, details?.result?.payloads?.[0]];
  if (markerName !== LOCAL_ACTIVITY || !about || !result) return undefined;
  // The SDK's core writes this part itself, so no codec has touched it.
  const activity = JSON.parse(Buffer.from(about).toString()) as { activity_id: string; activity_type: string };
  return activity.activity_type === ACTIVITIES.journal ? { result, activityId: activity.activity_id } : undefined;
}

export class EntryFinder {
  /** The execution began in format 1 or 2, so its history cannot be read in this way. */
  lacksEvents = false;
  private args: Payload[] = [];
  private memo?: TimedEvent["memo"];
  private readonly counts = { signal: 0, update: 0 };
  /** How to read each source that no decision has used yet. */
  private readonly sources = new Map<string, () => unknown>();
  /** After a reset, an update's body is in the event that admitted it. */
  private readonly admitted = new Map<string, Payload | undefined>();
  /** The activities that may bring an event, by the id of the history event that scheduled each. */
  private readonly activities = new Map<number, { activityId: string; type: string }>();
  /** The decisions that came with outcomes and are not known to be taken, by their marks. */
  private readonly offers = new Map<string, Offer>();

  constructor(
    private readonly run: { namespace: string; workflowId: string },
    private readonly decode: Decode,
  ) {}

  /** The workflow's arguments, once the first event has been read. */
  readArgs(): Promise<unknown[]> {
    return Promise.all(this.args.map((payload) => this.foreign(payload)));
  }

  /** The entries that the next event of history holds or confirms. */
  async read(event: HistoryEvent): Promise<Entry[]> {
    const journalled = journalledIn(event);
    if (journalled) return this.readJournal(journalled.result, journalled.activityId);

    const taken = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.[MEMO.taken];
    if (taken) return this.takeUpTo(await this.decode<string>(taken, { type: "workflow", ...this.run }));

    const scheduled = event.activityTaskScheduledEventAttributes;
    if (scheduled) {
      const [activityId, type] = [scheduled.activityId!, scheduled.activityType!.name!];
      if (type !== ACTIVITIES.outbox) this.activities.set(Number(event.eventId), { activityId, type });
      return Object.hasOwn(CALLS, type) ? this.takeUpTo(readActivityId(activityId).taken) : [];
    }

    const completed = event.activityTaskCompletedEventAttributes;
    if (completed) await this.noteResult(Number(completed.scheduledEventId), completed.result?.payloads?.[0]);
    else this.noteSource(event);
    return [];
  }

  private async readJournal(result: Payload, activityId: string): Promise<Entry[]> {
    const { entry, cause, taken } = await this.decode<JournalRecord>(result, this.contextOf(activityId, true));
    if (entry === undefined) return [];
    this.lacksEvents ||= !cause;
    if (!cause) return [];

    const event = eventOf(cause, cause.source && (await this.valueOf(cause.source)));
    this.memo ??= event.memo;
    const before = this.takeUpTo(taken);
    // No offer that was made before this decision can follow it.
    this.offers.clear();
    if (cause.source) this.sources.delete(cause.source.join());
    return [...before, { event: this.withMemo(event), entry }];
  }

  private valueOf(source: Source): unknown {
    if (source[0] === "start") return this.readArgs();
    const read = this.sources.get(source.join());
    if (!read) throw new Error(`The history of ${this.run.workflowId} lacks the source of an event: ${source.join()}.`);
    return read();
  }

  /** The offers that lead to this mark, unless they have been taken already. */
  private takeUpTo(mark: string | undefined): Entry[] {
    const offer = mark === undefined ? undefined : this.offers.get(mark);
    if (!offer) return [];
    this.offers.delete(mark!);
    this.sources.delete(offer.source.join());
    return [...this.takeUpTo(offer.at), { event: offer.event, entry: offer.entry }];
  }

  private async noteResult(scheduledEventId: number, payload: Payload | undefined): Promise<void> {
    const activity = this.activities.get(scheduledEventId);
    if (!activity) return;
    const { activityId, type } = activity;
    const context = this.contextOf(activityId, false);
    if (Object.hasOwn(CALLS, type)) {
      const { decided, kept: _kept, ...outcome } = await this.decode<Keepable<object>>(payload!, context);
      this.noteOutcome(["call", activityId], CALLS[type]!, { id: readActivityId(activityId).call, outcome, decided });
      if (decided?.read) this.noteOutcome(["read", activityId], "tool", decided.read);
    } else {
      const kind = type === ACTIVITIES.endOfWorkflow ? "call" : "activity";
      this.keep([kind, activityId], () => this.foreign(payload, context));
    }
    this.activities.delete(scheduledEventId);
  }

  private noteOutcome(source: Source, type: "model" | "tool", { id, outcome, decided }: Ended): void {
    this.keep(source, () => outcome);
    if (!decided) return;
    const { mark, at, entry, now } = decided;
    this.offers.set(mark, { at, entry, source, event: this.withMemo({ type, id, outcome, now } as TimedEvent) });
  }

  private noteSource(event: HistoryEvent): void {
    const {
      workflowExecutionStartedEventAttributes: start,
      workflowExecutionSignaledEventAttributes: signal,
      workflowExecutionUpdateAdmittedEventAttributes: admitted,
      workflowExecutionUpdateAcceptedEventAttributes: accepted,
      childWorkflowExecutionCompletedEventAttributes: child,
    } = event;
    if (start) this.args = start.input?.payloads ?? [];
    if (signal) this.keep(["signal", this.counts.signal++], () => this.foreign(signal.input?.payloads?.[0]));
    if (admitted) this.admitted.set(admitted.request!.meta!.updateId!, admitted.request!.input?.args?.payloads?.[0]);
    if (accepted) {
      const { acceptedRequest, protocolInstanceId } = accepted;
      const body = acceptedRequest?.input?.args?.payloads?.[0] ?? this.admitted.get(protocolInstanceId!);
      this.keep(["update", this.counts.update++], () => this.foreign(body));
    }
    if (child) {
      const workflowId = child.workflowExecution!.workflowId!;
      const context = { type: "workflow", ...this.run, workflowId } as const;
      this.keep(["workflow", workflowId], () => this.foreign(child.result?.payloads?.[0], context));
    }
  }

  private keep(source: Source, read: () => unknown): void {
    this.sources.set(source.join(), read);
  }

  /** A payload that any program may have made. */
  private foreign(payload: Payload | undefined, context?: SerializationContext): unknown {
    return payload && this.decode(payload, context ?? { type: "workflow", ...this.run }, true);
  }

  private contextOf(activityId: string, isLocal: boolean): SerializationContext {
    return { type: "activity", ...this.run, activityId, isLocal };
  }

  private withMemo(event: TimedEvent): TimedEvent {
    return this.memo ? { ...event, memo: this.memo } : event;
  }
}
