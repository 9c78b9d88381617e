// The real clients of both protocols, as a page uses them.
import { HttpAgent, verifyEvents } from "@ag-ui/client";
import { from, lastValueFrom, toArray } from "rxjs";
import { expect } from "vitest";

/** What a page would show of each message. */
export const shown = ({ messages }) =>
  messages.map(({ parts }) =>
    parts.flatMap((part) => {
      if (part.type.startsWith("tool-")) return `${part.type} ${part.state}`;
      return part.type === "file" ? part.mediaType : part.text || (part.type === "data-draft" && part.data.text) || [];
    }),
  );
export const partOf = ({ messages }, type: string) =>
  messages.flatMap(({ parts }) => parts).findLast((it) => it.type === type);

/** The SDK's chat, with no framework. */
export function chatOf(sdk, messages, options) {
  const state = {
    status: "ready",
    messages,
    pushMessage: (message) => state.messages.push(structuredClone(message)),
    popMessage: () => state.messages.pop(),
    replaceMessage: (index, message) => (state.messages[index] = structuredClone(message)),
    snapshot: structuredClone,
  };
  return new (class extends sdk.AbstractChat {})({ state, ...options });
}

/** As a page does when it loads. */
export async function openChat(sdk, fetch, api: string, id: string, transport = {}, options = {}) {
  const { messages } = await (await fetch(`${api}/${id}`)).json();
  if (messages.length > 0) await sdk.validateUIMessages({ messages });
  return chatOf(sdk, messages, {
    id,
    transport: new sdk.DefaultChatTransport({ api, fetch, ...transport }),
    sendAutomaticallyWhen: sdk.lastAssistantMessageIsCompleteWithApprovalResponses,
    ...options,
  });
}

export function openThread(threadId: string, options) {
  const agent = new HttpAgent({ threadId, ...options });
  async function run(content?: unknown, parameters = {}) {
    const events = [];
    if (content) agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
    await agent.runAgent(parameters, { onEvent: ({ event }) => void events.push(event) });
    expect(await lastValueFrom(from(events).pipe(verifyEvents(), toArray()))).toHaveLength(events.length);
    return events;
  }
  const shown = () => agent.messages.map((message) => message.toolCalls?.[0].function.name ?? message.content);
  return { agent, run, shown, id: threadId };
}
