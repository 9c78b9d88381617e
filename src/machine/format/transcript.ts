// What a model may see. Messages are added at the end and compacted from the front. One that is taken out leaves a gap.
import type { FileRef } from "../../interfaces/file.js";
import type { Allowed } from "../../interfaces/model.js";
import { own, type Fields } from "../../util/json.js";
import { head } from "../../util/text.js";
import type { Sentences, Wording } from "../prompt/sentences.js";
import type { Patch } from "./patch.js";

/**
 * `internal` marks what no chat may read, in a machine that has one: the turns of other states, which may quote any of the
 * data, and the causes of failures. A chat reads the note `forChat` in its place, if there is one. `scratch` names
 * the state whose turn this is, where its tool calls are to end with its visit.
 */
export type Message = { internal?: true; forChat?: string; scratch?: string } &
  /** `at` is when it was sent. It is kept only by a machine with grounded fields, which works out dates from it. */
  (
    | { role: "user"; text: string; files?: FileRef[]; at?: number }
    /** Written to the user by a member of staff, in a `human` state. */
    | { role: "staff"; text: string; by: string }
    /** Written by the runtime. `about`, `files` and `tools` are set only in a request, on the notes of a visit. */
    | { role: "note"; text: string; about?: "data" | "step" | "files" | "state"; files?: FileRef[]; tools?: string[] }
    | {
        role: "assistant";
        text: string;
        /** It is code's question about values that it could not read. */
        asksValues?: true;
        calls?: { id: string; name: string; args: unknown }[];
        /** `prefix` is a digest of the request that it answered. */
        opaque?: { model: string; value: unknown; prefix?: string };
      }
    | {
        role: "tool";
        call: string;
        name: string;
        /** As the model reads it. Its files are in `files`. */
        result?: unknown;
        files?: FileRef[];
        error?: string;
        remark?: string;
        /** The grounded fields of the state that this call ended. */
        settles?: string[];
        /** The fields that it gave in vain. */
        ungrounded?: string[];
      }
  );

export interface Thread {
  /** Stands for the messages that were compacted away. */
  summary?: string;
  /** The summary covers internal turns. */
  isSummaryInternal?: true;
  messages: Message[];
}

export interface OfferedTool {
  description: string;
  parameters: Fields;
}

/** All of a model request but its messages. It is kept here so that it is stored only when it changes. */
export interface RequestSpec {
  instructions?: string;
  prompt: string;
  /** Every tool offered or declared so far; `offer` names those of this request. */
  tools: Record<string, OfferedTool>;
  offer: string[];
  /** Each form of a built-in tool that has been declared, under a name of its own, such as `finish_2`. */
  builtIns?: Record<string, OfferedTool>;
  /** The tools that a stable prefix declares ahead of their states. Absent where this state shares it with no other. */
  declared?: string[];
  /** The visit's tool turns will end with it. */
  isScratch?: true;
  callRequired?: true;
  allowed?: Allowed;
  /** The fields of the data that the model sees; all if absent. */
  show?: readonly string[];
  /** The request is a chat's, and so it sees no internal turn. */
  withoutInternal?: true;
  sentences?: Sentences;
  /** The key of the model that writes summaries. */
  summarizer?: string;
}

/**
 * Stands before the message with the index `at`. A note of the data holds only the patch `back` to the data of the note
 * before it, so the data itself is stored once.
 */
export type Note = { at: number } & ({ text: string } | { back: Patch } | Briefing);

/** A state's prompt and tools as a note, for a model with a stable prefix. No other model reads it. */
export interface Briefing {
  text: string;
  /** Keys of the request's `builtIns` or `tools`. */
  tools: string[];
}

/** What one visit has told its model beside the messages. `data` is as of the latest call. */
export interface Shown {
  data: Fields;
  notes: Note[];
  /** Absent in a fresh visit. */
  series?: Series;
}

/** A series is the visits whose requests can extend each other: those with one model that are all chats, or all not. */
export interface Series {
  key: string;
  /** The fields that the notes show, with those of the notes that they follow. `ANYTHING` may be among them. */
  seen: string[];
  /** The visit may read the `earlier` notes of its series. */
  follows?: true;
}

/** Stands among the fields that were seen where a briefing rests on more than its state shows. */
export const ANYTHING = "$anything";

export interface Transcript {
  /** For the latest model call. */
  brief?: RequestSpec;
  shared: Thread;
  /** The thread of the current visit, if that is a fresh one. */
  fresh?: Thread;
  /** What a side chat has added so far. It joins the shared thread when the side chat ends. */
  side?: Message[];
  /** For the current visit, and for its side chat. */
  shown?: Shown;
  sideShown?: Shown;
  /** The notes of visits that have ended, by the key of their series. */
  earlier?: Record<string, Shown>;
}

