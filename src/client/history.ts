// Reads what is new in an execution's history, with or without a long poll. It uses the raw service: no payload is wanted.
import type { temporal } from "@temporalio/proto";
import { GRPC, grpcCodeOf } from "./explain.js";
import { describe, ifGone } from "./family.js";
import type { Link } from "./link.js";

export type HistoryEvent = temporal.api.history.v1.IHistoryEvent;

/** The server answers a long poll within 20 s. A connection that is silent for longer is broken. */
const POLL_DEADLINE_MS = 60_000;
/** Most turns add fewer events. */
const REVERSE_PAGE = 32;

/** Gives `take` each event once, in order, however the two ways to read are mixed. */
export class HistoryReader {
  /** How many events have been read. */
  length = 0;
  /** The execution has closed, or the server no longer knows the position, as after a reset. */
  isAtEnd = false;
  /** The latest event that is sure to stay. Temporal may discard a workflow task that has not ended, and reuse its ids. */
  private lastId = 0;
  private token?: Uint8Array;

  constructor(
    private readonly link: Link,
    private readonly workflowId: string,
    readonly runId: string,
    private readonly take: (event: HistoryEvent) => void,
  ) {}

  /** A long poll. */
  async wait(signal: AbortSignal): Promise<void> {
    const { temporal } = this.link;
    const request = { ...this.target(), nextPageToken: this.token, waitNewEvent: true };
    const poll = (): Promise<temporal.api.workflowservice.v1.IGetWorkflowExecutionHistoryResponse> =>
      temporal.withDeadline(Date.now() + POLL_DEADLINE_MS, () =>
        temporal.workflowService.getWorkflowExecutionHistory(request),
      );
    try {
      const { history, nextPageToken } = await this.link.call(this.workflowId, "time", poll, signal);
      signal.throwIfAborted();
      this.token = nextPageToken ?? undefined;
      this.isAtEnd = !nextPageToken?.length;
      this.pass(history?.events ?? []);
    } catch (error) {
      const code = grpcCodeOf(error);
      if (!request.nextPageToken || (code !== GRPC.invalidArgument && code !== GRPC.notFound)) throw error;
      this.isAtEnd = true;
    }
  }

  /** Answers at once. Only a long poll can go on from where it left off, so this reads from the end, backwards. */
  async look(signal: AbortSignal): Promise<void> {
    const { link, workflowId } = this;
    const run = await describe(link, workflowId, this.runId);
    this.isAtEnd = !run || Boolean(run.closeTime);
    if (!run || this.isAtEnd || Number(run.historyLength) <= this.length) return;
    const length = Number(run.historyLength);
    const events = await latestEvents(link, workflowId, this.runId, this.lastId, length, signal).catch(ifGone);
    signal.throwIfAborted();
    this.pass(events ?? []);
  }

  private target(): temporal.api.workflowservice.v1.IGetWorkflowExecutionHistoryReverseRequest {
    const { link, workflowId, runId } = this;
    return { namespace: link.temporal.options.namespace, execution: { workflowId, runId } };
  }

  private pass(events: HistoryEvent[]): void {
    for (const event of events.filter(({ eventId }) => Number(eventId) > this.lastId)) {
      this.length = Number(event.eventId);
      if (!event.workflowTaskScheduledEventAttributes && !event.workflowTaskStartedEventAttributes)
        this.lastId = this.length;
      this.take(event);
    }
  }
}

/** The events after `lastId`, read from the end. `length` is about that of the history, and sizes the pages. */
export async function latestEvents(
  link: Link,
  workflowId: string,
  runId: string,
  lastId: number,
  length: number,
  signal?: AbortSignal,
): Promise<HistoryEvent[]> {
  const { workflowService, options } = link.temporal;
  const events: HistoryEvent[] = [];
  const maximumPageSize = Math.max(REVERSE_PAGE, length - lastId);
  for (let nextPageToken: Uint8Array | undefined; nextPageToken?.length !== 0;) {
    const request = { namespace: options.namespace, execution: { workflowId, runId }, maximumPageSize, nextPageToken };
    const read = (): Promise<temporal.api.workflowservice.v1.IGetWorkflowExecutionHistoryReverseResponse> =>
      workflowService.getWorkflowExecutionHistoryReverse(request);
    const page = await link.call(workflowId, "server", read, signal);
    events.push(...(page.history?.events ?? []));
    if (Number(events.at(-1)?.eventId) <= lastId + 1) break;
    nextPageToken = page.nextPageToken ?? new Uint8Array();
  }
  return events.filter(({ eventId }) => Number(eventId) > lastId).reverse();
}
