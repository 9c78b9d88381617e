// The notes of one visit: the data, then what has changed in it, and reminders. Each keeps its place among the
// messages, so that a request begins with the one before it. They end with the visit, as the next may `show` less,
// unless briefing.ts finds that the next may read them.

import { own } from "../../../util/json.js";
import { listOf } from "../../../util/text.js";
import type { ModelDef } from "../../definition/kinds/model.js";
import type { RunDraft } from "../../engine/draft.js";
import { diff } from "../../format/patch.js";
import { isBriefing, shownFields, shownOf, withShown, type Note } from "../../format/transcript.js";
import { isGap, visibleThread } from "../../prompt/visible.js";

/** Adds what the model must be told before its next call. `hasHeard` is set where a message has just come. */
export function addNotes(draft: RunDraft, state: ModelDef, hasHeard: boolean): void {
  const { run, sentence, transcript } = draft;
  const { messages } = visibleThread(transcript);
  const before = shownOf(transcript);
  const data = shownFields(run.data, transcript.brief!.show);
  const at = messages.length;
  const added: Note[] = [];
  const told = before?.notes.filter((note) => !isBriefing(note)) ?? [];

  const back = diff(data, before?.data ?? {});
  if (back) added.push({ at, back: told.some((note) => "back" in note) ? back : [] });
  // A chat's text beside a call is no reply.
  const turn = messages.findLastIndex(({ role }) => role === "assistant");
  const last = messages[turn];
  const text = sentence("textNotShown");
  const isUnshown = state.chat && before && last?.role === "assistant" && last.calls && last.text.trim() !== "";
  const visitBegan = told[0]?.at ?? 0;
  const isTold = told.some((note) => note.at > turn && "text" in note && note.text === text);
  if (isUnshown && turn >= visitBegan && !isTold) added.push({ at, text });
  const missing = state.collect?.filter((field) => own(run.data, field) === undefined) ?? [];
  if (missing.length > 0 && (hasHeard || !before))
    added.push({ at, text: sentence("toRecord", { fields: listOf(missing) }) });
  // On a second payment, a weak model would leave the first one's payee in place.
  const earlier = (!before && state.collect?.filter((field) => (own(run.data, field) ?? null) !== null)) || [];
  if (earlier.length > 0) added.push({ at, text: sentence("earlierValues", { fields: listOf(earlier) }) });
  // A request may not end with the model's own turn.
  const endsWell =
    (added.at(-1) ?? told.at(-1))?.at === at ||
    (messages.findLast((it) => !isGap(it))?.role ?? "assistant") !== "assistant";
  if (!endsWell) added.push({ at, text: sentence("goOn") });
  draft.transcript = withShown(transcript, { data, notes: [...(before?.notes ?? []), ...added] });
}
