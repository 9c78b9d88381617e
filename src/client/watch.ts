// Watches a run's history, which needs no worker and is not billed. All who wait for one run through one client share
// a watch, and read the run only when it tells them that something has been decided.
import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { ACTIVITIES, MEMO, type DraftBeat } from "../machine/format/wire.js";
import { untilAborted } from "../util/abort.js";
import { followDrafts } from "./drafts.js";
import type { Latest } from "./executions.js";
import { HistoryReader, type HistoryEvent } from "./history.js";
import { hasClosed, type Link } from "./link.js";
import { IDLE_AFTER_MS } from "./long-polls.js";
import { ToolProgress } from "./progress.js";

/** A waiter is often back at once, so the polls go on for this long after the last has left. */
const LINGER_MS = 1000;
/** Where a watch had got to is remembered, so that the next wait need not read the history again. */
const REMEMBERED_RUNS = 1000;

const watches = new WeakMap<Link, LRUCache<string, Watch>>();

/** What a waiter wants beside the run's history. */
export interface Wants {
  drafts?: boolean;
  progress?: boolean;
}

export function watchOf(link: Link, id: string): Watch {
  const known = watches.get(link) ?? new LRUCache<string, Watch>({ max: REMEMBERED_RUNS });
  watches.set(link, known);
  // The id of a run that has closed may come to name another.
  if (known.get(id)?.isClosed !== false) known.set(id, new Watch(link, id));
  return known.get(id)!;
}

export class Watch {
  /** Grows with each workflow task, and when the run closes. */
  version = 0;
  isClosed = false;
  /** When the run last accepted an input from this client. */
  inputAt = 0;
  /** The run was started with `stream`. */
  streams = false;
  /** Of the model call in flight, for as long as someone wants drafts. */
  draft?: DraftBeat;
  readonly progress = new ToolProgress();
  /** The activity types of the calls in flight, by the id of the event that scheduled each. */
  private readonly calls = new Map<number, string>();
  private hasUnreadOutcome = false;
  private reader?: HistoryReader;
  private described?: Latest;
  /** The time of the latest event. */
  private eventAt = 0;
  private session?: { stop: AbortController; isCaughtUp: boolean; has: Wants; idle?: NodeJS.Timeout };
  private readonly waiters = new Set<{ check(): void; fail(error: unknown): void }>();
  private readonly reads = new Map<string, Promise<unknown>>();
  private dueRead?: Promise<unknown>;

  constructor(
    private readonly link: Link,
    readonly id: string,
  ) {}

  /** A call is in flight, or its outcome is yet to be decided on. So the run has not settled. */
  get isWorking(): boolean {
    return !this.isClosed && (this.calls.size > 0 || this.hasUnreadOutcome);
  }

  /** The execution that is being watched, as far as it is known to go. */
  get latest(): Latest | undefined {
    if (!this.described || this.isClosed) return this.described;
    const { runId, memo, historyLength } = this.described;
    return { runId, memo, historyLength: Math.max(historyLength, this.reader?.length ?? 0) };
  }

  get isThinking(): boolean {
    return [...this.calls.values()].includes(ACTIVITIES.model);
  }

  /** Resolves once the watch is up to date and the condition holds, or the run has closed. */
  async until(holds: () => boolean, signal?: AbortSignal, wants: Wants = {}): Promise<void> {
    signal?.throwIfAborted();
    if (this.isClosed) return;
    const session = (this.session ??= this.open());
    clearTimeout(session.idle);
    if (wants.progress && !session.has.progress) {
      session.has.progress = true;
      this.progress.follow(this.link, this.id, session.stop.signal, () => this.tell(() => undefined));
    }
    if (wants.drafts && !session.has.drafts) {
      session.has.drafts = true;
      followDrafts(this.link, this, session.stop.signal, (draft) => this.tell(() => (this.draft = draft)));
    }
    let waiter!: { check(): void; fail(error: unknown): void };
    const waiting = new Promise<void>((resolve, fail) => {
      waiter = { fail, check: () => void (session.isCaughtUp && (this.isClosed || holds()) && resolve()) };
    });
    this.waiters.add(waiter);
    waiter.check();
    try {
      await untilAborted(waiting, signal);
    } finally {
      this.waiters.delete(waiter);
      if (this.waiters.size === 0) session.idle = setTimeout(() => this.end(session), LINGER_MS).unref();
    }
  }

  /** Makes a read once for all who ask for it at one version. Call it only after `until`. */
  share<T>(key: string, read: () => Promise<T>): Promise<T> {
    const reading = (this.reads.get(key) ?? read()) as Promise<T>;
    const forget = (): void => void (this.reads.get(key) === reading && this.reads.delete(key));
    this.reads.set(key, reading);
    reading.then(forget, forget);
    return reading;
  }

