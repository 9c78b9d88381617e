// Assembles a model request from a run's context, small enough for the model that is to read it.
import type { FileRef } from "../../interfaces/file.js";
import type { ModelMessage, ModelRequest } from "../../interfaces/model.js";
import { bytes, copy, digest, isRecord } from "../../util/json.js";
import { wellFormedJson } from "../../util/text.js";
import { BYTES_PER_TOKEN } from "../../util/tokens.js";
import type { Confirmation } from "../format/snapshot.js";
import {
  isBriefing,
  notesAfter,
  resultText,
  type Message,
  type PromptContext,
  type Thread,
} from "../format/transcript.js";
import { capResults, compact, sizeOf, squeeze } from "./compaction.js";
import { withNotes } from "./data-notes.js";
import { describeFiles, filesOf, hasFiles, placeFiles } from "./files.js";
import { callNamer, plainLayout, stableLayout, type Layout } from "./layout.js";
import { wordingOf, type Sentences, type Wording } from "./sentences.js";
import { isGap, visibleThread } from "./visible.js";

/** Shares of the context window: where compaction starts, what it leaves, and the most for one tool result and for declared tools. */
const FULL = 0.8;
const COMPACTED = 0.5;
const ONE_RESULT = 0.25;
const DECLARED = 0.25;

export interface Assembled {
  /** A copy, whose text is well-formed. Providers refuse half of a character, even escaped. */
  request: ModelRequest;
  /** The bytes of its text, where they are known. */
  size?: number;
  /** Set when the request leaves out messages; the run then drops them too, so that later requests share a prefix. */
  compacted?: { drop: number; summary: string };
  /** Gives a digest of the request, to keep beside the reasoning in its answer. */
  prefix?: () => string;
  /** The files that go with each of the request's messages, whose bytes are yet to be loaded. */
  files?: FileRef[][];
  stablePrefix?: true;
}

export interface ModelWindow {
  name: string;
  /** In tokens. */
  window: number;
  /** It reads no file if left out. */
  canRead?: (file: FileRef) => boolean;
  stablePrefix?: boolean;
}

export type Caller = Omit<ModelRequest["run"], "data">;

/**
 * Within a visit each request begins with the one before, because providers cache by prefix and tie reasoning to it. For
 * a reader with `stablePrefix` that holds across states too. `summary` replaces the outline of what is compacted.
 */
export function assemble(context: PromptContext, run: Caller, reader: ModelWindow, summary?: string): Assembled {
  const stable = reader.stablePrefix && stableLayout(context, reader.window * BYTES_PER_TOKEN * DECLARED);
  const made = stable ? assembleAs(stable, context, run, reader, summary) : undefined;
  // A squeeze might cut a prompt that stands among the messages.
  if (made && !made.isSqueezed) return { ...made, stablePrefix: true };
  return assembleAs(plainLayout(context), context, run, reader, summary);
}

function assembleAs(
  layout: Layout,
  { transcript, data }: PromptContext,
  run: Caller,
  reader: ModelWindow,
  summary: string | undefined,
): Assembled & { isSqueezed: boolean } {
  const { callRequired, allowed, sentences, builtIns = {} } = transcript.brief!;
  const sentence = wordingOf(sentences);
  const capacity = reader.window * BYTES_PER_TOKEN;
  const { system, tools, notes } = layout;
  const frame = { system, tools, toolChoice: callRequired ? ("required" as const) : ("auto" as const) };
  const whole = visibleThread(transcript);
  const capped = capResults(whole.messages, Math.floor(capacity * ONE_RESULT), sentence);
  const dataLimit = Math.floor(capacity * COMPACTED);
  const threadAfter = (drop: number, earlier: string | undefined): Thread => ({
    summary: earlier,
    messages: placeFiles(
      withNotes(capped.slice(drop), notesAfter(notes, drop), data, dataLimit, sentence),
      reader.canRead ?? (() => false),
      sentence,
    ),
  });

  let thread = threadAfter(0, whole.summary);
  let compacted: Assembled["compacted"];
  let isSqueezed = false;
  const described = describeFiles(data);
  const dataSize = Math.min(dataLimit, bytes(described));
  const room = Math.max(capacity * 0.1, capacity * FULL - bytes(frame) - dataSize);
  if (sizeOf(thread) > room + dataSize) {
    const found = compact(thread, room * (COMPACTED / FULL), sentence);
    const drop = thread.messages.slice(0, found?.drop ?? 0).filter((message) => !("about" in message)).length;
    compacted = drop > 0 ? { drop, summary: summary ?? found!.summary } : undefined;
    thread = threadAfter(drop, compacted?.summary ?? whole.summary);
    isSqueezed = sizeOf(thread) > room + dataSize;
    thread = squeeze(thread, room + dataSize, sentence);
  }

  // Some providers refuse a request whose first turn is not the user's.
  const kept = thread.messages.filter((message) => !isGap(message));
  const opening: Message[] = [];
  if (thread.summary !== undefined)
    opening.push({ role: "note", text: sentence("summary", { outline: thread.summary }) });
  else if (kept[0]?.role === "assistant") opening.push({ role: "note", about: "step", text: sentence("begin") });
  const all = [...opening, ...kept];
  // Where briefings say what is required, a new state leaves the prefix as it was.
  const head = notes.some(isBriefing) ? { system, tools } : frame;
  const { messages, prefix, size } = renderAll(all, head, reader.name, sentences, Object.keys(builtIns));
  const request = {
    ...wellFormedJson(frame),
    messages: [...messages],
    ...(allowed && { allowed: wellFormedJson(allowed) }),
    run: { ...run, data: copy(described) },
  };
  const files = all.some(hasFiles) ? all.map(filesOf) : undefined;
  return { request, size: size + bytes([frame.system, frame.tools]), compacted, prefix, files, isSqueezed };
}

