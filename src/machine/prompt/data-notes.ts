// Puts a visit's notes among its messages. The first note of the data shows all of it, and later ones what has changed.
import { isFile } from "../../interfaces/file.js";
import { equal, formatPath, isRecord, own, type Fields } from "../../util/json.js";
import { applyPatch, diff } from "../format/patch.js";
import { cut, isBriefing, type Message, type Note, type Shown } from "../format/transcript.js";
import { describeFiles, filesField } from "./files.js";
import type { Wording } from "./sentences.js";
import { isGap } from "./visible.js";

/** The notes of a visit, after those that it follows. Its first note of the data then shows only what has changed. */
export function joinNotes(earlier: Shown | undefined, { data, notes }: Pick<Shown, "data" | "notes">): Note[] {
  if (!earlier) return notes;
  const [first, ...later] = notes.filter((note) => "back" in note);
  const onEntry = later.reduceRight((after, { back }) => applyPatch(after, back), data);
  const back = diff(onEntry, earlier.data) ?? {};
  return [...earlier.notes, ...notes.map((note) => (note === first ? { at: note.at, back } : note))];
}

/** `limit` is the most characters for one note of the data. */
export function withNotes(
  messages: Message[],
  notes: Note[],
  latest: Fields,
  limit: number,
  sentence: Wording,
): Message[] {
  const first = notes.find((note) => "back" in note);
  const before = new Map<number, Message[]>();
  let data = latest;
  for (const note of notes.toReversed()) {
    let message: Message;
    const at = Math.min(note.at, messages.length);
    if (isBriefing(note)) message = { role: "note", about: "state", text: note.text, tools: note.tools };
    else if ("text" in note) message = { role: "note", about: "step", text: note.text };
    else if (note === first) message = dataNote(sentence("data", { json: cut(jsonOf(data), limit, sentence) }), data);
    else {
      const earlier = applyPatch(data, note.back);
      const changes = changesOf(earlier, data, [], sentence);
      data = earlier;
      const lines = cut(changes.map(({ line }) => line).join("\n"), limit, sentence);
      if (changes.length > 0) message = dataNote(sentence("dataChanged", { changes: lines }), changes);
      // No value has changed, but a request may not end with the model's own turn.
      else if (endsWithTurn(messages, at) && !before.get(at)?.some((it) => "about" in it && it.about !== "state"))
        message = { role: "note", about: "step", text: sentence("goOn") };
      else continue;
    }
    before.set(at, [message, ...(before.get(at) ?? [])]);
  }
  const places = [...before.keys()].sort((a, b) => a - b);
  const parts = places.flatMap((at, index) => [before.get(at)!, messages.slice(at, places[index + 1])]);
  return messages.slice(0, places[0]).concat(...parts);
}

function endsWithTurn(messages: Message[], length: number): boolean {
  return messages.findLast((message, index) => index < length && !isGap(message))?.role === "assistant";
}

/** `shown` holds the values that the text shows. */
function dataNote(text: string, shown: unknown): Message {
  return { role: "note", about: "data", text, ...filesField(shown) };
}

function jsonOf(value: unknown): string {
  return JSON.stringify(describeFiles(value));
}

interface Change {
  line: string;
  value?: unknown;
}

/** A shorter text that has grown is shown whole. */
const MIN_GROWN_TEXT = 200;

function changesOf(before: unknown, after: unknown, place: string[], sentence: Wording): Change[] {
  if (equal(before, after)) return [];
  if (isRecord(before) && isRecord(after) && !isFile(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
    return [...keys].flatMap((key) => changesOf(own(before, key), own(after, key), [...place, key], sentence));
  }
  const path = formatPath("", place);
  if (after === undefined) return [{ line: sentence("fieldCleared", { path }) }];
  const added = addedTo(before, after);
  const value = added ?? after;
  return [{ line: sentence(added === undefined ? "fieldSet" : "fieldGrown", { path, json: jsonOf(value) }), value }];
}

/** What a list or a long text has gained at its end, if that is all that has changed. */
function addedTo(before: unknown, after: unknown): unknown {
  if (typeof before === "string" && typeof after === "string")
    return before.length >= MIN_GROWN_TEXT && after.startsWith(before) ? after.slice(before.length) : undefined;
  if (!Array.isArray(before) || !Array.isArray(after) || before.length === 0) return undefined;
  return before.every((item, index) => equal(item, after[index])) ? after.slice(before.length) : undefined;
}
