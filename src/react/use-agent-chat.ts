// The hook. The session keeps the page true to the run, and the AI SDK's `useChat` reads the answer while it streams.
import { Chat, useChat } from "@ai-sdk/react";
import { DefaultChatTransport, generateId, type FileUIPart, type UIMessage } from "ai";
import { useEffect, useMemo, useRef, useSyncExternalStore } from "react";
import type { ChatState } from "../http/options.js";
import type { Contract } from "../machine/definition/types/contract.js";
import type { Progress } from "../machine/definition/types/status.js";
import { shownMessages, type ChatMessage } from "./messages.js";
import type { ChatError } from "./requests.js";
import { ChatSession, type Question, type SessionOptions } from "./session.js";

/** After these, a connection may be dead, or a pause no longer needed. */
const WAKING_EVENTS = ["online", "visibilitychange"];

export interface AgentChatOptions extends SessionOptions {
  /** Hears what a tool reports while it runs, if the handler's `show` lets it. */
  onProgress?(progress: Omit<Progress, "type">): void;
}

export interface AgentChat<C extends Contract = Contract> {
  /** The run's conversation, and then the user's messages that it does not have yet. */
  messages: ChatMessage<C>[];
  /** Undefined until the chat is loaded, and null before its run has started. */
  state: ChatState<C> | null | undefined;
  questions: Question[];
  isAnswering: boolean;
  hasEnded: boolean;
  /** Whether `loadEarlier` has more to load. */
  hasEarlier: boolean;
  /** Why the page may be behind the run, or why `stop` or `loadEarlier` failed. The hook goes on following by itself. */
  error: ChatError | undefined;
  /** It may be called at any time, also during an answer. Give each file as a data URL. */
  send(message: { text?: string; files?: FileUIPart[] }): void;
  /** Answers one of `questions`. */
  confirm(id: string, approved: boolean, reason?: string): void;
  /** Sends a failed message or confirmation again. It counts once, even if the first attempt did arrive. */
  retry(id: string): void;
  /** Takes a failed message off the page, unless it `mayArrive`. */
  discard(id: string): void;
  /** Ends the model's turn. */
  stop(): Promise<void>;
  loadEarlier(): Promise<void>;
}

/**
 * A chat with the run that `chatHandler` serves under this id. It loads the conversation, and follows the run through
 * lost connections, other tabs, staff and timers.
 *
 * @example
 * ```ts
 * import { useAgentChat } from "stateline/react";
 *
 * export function useOrderChat(orderId: string) {
 *   const { messages, send } = useAgentChat({ id: orderId });
 *   return { messages, say: (text: string) => send({ text }) };
 * }
 * ```
 */
export function useAgentChat<C extends Contract = Contract>(options: AgentChatOptions): AgentChat<C> {
  const latest = useRef(options);
  const { session, chat, send } = useMemo(() => open(options, latest), [options.id, options.api]);
  useEffect(() => {
    session.options = latest.current = options;
  });
  useEffect(() => {
    const window = globalThis as Partial<EventTarget>;
    const leave = session.follow(chat);
    for (const name of WAKING_EVENTS) window.addEventListener?.(name, session.refresh);
    return () => {
      for (const name of WAKING_EVENTS) window.removeEventListener?.(name, session.refresh);
      leave();
    };
  }, [session, chat]);

  const read = (): ChatSession["snapshot"] => session.snapshot;
  const { history, outgoing, state, error, ...rest } = useSyncExternalStore(session.subscribe, read, read);
  const streamed = useChat({ chat }).messages.at(-1);
  const messages = useMemo(() => shownMessages(history, outgoing, streamed), [history, outgoing, streamed]);
  const { confirm, retry, discard, stop, loadEarlier } = session;
  return {
    ...{ ...rest, error, send, confirm, retry, discard, stop, loadEarlier },
    messages: messages as AgentChat<C>["messages"],
    state: state as AgentChat<C>["state"],
    isAnswering: state?.settled === false && !rest.hasEnded,
  };
}

function open(
  options: AgentChatOptions,
  latest: { current: AgentChatOptions },
): { session: ChatSession; chat: Chat<UIMessage>; send: AgentChat["send"] } {
  const session = new ChatSession(options);
  const chat = new Chat({
    id: options.id,
    transport: new DefaultChatTransport({ fetch: session.openStream }),
    onData({ type, data }) {
      if (type === "data-state") session.showState(data as ChatState);
      if (type === "data-progress") latest.current.onProgress?.(data as Progress);
    },
  });
  return { session, chat, send: ({ text = "", files }) => session.send(generateId(), text, files) };
}
