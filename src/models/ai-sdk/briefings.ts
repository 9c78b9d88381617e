// A state's briefing as Claude takes it: a system message within the conversation, which also changes the tools.
import type { ToolSpec } from "../../interfaces/model.js";
import type { Fields } from "../../util/json.js";
import type { Quirk } from "../quirks.js";
import type { AiSdkModel } from "./spec.js";

/** Those that the docs of @ai-sdk/anthropic name under "Mid-Conversation". Earlier models refuse such a message. */
const MODELS = /^claude-(opus-4-8|(opus|sonnet)-5-5|fable-5-[12])(-\d{8})?$/;

export interface WireMessage {
  role: string;
  content: Fields[];
  briefing?: { text: string; tools: string[] };
}

export function takesBriefings({ provider, modelId }: AiSdkModel): boolean {
  return provider.startsWith("anthropic.") && MODELS.test(modelId);
}

/**
 * No tool is declared with `deferLoading`, since a package that is too old to know of `toolChanges` would then never load
 * it. So the first briefing removes the tools that it does not allow.
 */
export function withBriefings(messages: WireMessage[], declared: ToolSpec[], quirks: ReadonlySet<Quirk>): Fields[] {
  if (quirks.has("noSystemNotes")) return messages.map(({ role, content }) => ({ role, content }));
  const result: Fields[] = [];
  let loaded = declared.map(({ name }) => name);
  let waiting: WireMessage | undefined;
  // A system message must follow a user's turn, and come last or just before the assistant's.
  const place = (): void => {
    if (!waiting) return;
    const { text, tools } = waiting.briefing!;
    const toolChanges = quirks.has("noAllowedTools") ? [] : changesBetween(loaded, tools);
    const lacksTurn = (result.at(-1)?.role ?? "assistant") === "assistant";
    if (lacksTurn) result.push({ role: "user", content: waiting.content });
    const providerOptions = toolChanges.length > 0 && { providerOptions: { anthropic: { toolChanges } } };
    if (!lacksTurn || providerOptions)
      result.push({ role: "system", content: lacksTurn ? "" : text, ...providerOptions });
    [loaded, waiting] = [tools, undefined];
  };
  for (const message of messages) {
    if (message.role === "assistant") place();
    if (message.briefing) waiting = message;
    else result.push({ ...message });
  }
  place();
  return result;
}

function changesBetween(before: string[], after: string[]): Fields[] {
  return [
    ...before.filter((name) => !after.includes(name)).map((toolName) => ({ type: "tool_removal", toolName })),
    ...after.filter((name) => !before.includes(name)).map((toolName) => ({ type: "tool_addition", toolName })),
  ];
}
