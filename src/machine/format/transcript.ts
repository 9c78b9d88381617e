// What a model may see. Messages are only ever added at the end, or compacted from the front.
import type { Fields } from "../../util/json.js";
import { head } from "../../util/text.js";

export type Message =
  /** `at` is when it was sent. It is kept only by a machine with grounded fields, which works out dates from it. */
  | { role: "user"; text: string; at?: number }
  /** Written to the user by a member of staff, in a `human` state. */
  | { role: "staff"; text: string; by: string }
  /** Written by the runtime. */
  | { role: "note"; text: string }
  | {
      role: "assistant";
      text: string;
      calls?: { id: string; name: string; args: unknown }[];
      opaque?: { model: string; value: unknown };
    }
  | {
      role: "tool";
      call: string;
      name: string;
      result?: unknown;
      error?: string;
      remark?: string;
      /** The grounded fields of the state that this call ended. */
      settles?: string[];
    };

export interface Thread {
  /** Stands for the messages that were compacted away. */
  summary?: string;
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
  /** Every tool offered so far; `offer` names those of this request. */
  tools: Record<string, OfferedTool>;
  offer: string[];
  callRequired?: true;
  show?: readonly string[];
}

export interface Transcript {
  /** For the latest model call. */
  brief?: RequestSpec;
  shared: Thread;
  /** The thread of the current visit, if that is a fresh one. */
  fresh?: Thread;
  /** What a side chat has added so far. It joins the shared thread when the side chat ends. */
  side?: Message[];
}

/** All that a model request is made from. */
export interface PromptContext {
  transcript: Transcript;
  data: Fields;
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

export function contextOf(transcript: Transcript, data: Fields): PromptContext {
  const show = transcript.brief?.show;
  const shown = show ? Object.fromEntries(Object.entries(data).filter(([field]) => show.includes(field))) : data;
  return { transcript, data: shown };
}

export function resultText(result: unknown): string {
  return typeof result === "string" ? result : JSON.stringify(result ?? null);
}

const CUT = /\n\[Cut: only the first \d+ of (\d+) characters are shown\.\]$/;

/** Shortens a text and says so. One that was cut before keeps its first length. */
export function cut(text: string, length: number): string {
  if (text.length <= length) return text;
  const earlier = CUT.exec(text.slice(-100));
  const body = earlier ? text.slice(0, -earlier[0].length) : text;
  if (body.length <= length) return text;
  const kept = head(body, length);
  return `${kept}\n[Cut: only the first ${kept.length} of ${earlier?.[1] ?? text.length} characters are shown.]`;
}

/** Whether the last words in the conversation are the user's. */
export function userSpokeLast(transcript: Transcript): boolean {
  const isSpeech = (it: Message): boolean =>
    it.role === "user" || it.role === "staff" || (it.role === "assistant" && !it.calls);
  return threadOf(transcript).messages.findLast(isSpeech)?.role === "user";
}
