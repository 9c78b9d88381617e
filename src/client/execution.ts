// One execution of a run, rebuilt from its history by applying the decisions on record.
import type { TraceEvent } from "../machine/definition/types/status.js";
import { decisionOf } from "../machine/format/entry.js";
import type { Decision, TimedEvent } from "../machine/format/events.js";
import { assertFormat } from "../machine/format/migrate.js";
import type { Entry } from "../machine/format/wire.js";
import { RunRecord, type Carry } from "../runtime/record.js";
import { isRecord } from "../util/json.js";
import { EntryFinder, type Decode } from "./entries.js";
import type { HistoryEvent } from "./history.js";

/** Nothing may change what it holds, since all readers of one client share it. */
export class Execution {
  record = new RunRecord(undefined);
  readonly decisions: { event: TimedEvent; decision: Decision }[] = [];
  /** What was said in the executions before this one, as trace events. */
  conversation: () => TraceEvent[] = () => [];
  /** The id of the latest event that has been read, and that is sure to stay. */
  lastId = 0;
  /** Of the payloads that have been read. */
  size = 0;
  /** It began in format 1 or 2. Only a worker can give its entries. */
  lacksEvents = false;
  private finder?: EntryFinder;

  constructor(run: { namespace: string; workflowId: string }, decode: Decode) {
    this.finder = new EntryFinder(run, decode);
  }

  /** Reads the events that follow `lastId`. */
  async read(events: HistoryEvent[]): Promise<void> {
    const { finder } = this;
    for (const event of events) {
      if (!finder || this.lacksEvents) return;
      // Temporal may discard a workflow task that has not ended, and reuse its ids.
      if (event.workflowTaskScheduledEventAttributes ?? event.workflowTaskStartedEventAttributes) continue;
      for (const entry of await finder.read(event)) this.add(entry);
      if (event.workflowExecutionStartedEventAttributes) await this.begin(await finder.readArgs());
      this.lacksEvents = finder.lacksEvents;
      this.lastId = Number(event.eventId);
    }
  }

  add({ event, entry }: Entry): void {
    const decision = decisionOf(entry, this.record.state, event);
    assertFormat(this.record.apply(event, decision).snapshot.format, "client");
    this.decisions.push({ event, decision });
  }

  get isClosed(): boolean {
    return this.finder === undefined;
  }

  /** No more events will come. */
  close(): void {
    this.finder = undefined;
  }

  private async begin([, origin, transcript, conversation]: unknown[]): Promise<void> {
    if (!isRecord(origin) || typeof origin.stateline !== "number" || !origin.carry) return;
    assertFormat(origin.stateline, "client");
    // Most programs never read a run that has rolled over, so they need not load this.
    const { conversationIn, inflated } = await import("../runtime/carry.js");
    this.record = new RunRecord(inflated(origin.carry as unknown as Carry, transcript));
    this.conversation = () => conversationIn(conversation);
  }
}
