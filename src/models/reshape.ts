// Puts a transcript into a shape that the provider takes, before an adapter translates it.
import type { ModelFile, ModelMessage, ModelRequest } from "../interfaces/model.js";
import { fields } from "../util/foreign-json.js";
import type { Quirk } from "./quirks.js";
import { wireResult } from "./wire.js";

export interface Dialect {
  /** Kept in each `opaque`, since two providers may serve a model of one name and cannot read each other's. */
  origin: Record<string, string>;
  /** A tool's result can hold only text. */
  textResults?: boolean;
}

export function reshape(request: ModelRequest, quirks: ReadonlySet<Quirk>, dialect: Dialect): ModelRequest {
  const isOwn = (opaque: unknown): boolean =>
    !quirks.has("noOpaque") && Object.entries(dialect.origin).every(([key, value]) => fields(opaque)[key] === value);
  let messages = request.messages.flatMap((message): ModelMessage[] => {
    if (message.role !== "assistant") return [message];
    // Models write blank text beside a call, and their providers then refuse to take it back.
    const content = message.content.trim() ? message.content : "";
    if (content === "" && !message.calls?.length) return [];
    return [{ ...message, content, opaque: isOwn(message.opaque) ? message.opaque : undefined }];
  });
  if (quirks.has("noCallsWithoutTools") && request.tools.length === 0) messages = callsAsText(messages);
  if (dialect.textResults) messages = filesAfterResults(messages);
  if (quirks.has("alternateRoles")) messages = alternate(messages);
  return { ...request, system: request.system.trim() ? request.system : "", messages };
}

/** Earlier calls and their results as plain text, for a provider that refuses them in a request with no tools. */
function callsAsText(messages: ModelMessage[]): ModelMessage[] {
  return messages.map((message) => {
    if (message.role === "tool")
      return { role: "user", note: true, content: `[${message.name} → ${wireResult(message)}]`, files: message.files };
    if (message.role === "user" || !message.calls) return message;
    const calls = message.calls.map(({ name, args }) => `[${name}(${args})]`);
    return { role: "assistant", content: [message.content, ...calls].filter(Boolean).join("\n") };
  });
}

/** Moves the files of tool results to a note after the results, for a format whose results hold only text. */
function filesAfterResults(messages: ModelMessage[]): ModelMessage[] {
  let results: Extract<ModelMessage, { role: "tool" }>[] = [];
  return messages.flatMap((message, index): ModelMessage[] => {
    if (message.role !== "tool") return [message];
    results.push(message);
    const plain = { ...message, files: undefined };
    if (messages[index + 1]?.role === "tool") return [plain];
    const withFiles = results.filter(({ files }) => files?.length);
    results = [];
    const notes = withFiles.map(
      ({ name, files }) => ({ role: "user", note: true, content: `[${name} →]`, files }) as const,
    );
    return [plain, ...notes];
  });
}

function filesOf(message: ModelMessage): ModelFile[] {
  return ("files" in message && message.files) || [];
}

/** Rewrites a transcript for chat templates in which a user speaks first, and then only after the assistant. */
function alternate(messages: ModelMessage[]): ModelMessage[] {
  const result: ModelMessage[] = messages[0]?.role === "assistant" ? [{ role: "user", content: "Begin." }] : [];
  for (const message of messages) {
    const last = result.at(-1);
    const afterTool = last?.role === "tool" && message.role === "user";
    const repeated = last?.role === message.role && last.role !== "tool" && !("calls" in last && last.calls?.length);
    if (last && (repeated || (afterTool && message.note && filesOf(message).length === 0))) {
      const content = [last.content, message.content].filter(Boolean).join("\n\n");
      const files = [...filesOf(last), ...filesOf(message)];
      // What has been joined to a briefing must not gain its authority, and the briefing's tools still hold.
      const { tools } = { ...last, ...message } as { tools?: string[] };
      const marks = { ...(files.length > 0 && { files }), ...(tools && { tools, about: undefined }) };
      result[result.length - 1] = { ...(repeated ? message : last), content, ...marks };
    } else {
      // A person's words must not pass for a tool's output.
      if (afterTool) result.push({ role: "assistant", content: "I have the results." });
      result.push(message);
    }
  }
  return result;
}