/** All that a model request is made from. */
export interface PromptContext {
  transcript: Transcript;
  data: Fields;
  /** Absent for a call that format 1 decided on. */
  notes?: Note[];
  series?: Series;
  /** The notes that this visit follows. */
  earlier?: Shown;
}

/** The thread that the next model call reads. */
export function threadOf({ shared, fresh, side }: Transcript): Thread {
  return side ? { ...shared, messages: [...withoutOpenRound(shared.messages), ...side] } : (fresh ?? shared);
}

/** Replaces the state's own thread, whether or not a side chat is under way. */
export function withThread(transcript: Transcript, thread: Thread): Transcript {
  return { ...transcript, [transcript.fresh ? "fresh" : "shared"]: thread };
}

export function withMessage(transcript: Transcript, message: Message): Transcript {
  if (transcript.side) return { ...transcript, side: [...transcript.side, message] };
  const thread = threadOf(transcript);
  return withThread(transcript, { ...thread, messages: [...thread.messages, message] });
}

/** Leaves out a last turn whose calls lack results, which no provider would take. */
export function withoutOpenRound(messages: Message[]): Message[] {
  const start = messages.findLastIndex(({ role }) => role !== "tool");
  const turn = messages[start];
  const calls = turn?.role === "assistant" ? (turn.calls?.length ?? 0) : 0;
  return messages.length - start - 1 < calls ? messages.slice(0, start) : messages;
}

/** Puts messages before the model's latest turn. That turn has been in no request yet, so requests still only grow. */
export function beforeLastTurn(transcript: Transcript, earlier: Message[]): Transcript {
  const isTurn = ({ role }: Message): boolean => role === "assistant";
  const inserted = (messages: Message[]): Message[] =>
    messages.toSpliced(messages.findLastIndex(isTurn), 0, ...earlier);
  if (transcript.side) return { ...transcript, side: inserted(transcript.side) };
  const thread = threadOf(transcript);
  return withThread(transcript, { ...thread, messages: inserted(thread.messages) });
}

export function shownOf({ side, shown, sideShown }: Transcript): Shown | undefined {
  return side ? sideShown : shown;
}

export function withShown(transcript: Transcript, shown: Shown): Transcript {
  return { ...transcript, [transcript.side ? "sideShown" : "shown"]: shown };
}

export function shownFields(data: Fields, show: readonly string[] | undefined): Fields {
  return show ? Object.fromEntries(Object.entries(data).filter(([field]) => show.includes(field))) : data;
}

export function isBriefing(note: Note): note is Note & Briefing {
  return "tools" in note;
}

/** The notes that are left once `drop` messages have gone. The last note of the data and the last briefing move to the front. */
export function notesAfter(notes: Note[], drop: number): Note[] {
  const gone = notes.filter(({ at }) => at < drop);
  const briefing = gone.findLast(isBriefing);
  return [
    ...(gone.some((note) => "back" in note) ? [{ at: 0, back: [] as Patch }] : []),
    ...(briefing ? [{ ...briefing, at: 0 }] : []),
    ...notes.filter(({ at }) => at >= drop).map((note) => ({ ...note, at: note.at - drop })),
  ];
}

export function followedBy(transcript: Transcript, series: Series | undefined): Shown | undefined {
  return series?.follows && own(transcript.earlier, series.key);
}

export function contextOf(whole: Transcript, data: Fields): PromptContext {
  const { shown: _shown, sideShown: _sideShown, earlier: _earlier, ...transcript } = whole;
  const shown = shownOf(whole);
  const earlier = followedBy(whole, shown?.series);
  return { transcript, ...(shown ?? { data: shownFields(data, transcript.brief?.show) }), ...(earlier && { earlier }) };
}

export function resultText(result: unknown): string {
  return typeof result === "string" ? result : JSON.stringify(result ?? null);
}

/** The mark of a cut, in any wording: a last line in brackets, with the two lengths. */
const CUT = /\n\[\D*(\d+)\D+(\d+)\D*\]$/;

/** Shortens a text and says so. One that was cut before keeps its first length. */
export function cut(text: string, length: number, sentence: Wording): string {
  if (text.length <= length) return text;
  const [mark = "", ...numbers] = CUT.exec(text.slice(-200)) ?? [];
  const wasCut = numbers.map(Number).includes(text.length - mark.length);
  const body = wasCut ? text.slice(0, -mark.length) : text;
  if (body.length <= length) return text;
  const kept = head(body, length);
  return `${kept}\n${sentence("cut", { shown: kept.length, length: wasCut ? Math.max(...numbers.map(Number)) : text.length })}`;
}
