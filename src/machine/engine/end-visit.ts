// What a visit leaves in the transcript for those that come after it.
import { BUILT_INS } from "../../interfaces/built-ins.js";
import { bytes } from "../../util/json.js";
import { followedBy, type Message, type Shown, type Transcript } from "../format/transcript.js";
import { joinNotes } from "../prompt/data-notes.js";
import { standInFor } from "../prompt/visible.js";
import type { RunDraft } from "./draft.js";

/** Most models never read a series, so no compaction may shorten it. Past this it begins again. */
export const MAX_SERIES_BYTES = 200_000;

export function endVisit(draft: RunDraft): void {
  const { transcript, run } = draft;
  // A visit that waits for a detour to end goes on from its turns.
  const isOver = ({ scratch }: Message): boolean =>
    scratch !== undefined && !run.detours?.some(({ state }) => state === scratch);
  const { shared } = transcript;
  draft.transcript = {
    ...withEnded(transcript, transcript.shown),
    ...(shared.messages.some(isOver) && { shared: { ...shared, messages: withoutScratch(shared.messages, isOver) } }),
    shown: undefined,
  };
}

/** Keeps the notes of a visit that has ended, for the next one of its series. */
export function withEnded(transcript: Transcript, shown: Shown | undefined): Transcript {
  if (!shown?.series) return transcript;
  const { key, seen } = shown.series;
  const notes = joinNotes(followedBy(transcript, shown.series), shown);
  const ended: Shown = { data: shown.data, notes, series: { key, seen } };
  const { [key]: _replaced, ...others } = transcript.earlier ?? {};
  const isKept = notes.length > 0 && bytes(ended) <= MAX_SERIES_BYTES;
  return { ...transcript, earlier: isKept ? { ...transcript.earlier, [key]: ended } : transcript.earlier && others };
}

/** No later visit will read any note that has been made so far. */
export function withoutSeries(transcript: Transcript): Transcript {
  const alone = (shown: Shown | undefined): Shown | undefined => shown && { ...shown, series: undefined };
  return { ...transcript, shown: alone(transcript.shown), sideShown: alone(transcript.sideShown), earlier: undefined };
}

/**
 * Takes out the calls to a state's own tools, and their results. Each message leaves a gap, or a note where it was the
 * result of a write. Calls to built-in tools stay, since they say what the state concluded and which words it has read.
 */
function withoutScratch(messages: Message[], isOver: (message: Message) => boolean): Message[] {
  const isBuiltIn = ({ name }: { name: string }): boolean => BUILT_INS.includes(name);
  const result: Message[] = [];
  // A note may not stand between a call that stays and its result.
  const standIns: Message[] = [];
  for (const original of messages) {
    if (original.role !== "tool") result.push(...standIns.splice(0));
    const message = isOver(original) ? { ...original, scratch: undefined } : original;
    if (message === original) result.push(message);
    else if (message.role === "tool") (isBuiltIn(message) ? result : standIns).push(kept(message, isBuiltIn(message)));
    else if (message.role === "assistant") {
      const calls = message.calls!.filter(isBuiltIn);
      const isWhole = calls.length === message.calls!.length;
      result.push(kept(isWhole ? message : { ...message, calls, opaque: undefined }, calls.length > 0));
    }
  }
  return [...result, ...standIns];
}

function kept(message: Message, stays: boolean): Message {
  return stays ? message : standInFor(message);
}
