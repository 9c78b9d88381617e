// Calls to Temporal, with a deadline and with errors in Stateline's terms.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Client as TemporalClient,
  isGrpcServiceError,
  QueryRejectedError,
  WorkflowNotFoundError,
  type ClientOptions as TemporalClientOptions,
  type WorkflowExecutionDescription,
} from "@temporalio/client";
import { readPages } from "../machine/pages.js";
import { quote } from "../machine/text.js";
import { QUERIES, type Document, type ReadPage, type ReadRequest } from "../machine/wire.js";
import { RunNotFoundError, UnavailableError } from "./errors.js";

const GRPC = { cancelled: 1, deadlineExceeded: 4, resourceExhausted: 8, failedPrecondition: 9, unavailable: 14 };
/** Temporal's numbers for a workflow that was ended from outside. */
const CUT_SHORT = [5, 7];
const PATIENCE_MS = 60_000;
/** For a lookup that only improves an error. */
const ASIDE_MS = 3000;

interface CallOptions {
  signal?: AbortSignal;
  runId?: string;
}

export class Link {
  readonly temporal: TemporalClient;
  /** Its queries are rejected where the workflow has not closed cleanly, which tells that it has not. */
  private readonly wary: TemporalClient;
  private readonly closing = new AbortController();
  private readonly calls = new Map<Promise<unknown>, () => void>();

  constructor(
    options: TemporalClientOptions,
    readonly taskQueue: string,
    private readonly timeoutMs: number,
  ) {
    this.temporal = new TemporalClient(options);
    this.wary = new TemporalClient({ ...options, workflow: { queryRejectCondition: "NOT_COMPLETED_CLEANLY" } });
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
    // The deadline is a timer of ours, because the SDK goes on retrying a server that is down.
    const timer = needs === "time" ? undefined : setTimeout(abort, this.timeoutMs);
    const call = this.temporal.withAbortSignal(stop.signal, work);
    this.calls.set(call, abort);
    try {
      return await call;
    } catch (error) {
      for (const each of signals) each.throwIfAborted();
      throw await this.explain(error, id, needs, stop.signal.aborted);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      this.calls.delete(call);
    }
  }

  /** Rides out a restart of the server or the workers. */
  async patiently<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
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
  async readWary<T>(id: string, document: Document, signal?: AbortSignal): Promise<{ value: T; cutShort: boolean }> {
    try {
      return {
        value: await readPages<T>(document, (request) => this.query(this.wary, id, request, { signal })),
        cutShort: false,
      };
    } catch (error) {
      if (!(error instanceof QueryRejectedError)) throw error;
      return { value: await this.read<T>(id, document, { signal }), cutShort: CUT_SHORT.includes(error.status) };
    }
  }

  describe(id: string, signal?: AbortSignal): Promise<WorkflowExecutionDescription> {
    return this.call(id, "server", () => this.temporal.workflow.getHandle(id).describe(), signal);
  }

  /** Closing a connection under a call that is retrying throws where nothing can catch it, so calls end first. */
  async drain(): Promise<void> {
    this.closing.abort(new Error("The client has been closed."));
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
    return this.call(
      id,
      "worker",
      () => handle.query<ReadPage, [ReadRequest]>(QUERIES.read, { ...request, store: this.hasStore }),
      signal,
    );
  }

  private async explain(cause: unknown, id: string, needs: string, timedOut: boolean): Promise<unknown> {
    const { namespace } = this.temporal.options;
    if (cause instanceof WorkflowNotFoundError) {
      return new RunNotFoundError(
        `There is no run ${quote(id)} in the namespace ${quote(namespace)}. \`stateline runs\` lists them.`,
        { cause },
      );
    }
    const code: number | undefined = grpcCodeOf(cause);
    const detail = String((cause as Error | undefined)?.cause ?? cause);
    // Temporal says this after a few workflow tasks have timed out, as when workers are killed, until one succeeds.
    if (code === GRPC.failedPrecondition && /Workflow Task in failed state/i.test(detail)) {
      const remedy = "If this lasts, its page in Temporal UI shows why.";
      return new UnavailableError(`The run ${quote(id)} cannot answer until a worker completes its task. ${remedy}`, {
        cause,
      });
    }
    const noPoller = code === GRPC.failedPrecondition && /poller|worker/i.test(detail);
    if (needs === "worker" && code !== GRPC.unavailable && (timedOut || noPoller || code === GRPC.deadlineExceeded)) {
      const run = await this.describe(id, AbortSignal.timeout(ASIDE_MS)).catch(() => undefined);
      const remedy = run
        ? `Check that one is running on its task queue, ${quote(run.taskQueue)}.`
        : "Check that one is running, and that Temporal is up.";
      return new UnavailableError(
        `No worker answered for the run ${quote(id)} within ${this.timeoutMs / 1000} s. ${remedy}`,
        { cause },
      );
    }
    const transient = [GRPC.cancelled, GRPC.deadlineExceeded, GRPC.resourceExhausted, GRPC.unavailable];
    if (!timedOut && (code === undefined || !transient.includes(code))) return cause;
    return new UnavailableError("Temporal did not answer. Check that the server is up, then try again.", { cause });
  }
}

export function grpcCodeOf(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error && error.cause ? grpcCodeOf(error.cause) : undefined;
}
