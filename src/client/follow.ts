// Follows a run by polling its description, which needs no worker, and queries it only when its history has grown.
import type { WorkflowExecutionDescription } from "@temporalio/client";
import type { Payload } from "@temporalio/common";
import type { TraceEvent } from "../machine/definition/types/status.js";
import { ACTIVITIES, MEMO, type DraftBeat } from "../machine/format/wire.js";
import { rangeError } from "../util/errors.js";
import type { Link } from "./link.js";
import { readTrace } from "./trace.js";
import type { Draft, FollowOptions } from "./types.js";

const POLL_MS = 100;
const IDLE_POLL_MS = 1000;
/** The longest pause between polls of a run that streams, since someone is watching it. */
const IDLE_STREAM_POLL_MS = 200;
const ENDS_DRAFT = new Set(["model", "error", "entered", "blocked"]);

export function follow(
  link: Link,
  id: string,
  options: FollowOptions & { follow?: boolean },
  drafts: false,
): AsyncIterable<TraceEvent>;
export function follow(link: Link, id: string, options: FollowOptions, drafts: true): AsyncIterable<TraceEvent | Draft>;
export async function* follow(
  link: Link,
  id: string,
  { after = 0, signal, follow: live = true }: FollowOptions & { follow?: boolean },
  drafts: boolean,
): AsyncIterable<TraceEvent | Draft> {
  if (!Number.isInteger(after) || after < 0) throw rangeError("`after` must be the `seq` of a trace event, or 0.");
  let [seen, draftsEndAt, wait] = ["", 0, POLL_MS];
  let shown: Draft | undefined;
  // The first answer must come quickly; after it, a deploy or a restart is waited out.
  const ask = <T>(work: () => Promise<T>): Promise<T> => (seen ? link.retryWhileUnavailable(work, signal) : work());

  for (;;) {
    const polledAt = Date.now();
    const run = await ask(() => link.describe(id, signal));
    const position = `${run.runId}/${run.historyLength}`;
    const streams = drafts && run.memo?.[MEMO.stream] === "true";
    const beat = streams ? await draftOf(link, run) : undefined;

    for (let more = position !== seen; more;) {
      const page = await ask(() => readTrace(link, id, after, signal));
      for (const event of page.events) {
        if (ENDS_DRAFT.has(event.type)) [draftsEndAt, shown] = [event.seq, undefined];
        after = event.seq;
        yield event;
      }
      more = page.more;
    }
    if (!live || !["RUNNING", "CONTINUED_AS_NEW", "PAUSED"].includes(run.status.name)) return;

    if (beat && beat.seq >= draftsEndAt && beat.text !== (shown?.text ?? "")) {
      shown = { type: "draft", state: beat.state, text: beat.text };
      yield shown;
    }
    const busy = position !== seen || (streams && (run.raw.pendingActivities?.length ?? 0) > 0);
    wait = busy ? POLL_MS : Math.min(streams ? IDLE_STREAM_POLL_MS : IDLE_POLL_MS, wait * 1.2);
    seen = position;
    await link.pause(Math.max(10, polledAt + wait - Date.now()), signal);
  }
}

async function draftOf(link: Link, run: WorkflowExecutionDescription): Promise<DraftBeat | undefined> {
  const activity = run.raw.pendingActivities?.find(({ activityType }) => activityType?.name === ACTIVITIES.model);
  let payloads: Payload[] = activity?.heartbeatDetails?.payloads ?? [];
  const { payloadCodecs, payloadConverter } = link.temporal.options.loadedDataConverter;
  if (payloads.length === 0) return undefined;
  for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads);
  const beat = payloadConverter.fromPayload<DraftBeat | undefined>(payloads[0]!);
  // Temporal keeps the last heartbeat of an attempt that failed.
  return beat && beat.attempt !== activity?.attempt ? { ...beat, text: "" } : beat;
}
