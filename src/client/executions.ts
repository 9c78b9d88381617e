// Reads a run's executions from their histories, which needs no worker and is not billed. A client keeps those that it has
// read lately, and asks only for what is new in one that is open.
import type { WorkflowExecutionDescription } from "@temporalio/client";
import { LRUCache } from "lru-cache";
import { MEMO, type Document } from "../machine/format/wire.js";
import { untilAborted } from "../util/abort.js";
import { fields } from "../util/foreign-json.js";
import { quote } from "../util/text.js";
import { journalledIn } from "./entries.js";
import { RunNotFoundError } from "./errors.js";
import { Execution } from "./execution.js";
import { historyOf, ifGone } from "./family.js";
import { latestEvents, type HistoryEvent } from "./history.js";
import type { Link } from "./link.js";
import { decoded, valueIn } from "./payloads.js";

/** The bytes of payloads in the executions that one client keeps, and what it counts for each beside those. */
const KEPT_BYTES = 64_000_000;
const EXECUTION_BYTES = 10_000;
/** The client lacks the store, is older than the run's format, or has a connection that takes only small answers. */
const WORKER_CAN_HELP: unknown[] = ["store-failed", "invalid-setup"];

interface Kept {
  id: string;
  execution: Execution;
  /** The latest read, which the next must wait for. */
  reading: Promise<void>;
}

/** By run id. */
const kept = new WeakMap<Link, LRUCache<string, Kept>>();

/** What a reader needs to know of a run's latest execution. */
export type Latest = Pick<WorkflowExecutionDescription, "runId" | "historyLength" | "closeTime" | "memo">;

/** Names one execution. Without a `runId`, it is the latest. */
export interface Which {
  /** Of an execution that has rolled over. */
  runId?: string;
  /** Saves asking Temporal for it. */
  latest?: Latest;
  signal?: AbortSignal;
}

/** As far as its history goes now. */
export async function readExecution(link: Link, id: string, which: Which = {}): Promise<Execution> {
  const { signal } = which;
  const latest = which.runId === undefined ? (which.latest ?? (await link.describe(id, signal))) : undefined;
  const runId = which.runId ?? latest!.runId;
  const all = kept.get(link) ?? new LRUCache<string, Kept>({ maxSize: KEPT_BYTES });
  kept.set(link, all);
  const known = all.get(runId);
  if (known?.execution.isClosed) return known.execution;

  const execution = known?.execution ?? newExecution(link, id);
  const keep = (): void =>
    void all.set(runId, { id, execution, reading }, { size: Math.min(KEPT_BYTES, execution.size + EXECUTION_BYTES) });
  const isLast = (): boolean => all.peek(runId)?.reading === reading;
  // After a failure the execution may be half read, so the reads that wait fail with it.
  const reading: Promise<void> = Promise.resolve(known?.reading).then(() => readOn(link, id, runId, execution, latest));
  reading.then(
    () => isLast() && keep(),
    (error: unknown) => isLast() && !lasts(link, error) && all.delete(runId),
  );
  keep();
  await untilAborted(reading, signal);
  return execution;
}

/** `latest` describes the execution, unless it has rolled over. */
async function readOn(
  link: Link,
  id: string,
  runId: string,
  execution: Execution,
  latest: Latest | undefined,
): Promise<void> {
  const { lastId, isClosed, lacksEvents } = execution;
  if (isClosed || lacksEvents) return;
  if (!latest || latest.historyLength > lastId) {
    const fetched =
      lastId === 0 ? historyOf(link, id, runId) : latestEvents(link, id, runId, lastId, latest?.historyLength ?? 0);
    const events = await fetched.catch(ifGone);
    if (!events) throw new RunNotFoundError(`Temporal no longer keeps this part of the run ${quote(id)}.`);
    if (latest && lastId === 0 && mayBeNoRun(latest, events)) await link.read(id, { what: "status" });
    await execution.read(events);
  }
  if (!latest || latest.closeTime) execution.close();
}

/** Answers from an execution's history where that can be read, and else by asking a worker for the `document`. */
export async function readOrAsk<T>(
  link: Link,
  id: string,
  which: Which,
  document: Document,
  read: (execution: Execution) => T,
): Promise<T> {
  const execution = await readExecution(link, id, which).catch((error: unknown) =>
    WORKER_CAN_HELP.includes(fields(error).code) ? undefined : Promise.reject(error),
  );
  return execution && !execution.lacksEvents ? read(execution) : link.read<T>(id, document, which);
}

/** Reading the history again would fail in the same way. */
function lasts(link: Link, error: unknown): boolean {
  const { code } = fields(error);
  return code === "invalid-setup" || (code === "store-failed" && !link.hasStore);
}

export function forgetExecutions(link: Link, id: string): void {
  const all = kept.get(link);
  for (const [runId, known] of [...(all ?? [])]) if (known.id === id) all!.delete(runId);
}

function newExecution(link: Link, workflowId: string): Execution {
  const { namespace } = link.temporal.options;
  const execution = new Execution({ namespace, workflowId }, async (given, context, mayBeUnreadable) => {
    const payload = await decoded(link, given, context);
    execution.size += payload.data?.length ?? 0;
    try {
      return valueIn(link, payload, context);
    } catch (error) {
      if (!mayBeUnreadable) throw error;
      return {} as never;
    }
  });
  return execution;
}

/** Nothing shows yet that the workflow is an agent's. A query says what it is, if it is not. */
function mayBeNoRun({ memo = {} }: Latest, events: HistoryEvent[]): boolean {
  return !(MEMO.agent in memo) && !(MEMO.startedAt in memo) && !events.some(journalledIn);
}