/** Reasoning goes back only to the model that made it, and only after the very request that it answered. */
function renderAll(
  thread: Message[],
  frame: object,
  reader: string,
  sentences: Sentences | undefined,
  builtIns: string[],
): { messages: ModelMessage[]; prefix: () => string; size: number } {
  const messages: ModelMessage[] = [];
  const nameCalls = callNamer(builtIns);
  let size = 0;
  let [hash, hashed] = ["", 0];
  // Most models send no reasoning, so the digest is worked out only when it is asked for.
  const prefix = (): string => {
    hash ||= digest(frame);
    for (; hashed < messages.length; hashed++) hash = digest([hash, messages[hashed]]);
    return hash;
  };
  for (const message of thread) {
    const opaque = message.role === "assistant" && message.opaque?.model === reader ? message.opaque : undefined;
    const fits = opaque && (opaque.prefix === undefined || opaque.prefix === prefix());
    const made = renderOnce(message, sentences);
    const sent = "calls" in made.message || "tools" in made.message ? copy(made.message) : { ...made.message };
    nameCalls(sent);
    messages.push(fits ? Object.assign(sent, { opaque: wellFormedJson(opaque.value) }) : sent);
    size += made.size + (fits ? bytes(opaque.value) : 0);
  }
  return { messages, prefix, size };
}

/** Messages never change, and each request holds all the earlier ones. */
const rendered = new WeakMap<Message, { sentences?: Sentences; message: ModelMessage; size: number }>();

function renderOnce(original: Message, sentences: Sentences | undefined): { message: ModelMessage; size: number } {
  const known = rendered.get(original);
  if (known && known.sentences === sentences) return known;
  const message = wellFormedJson(render(original, wordingOf(sentences)));
  const made = { sentences, message, size: bytes(message) + 1 };
  rendered.set(original, made);
  return made;
}

function note(content: string, about?: "data" | "step" | "staff" | "files" | "state"): ModelMessage {
  return { role: "user", content, note: true, ...(about && { about }) };
}

function render(message: Message, sentence: Wording): ModelMessage {
  switch (message.role) {
    case "note":
      return { ...note(message.text, message.about), ...(message.tools && { tools: message.tools }) };
    case "staff":
      return note(sentence("staff", { by: message.by, text: message.text }), "staff");
    case "user":
      return { role: "user", content: message.text };
    case "assistant":
      return {
        role: "assistant",
        content: message.text,
        ...(message.asksValues && { asksValues: true }),
        // Providers refuse a history with a malformed call in it. The call's result says what was wrong.
        ...(message.calls && {
          calls: message.calls.map(({ id, name, args }) => ({
            id,
            name: legalToolName(name),
            args: isRecord(args) ? JSON.stringify(wellFormedJson(args)) : "{}",
          })),
        }),
      };
    case "tool": {
      const { call, name, result, error, remark, ungrounded } = message;
      const text = error === undefined ? resultText(result) : sentence("error", { message: error });
      const content = remark === undefined ? text : `${text}\n\n${remark}`;
      const marks = { ...(error !== undefined && { isError: true as const }), ...(ungrounded && { ungrounded }) };
      return { role: "tool", call, name: legalToolName(name), content, ...marks };
    }
  }
}

/** A name that providers accept. A model may have called a tool by one that they do not. */
function legalToolName(name: string): string {
  return name.replace(/^(?![A-Za-z_])|[^A-Za-z0-9_-]/g, "_").slice(0, 64);
}

/** The request that has a model read the user's answer to a question, or their messages before a write. It sees nothing else of the run. */
export function assembleConfirmation(
  { kind, question, answer, others, sentences }: Confirmation,
  run: Caller,
): Assembled {
  const sentence = wordingOf(sentences);
  const [name, answers, data] = kind
    ? (["objection", ["none", "objects", "unclear"], { action: question, messages: answer }] as const)
    : ([
        "verdict",
        ["yes", "no", "unclear"],
        { question, answer, ...(others && { otherOpenQuestions: others }) },
      ] as const);
  const parameters = {
    type: "object",
    properties: { answer: { type: "string", enum: answers } },
    required: ["answer"],
  };
  return {
    request: {
      ...wellFormedJson({
        system: sentence(kind ?? "confirm"),
        messages: [note(JSON.stringify(data))],
        tools: [{ name, description: sentence(`${name}Tool`), parameters }],
        judged: { question, answer, ...(others && { others }) },
      }),
      toolChoice: "required",
      run: { ...run, data },
    },
  };
}
