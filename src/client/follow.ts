// Follows a run's trace, drafts and progress, and waits for it to settle.
import { setMaxListeners } from "node:events";
import type { Progress, Status, TraceEvent } from "../machine/definition/types/status.js";
import { firstStatus, statusOf } from "../machine/view/status.js";
import { hasEnded } from "../machine/view/phase.js";
import { untilAborted } from "../util/abort.js";
import { rangeError } from "../util/errors.js";
import { copy, equal } from "../util/json.js";
import { readOrAsk } from "./executions.js";
import { CUT_SHORT, hasClosed, type Link } from "./link.js";
import { withTrueBacklog } from "./outbox.js";
import { readTrace } from "./trace.js";
import type { Draft, FollowOptions, Run } from "./types.js";
import { watchOf, type Wants } from "./watch.js";

const ENDS_DRAFT = new Set(["model", "error", "entered", "blocked"]);
/** History does not show that no worker is up. So a run that has not settled for this long is asked. */
const PATIENCE_MS = 30_000;
const FRESH_INPUT_MS = 1000;

export function events(
  link: Link,
  id: string,
  options: FollowOptions & { follow?: boolean },
): AsyncIterable<TraceEvent> {
  return follow(link, id, options, {}) as AsyncIterable<TraceEvent>;
}

export function streamOf(link: Link, id: string): Run["stream"] {
  const stream = ({ progress, ...options }: FollowOptions & { progress?: boolean } = {}): AsyncIterable<unknown> =>
    follow(link, id, options, { drafts: true, progress });
  return stream as Run["stream"];
}

async function* follow(
  link: Link,
  id: string,
  { after = 0, signal, follow: live = true }: FollowOptions & { follow?: boolean },
  wants: Wants,
): AsyncIterable<TraceEvent | Draft | Progress> {
  if (!Number.isInteger(after) || after < 0) throw rangeError("`after` must be the `seq` of a trace event, or 0.");
  if (!live) return yield* eventsAfter(after, (seq) => readTrace(link, id, seq, { signal }));
  // One signal may end many followers, and each removes its listeners.
  if (signal) setMaxListeners(0, signal);
  const watch = watchOf(link, id);
  let [seen, draftsEndAt, shown] = [-1, 0, ""];
  const read = async (seq: number): ReturnType<typeof readTrace> => {
    const once = (): ReturnType<typeof readTrace> => {
      const shared = watch.share(`trace ${seq}`, () => readTrace(link, id, seq, { latest: watch.latest }));
      return untilAborted(shared, signal);
    };
    // The first answer must come quickly; after it, a deploy or a restart is waited out.
    return seen < 0 ? once() : link.retryWhileUnavailable(once, signal);
  };
  // A draft comes after the events that led to its call, and before the one that ends it.
  const newDraft = (): Draft | undefined => {
    const { draft, isThinking } = watch;
    const isDue = wants.drafts && draft && isThinking && draft.seq >= draftsEndAt && draft.seq <= after;
    return isDue && draft.text !== shown ? { type: "draft", state: draft.state, text: draft.text } : undefined;
  };
  // By call, with null for one that has ended. The trace may tell of that before the watch does.
  const told = new Map<string, Progress | null>();
  const isNews = (it: Progress): boolean => told.get(it.call) !== null && !equal(told.get(it.call), it);
  const newProgress = (): Progress | undefined => (wants.progress ? watch.progress.latest.find(isNews) : undefined);

  for (;;) {
    await watch.until(() => watch.version !== seen || (newDraft() ?? newProgress()) !== undefined, signal, wants);
    const { version, isClosed } = watch;
    for await (const event of version === seen ? [] : eventsAfter(after, read)) {
      if (ENDS_DRAFT.has(event.type)) [draftsEndAt, shown] = [event.seq, ""];
      if (wants.progress && event.type === "result") told.set(event.call, null);
      after = event.seq;
      yield event;
    }
    if (isClosed) return;
    seen = version;
    // At a newer version it may be of a call that has not been yielded yet.
    const progress = watch.version === seen ? newProgress() : undefined;
    if (progress) {
      told.set(progress.call, progress);
      yield { ...progress };
    }
    const draft = newDraft();
    if (!draft) continue;
    shown = draft.text;
    yield draft;
  }
}

async function* eventsAfter(
  after: number,
  read: (after: number) => ReturnType<typeof readTrace>,
): AsyncIterable<TraceEvent> {
  for (let more = true; more;) {
    const page = await read(after);
    more = page.more;
    after = page.events.at(-1)?.seq ?? after;
    for (const event of page.events) yield copy(event);
  }
}

export async function status(link: Link, id: string): Promise<Status> {
  const found = await reportedStatus(link, id);
  if (!found.outbox || !hasEnded(found) || !hasClosed(await link.describe(id))) return found;
  // The run may have started more couriers between its answer and its closing.
  return withTrueBacklog(link, await reportedStatus(link, id));
}

async function reportedStatus(link: Link, id: string): Promise<Status> {
  const { value, cutShort } = await link.readWithClosure<Status>(id, { what: "status" });
  return cutShort ? asCutShort(value) : value;
}

/** As of the latest decision in history. */
export async function recordedStatus(link: Link, id: string): Promise<Status> {
  const latest = await link.describe(id);
  const found = await readOrAsk(link, id, { latest }, { what: "status" }, ({ record: { snapshot } }) =>
    copy(snapshot ? statusOf(snapshot) : firstStatus(id, latest.type)),
  );
  return CUT_SHORT.includes(latest.status.code) ? asCutShort(found) : found;
}

/** For a workflow that was terminated or timed out, which the run itself cannot know. */
function asCutShort(status: Status): Status {
  const nothing = { approvals: [], blocked: undefined, held: undefined, output: undefined };
  return { ...status, phase: "failed", settled: true, ...nothing };
}

export async function settled(link: Link, id: string, signal?: AbortSignal): Promise<Status> {
  if (signal) setMaxListeners(0, signal);
  let watch = watchOf(link, id);
  const read = async (): Promise<Status> => {
    signal?.throwIfAborted();
    const shared = watch.batch(() => status(link, id));
    return structuredClone(await untilAborted(shared, signal));
  };
  // Just after an input the run is most often at work, and history shows that for nothing.
  const isFresh = Date.now() - watch.inputAt < FRESH_INPUT_MS;
  if (isFresh) await watch.until(() => true, signal);
  let seen = watch.version;
  let current = isFresh && watch.isWorking ? undefined : await read();
  while (!current?.settled) {
    const patience = AbortSignal.timeout(PATIENCE_MS);
    await watch
      .until(() => watch.version !== seen && !watch.isWorking, signal ? AbortSignal.any([signal, patience]) : patience)
      .catch((error: unknown) => (error === patience.reason ? undefined : Promise.reject(error)));
    watch = watchOf(link, id);
    seen = watch.version;
    current = await link.retryWhileUnavailable(read, signal);
  }
  return current;
}
