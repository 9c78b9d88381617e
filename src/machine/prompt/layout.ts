// Where a request has its state's prompt and tools. The plain layout puts them first, so each new state loses the
// provider's cache. The stable one opens alike in every state, and says the rest in notes among the messages.
import { builtInOf } from "../../interfaces/built-ins.js";
import { callableIn, type ModelMessage, type ModelRequest, type ToolSpec } from "../../interfaces/model.js";
import { bytes, own } from "../../util/json.js";
import { isBriefing, type Message, type Note, type PromptContext, type RequestSpec } from "../format/transcript.js";
import { sizeOf } from "./compaction.js";
import { joinNotes } from "./data-notes.js";
import { wordingOf } from "./sentences.js";
import { visibleThread } from "./visible.js";

/** OpenAI takes no more. */
const MAX_TOOLS = 128;

export interface Layout {
  system: string;
  tools: ToolSpec[];
  notes: Note[];
}

export function plainLayout({ transcript, notes = [{ at: Infinity, back: [] }] }: PromptContext): Layout {
  const brief = transcript.brief!;
  return {
    system: [brief.instructions, brief.prompt].filter(Boolean).join("\n\n"),
    tools: offerOf(brief),
    notes: notes.filter((note) => !isBriefing(note)),
  };
}

/** Undefined where the visit is in no series, where it would not pay, or where its tools would take more than `room` bytes. */
export function stableLayout(context: PromptContext, room: number): Layout | undefined {
  const { transcript, data, series, earlier } = context;
  if (!series) return undefined;
  const { instructions, sentences, declared, builtIns, isScratch, tools: known } = transcript.brief!;
  const notes = joinNotes(earlier, { data, notes: context.notes! });
  if (!declared) return plainLayout({ ...context, notes });

  // A tool that was not foreseen joins the list when a state first offers it.
  const names = new Set([...declared, ...notes.flatMap((note) => (isBriefing(note) ? note.tools : []))]);
  const tools = [...names].map((name) => ({ name, ...(own(builtIns, name) ?? known[name]!) }));
  if (tools.length > MAX_TOOLS || bytes(tools) > room) return undefined;
  // No later request begins with a scratch visit's. So the cache can serve only the conversation that it was given, which
  // must outweigh the tools and notes of other states.
  const given = (): Message[] => visibleThread(transcript).messages.slice(0, context.notes![0]?.at);
  if (isScratch && sizeOf({ messages: given() }) < bytes([tools, earlier?.notes])) return undefined;
  return { system: [instructions, wordingOf(sentences)("steps")].filter(Boolean).join("\n\n"), tools, notes };
}

function offerOf({ offer, tools }: RequestSpec): ToolSpec[] {
  return offer.map((name) => ({ name, ...tools[name]! }));
}

/**
 * The transcript has the plain names of built-in tools. The returned function is given a request's messages in order,
 * and writes into each the names by which the model knew those tools at that point.
 */
export function callNamer(builtIns: string[]): (message: ModelMessage) => void {
  let forms: string[] = [];
  const named = (name: string): string => forms.find((form) => builtInOf(form) === name) ?? name;
  return (message) => {
    if (message.role === "user") forms = message.tools?.filter((name) => builtIns.includes(name)) ?? forms;
    else if (message.role === "tool") message.name = named(message.name);
    else for (const call of message.calls ?? []) call.name = named(call.name);
  };
}

/**
 * What an answer is read by: the request with only its state's tools, and the run's name for each. Another state's form of
 * a built-in tool keeps its own name, so the run refuses it like any tool that is not on offer.
 */
export function asOffered(
  request: ModelRequest,
  brief: RequestSpec | undefined,
): { offered: ModelRequest; plainName: (name: string) => string } {
  const callable = brief?.declared && callableIn(request.messages);
  if (!callable) return { offered: request, plainName: (name) => name };
  const forms = callable.filter((name) => own(brief.builtIns, name));
  return {
    offered: { ...request, tools: [...offerOf(brief), ...request.tools.filter(({ name }) => forms.includes(name))] },
    plainName: (name) => (forms.includes(name) ? builtInOf(name) : name),
  };
}
