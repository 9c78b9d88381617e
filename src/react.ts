"use client";
// A chat with a run, for a page in React. Its server is the `chatHandler` of `stateline/http`.
export type { ChatMessage } from "./react/messages.js";
export type { Delivery } from "./react/outbox.js";
export type { ChatError } from "./react/requests.js";
export { useAgentChat, type AgentChat, type AgentChatOptions } from "./react/use-agent-chat.js";
