// A worker and a client on the suite's real Temporal server, on a task queue of their own.
import { randomUUID } from "node:crypto";
import { Client as TemporalClient, Connection } from "@temporalio/client";
import { connect, type ClientOptions, type Run, type Status, type TraceEvent } from "stateline/client";
import { createWorker, type WorkerOptions } from "stateline/worker";
import { inject, vi } from "vitest";
import { bundleOf } from "./bundles.js";
import "./runtime.js";

export type Rig = Awaited<ReturnType<typeof startRig>>;

export async function startRig(options: WorkerOptions & { client?: ClientOptions; idle?: boolean }) {
  const { address = inject("address"), namespace = inject("namespace"), taskQueue = `test-${randomUUID()}` } = options;
  const target = { address, namespace, taskQueue };
  const client = await connect({ ...target, store: options.store, timeout: "60s", ...options.client });
  const connection = await Connection.connect({ address });
  let stop: (() => Promise<void>) | undefined;

  const rig = {
    ...target,
    target,
    client,
    /** Temporal's own client, for plain signals, updates and histories. */
    temporal: new TemporalClient({ connection, namespace }),
    /** Stops the worker if one runs, and starts another: with other `agents`, that is a deploy. */
    async startWorker(changes: Partial<WorkerOptions> = {}) {
      const merged = { ...options, ...target, ...changes };
      const bundle = await bundleOf(merged);
      await rig.stopWorker();
      const worker = await createWorker({ ...merged, bundle });
      const running = worker.run();
      stop = () => (worker.shutdown(), running);
    },
    async stopWorker() {
      const stopping = stop?.();
      stop = undefined;
      await stopping;
    },
    async close() {
      await rig.stopWorker();
      await client.close();
      await connection.close();
    },
  };
  if (!options.idle) await rig.startWorker();
  return rig;
}

/** Waits for a condition, and returns its value. */
export function until<T>(condition: () => T | Promise<T>, timeout = 60_000) {
  return vi.waitUntil(condition, { timeout, interval: 100 }) as Promise<NonNullable<Exclude<T, false>>>;
}

export function statusWhere<R extends Pick<Run, "status">>(run: R, holds: (status: Status) => unknown) {
  return until(async () => {
    const status = await run.status();
    return holds(status) ? status : undefined;
  });
}

/** The trace so far, or its events of one type. */
export async function traceOf<T extends TraceEvent["type"]>(run: Pick<Run, "events">, type?: T) {
  const events = [];
  for await (const event of run.events({ follow: false })) if (!type || event.type === type) events.push(event);
  return events as (TraceEvent & { type: T })[];
}

/** A promise that the test settles, to hold a tool or a model at a known point. */
export function gate<T = void>() {
  let open!: (value: T) => void;
  const opened = new Promise<T>((resolve) => (open = resolve));
  return { open, opened };
}

/** A run's history as text, with its payloads decoded. */
export async function historyText({ temporal }: Rig, id: string) {
  const text = (value: unknown): string => {
    if (value instanceof Uint8Array) return Buffer.from(value).toString();
    return typeof value === "object" && value ? Object.values(value).map(text).join(" ") : String(value);
  };
  return text(await temporal.workflow.getHandle(id).fetchHistory());
}

export async function all<T>(items: AsyncIterable<T>) {
  const found: T[] = [];
  for await (const item of items) found.push(item);
  return found;
}
