// Calls to Temporal, with a deadline and with errors in Stateline's terms.
import { once, setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Client as TemporalClient,
  QueryNotRegisteredError,
  QueryRejectedError,
  type ClientOptions as TemporalClientOptions,
  type WorkflowExecutionDescription,
} from "@temporalio/client";
import type { Channels } from "../bus/channel.js";
import type { FileStore } from "../interfaces/file-store.js";
import { readPages } from "../machine/format/pages.js";
import { QUERIES, type Document, type ReadPage, type ReadRequest } from "../machine/format/wire.js";
import { fileStoreOf } from "../store/files.js";
import { codedError } from "../util/errors.js";
import { UnavailableError, unsentAfter } from "./errors.js";
import { explain } from "./explain.js";
import { LongPolls } from "./long-polls.js";

/** Temporal's numbers for the statuses TERMINATED and TIMED_OUT. */
export const CUT_SHORT = [5, 7];
const PATIENCE_MS = 60_000;

interface CallOptions {
  signal?: AbortSignal;
  runId?: string;
}

/** An execution that has rolled over has closed, but its run has not. */
export function hasClosed({ closeTime, status }: WorkflowExecutionDescription): boolean {
  return closeTime !== undefined && status.name !== "CONTINUED_AS_NEW";
}

export class Link {
  readonly temporal: TemporalClient;
  readonly fileStore: FileStore | undefined;
  /** Temporal rejects the queries of this client for a workflow that has not closed cleanly, and says how it closed. */
  private readonly rejectingClient: TemporalClient;
  private readonly lastSent = new Map<string, Promise<void>>();
  private readonly closing = new AbortController();
  private readonly calls = new Map<Promise<unknown>, () => void>();

  constructor(
    options: TemporalClientOptions,
    readonly taskQueue: string,
    readonly timeoutMs: number,
    /** Set where the client has a bus. */
    readonly channels?: Channels,
    readonly longPolls = new LongPolls(),
  ) {
    this.temporal = new TemporalClient(options);
    this.fileStore = fileStoreOf(options.dataConverter ?? {}, this.temporal.options.namespace);
    this.rejectingClient = new TemporalClient({
      ...options,
      workflow: { queryRejectCondition: "NOT_COMPLETED_CLEANLY" },
    });
  }

  get hasStore(): boolean {
    return this.temporal.options.dataConverter.externalStorage !== undefined;
  }

  /** `needs` says who must answer; a call that needs `"time"` has no deadline. */
  async call<T>(
    id: string,
    needs: "server" | "worker" | "time",
    work: () => Promise<T>,
    signal?: AbortSignal,
  ): Promise<T> {
    const stop = new AbortController();
    // The SDK adds a listener for each request, and one long wait makes many.
    setMaxListeners(0, stop.signal);
    const abort = (): void => stop.abort();
    const signals = signal ? [this.closing.signal, signal] : [this.closing.signal];
    for (const each of signals) each.throwIfAborted();
    signal?.addEventListener("abort", abort, { once: true });
    const deadline = needs === "time" ? undefined : Date.now() + this.timeoutMs;
    const timed = deadline === undefined ? work : (): Promise<T> => this.temporal.withDeadline(deadline, work);
    const call = this.temporal.withAbortSignal(stop.signal, timed);
    this.calls.set(call, abort);
    const forget = (): boolean => this.calls.delete(call);
    call.then(forget, forget);
    // The SDK notices neither the deadline nor the signal while it waits to retry.
    const timer = deadline === undefined ? undefined : setTimeout(abort, this.timeoutMs);
    const stopped = once(stop.signal, "abort").then(() => Promise.reject(new Error("The call was given up.")));
    try {
      return await Promise.race([call, stopped]);
    } catch (error) {
      for (const each of signals) each.throwIfAborted();
      const failed = { error, id, needsWorker: needs === "worker", timedOut: stop.signal.aborted, deadline };
      throw await explain(failed, this, this.timeoutMs);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
  }

  /**
   * Sends to one run in the order of the calls, and one at a time: Temporal takes only ten updates at once, in any
   * order. If one times out, those behind it are not sent.
   */
  inTurn(id: string, send: () => Promise<void>): Promise<void> {
    const afterFailure = (error: unknown): Promise<void> =>
      error instanceof UnavailableError ? unsentAfter(error) : send();
    const sent = this.lastSent.get(id)?.then(send, afterFailure) ?? send();
    const forget = (): void => void (this.lastSent.get(id) === sent && this.lastSent.delete(id));
    this.lastSent.set(id, sent);
    sent.then(forget, forget);
    return sent;
  }

  /** Retries through a restart of the server or the workers. */
  async retryWhileUnavailable<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (let giveUpAt: number | undefined; ;) {
      try {
        return await work();
      } catch (error) {
        giveUpAt ??= Date.now() + PATIENCE_MS;
        if (!(error instanceof UnavailableError) || Date.now() > giveUpAt) throw error;
        await this.pause(250, signal);
      }
    }
  }

  async pause(ms: number, signal?: AbortSignal): Promise<void> {
    await sleep(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
  }

  read<T>(id: string, document: Document, { signal, runId }: CallOptions = {}): Promise<T> {
    return readPages<T>(document, (request) => this.query(this.temporal, id, request, { signal, runId }));
  }

  /** As `read`, and also tells whether the workflow was terminated or timed out, which the run itself cannot know. */
  async readWithClosure<T>(id: string, document: Document): Promise<{ value: T; cutShort: boolean }> {
    try {
      return {
        value: await readPages<T>(document, (request) => this.query(this.rejectingClient, id, request, {})),
        cutShort: false,
      };
    } catch (error) {
      if (!(error instanceof QueryRejectedError)) throw error;
      return { value: await this.read<T>(id, document), cutShort: CUT_SHORT.includes(error.status) };
    }
  }

  describe(id: string, signal?: AbortSignal): Promise<WorkflowExecutionDescription> {
    return this.call(id, "server", () => this.temporal.workflow.getHandle(id).describe(), signal);
  }

  /** Closing a connection under a call that is retrying throws where nothing can catch it, so calls end first. */
  async drain(): Promise<void> {
    this.closing.abort(codedError("client-closed", "The client has been closed."));
    this.longPolls.wake();
    for (const abort of this.calls.values()) abort();
    await Promise.allSettled(this.calls.keys());
  }

  private query(
    client: TemporalClient,
    id: string,
    request: ReadRequest,
    { signal, runId }: CallOptions,
  ): Promise<ReadPage> {
    const handle = client.workflow.getHandle(id, runId);
    const ask = (): Promise<ReadPage> => handle.query(QUERIES.read, { ...request, store: this.hasStore });
    // The SDK gives this name to any query that a worker fails. The worker drops its copy of the run, which may be the cure.
    const ifFailed =
      (retry: typeof ask) =>
      (error: unknown): Promise<ReadPage> =>
        error instanceof QueryNotRegisteredError ? retry() : Promise.reject(error);
    // A third try comes after the task that was under way.
    const askLater = (): Promise<ReadPage> => this.pause(250, signal).then(ask);
    return this.call(id, "worker", () => ask().catch(ifFailed(ask)).catch(ifFailed(askLater)), signal);
  }
}
