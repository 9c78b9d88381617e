// Assembles a model request from a run's context, small enough for the model that is to read it.
import type { ModelMessage, ModelRequest } from "../../interfaces/model.js";
import { bytes, isRecord } from "../../util/json.js";
import { wellFormedJson } from "../../util/text.js";
import { BYTES_PER_TOKEN } from "../../util/tokens.js";
import type { ModelCommand } from "../format/events.js";
import { cut, resultText, threadOf, type Message, type PromptContext, type Thread } from "../format/transcript.js";
import { afterCompaction, capResults, compact, sizeOf, squeeze } from "./compaction.js";
import { CONFIRMATION, NOTES } from "./sentences.js";

/** Shares of the context window: where compaction starts, what it leaves, and the most for one tool result. */
const FULL = 0.8;
const COMPACTED = 0.5;
const ONE_RESULT = 0.25;

export interface Assembled {
  request: ModelRequest;
  /** Set when the request leaves out messages; the run then drops them too, so that later requests share a prefix. */
  compacted?: { drop: number; summary: string };
}

export interface ModelWindow {
  name: string;
  /** In tokens. */
  window: number;
}

export type Caller = Omit<ModelRequest["run"], "data">;

/** What is stable comes first and the data last, because providers cache by prefix. */
export function assemble({ transcript, data }: PromptContext, run: Caller, reader: ModelWindow): Assembled {
  const { instructions, prompt, tools, offer, callRequired } = transcript.brief!;
  const capacity = reader.window * BYTES_PER_TOKEN;
  const frame = {
    system: [instructions, prompt].filter(Boolean).join("\n\n"),
    tools: offer.map((name) => ({ name, ...tools[name]! })),
    toolChoice: callRequired ? ("required" as const) : ("auto" as const),
  };
  const shown = Object.keys(data).length > 0 ? cut(JSON.stringify(data), Math.floor(capacity * COMPACTED)) : undefined;
  const room = Math.max(capacity * 0.1, capacity * FULL - bytes(frame) - bytes(shown));

  const whole = threadOf(transcript);
  let thread: Thread = { ...whole, messages: capResults(whole.messages, Math.floor(capacity * ONE_RESULT)) };
  let compacted: Assembled["compacted"];
  if (sizeOf(thread) > room) {
    compacted = compact(thread, room * (COMPACTED / FULL));
    thread = squeeze(afterCompaction(thread, compacted), room);
  }

  const messages = thread.messages.map((message) => render(message, reader.name));
  if (thread.summary !== undefined) {
    messages.unshift(note(NOTES.summary(thread.summary)));
  }
  if (shown !== undefined) messages.push(note(NOTES.data(shown)));
  else if ((messages.at(-1)?.role ?? "assistant") === "assistant") messages.push(note(NOTES.goOn));
  return { request: { ...frame, messages, run: { ...run, data } }, compacted };
}

function note(content: string): ModelMessage {
  return { role: "user", content, note: true };
}

function render(message: Message, reader: string): ModelMessage {
  switch (message.role) {
    case "note":
      return note(message.text);
    case "staff":
      return note(NOTES.staff(message.by, message.text));
    case "user":
      return { role: "user", content: message.text };
    case "assistant":
      return {
        role: "assistant",
        content: message.text,
        // Providers refuse a history with a malformed call in it. The call's result says what was wrong.
        ...(message.calls && {
          calls: message.calls.map(({ id, name, args }) => ({
            id,
            name: legalToolName(name),
            args: isRecord(args) ? JSON.stringify(wellFormedJson(args)) : "{}",
          })),
        }),
        ...(message.opaque?.model === reader && { opaque: message.opaque.value }),
      };
    case "tool": {
      const { call, name, result, error, remark } = message;
      const text = error === undefined ? resultText(result) : `Error: ${error}`;
      const content = remark === undefined ? text : `${text}\n\n${remark}`;
      return { role: "tool", call, name: legalToolName(name), content, ...(error !== undefined && { isError: true }) };
    }
  }
}

/** A name that providers accept. A model may have called a tool by one that they do not. */
function legalToolName(name: string): string {
  return name.replace(/^(?![A-Za-z_])|[^A-Za-z0-9_-]/g, "_").slice(0, 64);
}

/** The request that has a model read the user's answer to an `askUser` approval. It sees nothing else of the run. */
export function assembleConfirmation(
  { question, answer, others }: NonNullable<ModelCommand["confirm"]>,
  run: Caller,
): Assembled {
  const parameters = {
    type: "object",
    properties: { answer: { type: "string", enum: ["yes", "no", "unclear"] } },
    required: ["answer"],
  };
  const data = { question, answer, ...(others && { otherOpenQuestions: others }) };
  return {
    request: {
      system: CONFIRMATION.system,
      messages: [note(JSON.stringify(data))],
      tools: [{ name: "verdict", description: CONFIRMATION.verdict, parameters }],
      toolChoice: "required",
      run: { ...run, data },
    },
  };
}