  /** Makes a query once for all who ask it in one turn of the event loop. It is sent after them, so it is stale to none. */
  batch<T>(read: () => Promise<T>): Promise<T> {
    this.dueRead ??= setImmediate().then(() => ((this.dueRead = undefined), read()));
    return this.dueRead as Promise<T>;
  }

  private open(): NonNullable<Watch["session"]> {
    const session = { stop: new AbortController(), isCaughtUp: false, has: {} };
    this.poll(session).then(
      () => this.end(session),
      (error: unknown) => {
        if (this.session !== session) return;
        this.end(session);
        for (const waiter of this.waiters) waiter.fail(error);
      },
    );
    return session;
  }

  private end(session: NonNullable<Watch["session"]>): void {
    session.stop.abort();
    if (this.session === session) this.session = this.draft = undefined;
  }

  private tell(change: () => unknown): void {
    change();
    for (const waiter of this.waiters) waiter.check();
  }

  /** Follows each execution to its end, and then looks for the next: a rollover's, or a reset's. */
  private async poll(session: NonNullable<Watch["session"]>): Promise<void> {
    const { link, id } = this;
    const { signal } = session.stop;
    // The first answer must come quickly; after it, a restart of the server is waited out.
    const ask = <T>(work: () => Promise<T>): Promise<T> =>
      this.reader ? link.retryWhileUnavailable(work, signal) : work();
    for (;;) {
      const run = await ask(() => link.describe(id, signal));
      signal.throwIfAborted();
      this.described = run;
      this.streams = run.memo?.[MEMO.stream] === "true";
      if (hasClosed(run)) return this.tell(() => ((session.isCaughtUp = this.isClosed = true), this.advance()));
      if (this.reader?.runId !== run.runId || this.reader.isAtEnd) this.restart(run.runId);
      const reader = this.reader!;
      session.isCaughtUp = false;
      while (!reader.isAtEnd) {
        this.tell(() => (session.isCaughtUp ||= reader.length >= run.historyLength));
        await ask(() => this.readOn(reader, session.isCaughtUp, signal));
      }
    }
  }

  /** By a long poll, if there is a place for one. */
  private async readOn(reader: HistoryReader, isCaughtUp: boolean, signal: AbortSignal): Promise<void> {
    const { longPolls } = this.link;
    const quietSince = Math.max(this.eventAt, this.inputAt);
    const isBusy = !isCaughtUp || (this.isWorking && Date.now() - quietSince < IDLE_AFTER_MS);
    if (await longPolls.tryPoll(isBusy ? "busy" : "idle", () => reader.wait(signal))) return;
    if (isCaughtUp) await longPolls.rest(this.id, quietSince, signal);
    await reader.look(signal);
  }

  private restart(runId: string): void {
    this.reader = new HistoryReader(this.link, this.id, runId, (event) => this.take(event));
    this.calls.clear();
    this.progress.calls.clear();
    this.hasUnreadOutcome = false;
  }

  private take(event: HistoryEvent): void {
    this.eventAt = Math.min(Date.now(), Number(event.eventTime?.seconds) * 1000 + (event.eventTime?.nanos ?? 0) / 1e6);
    const { activityType, activityId } = event.activityTaskScheduledEventAttributes ?? {};
    const type = activityType?.name;
    if (type === ACTIVITIES.tool) this.progress.calls.set(Number(event.eventId), { activityId: activityId ?? "" });
    if (type === ACTIVITIES.model || type === ACTIVITIES.tool) this.calls.set(Number(event.eventId), type);
    // A run does not wait for every call that it has cancelled.
    const cancelled = event.activityTaskCancelRequestedEventAttributes;
    if (cancelled) this.calls.delete(Number(cancelled.scheduledEventId));
    const ended =
      event.activityTaskCompletedEventAttributes ??
      event.activityTaskFailedEventAttributes ??
      event.activityTaskTimedOutEventAttributes;
    if (ended && this.calls.delete(Number(ended.scheduledEventId))) this.hasUnreadOutcome = true;
    const gone = ended ?? event.activityTaskCanceledEventAttributes;
    if (gone) this.progress.calls.delete(Number(gone.scheduledEventId));
    if ((ended ?? cancelled) && !this.isThinking) this.draft = undefined;
    if (!event.workflowTaskCompletedEventAttributes && !event.workflowTaskFailedEventAttributes) return;
    this.hasUnreadOutcome = false;
    this.advance();
  }

  private advance(): void {
    this.version++;
    this.reads.clear();
  }
}
