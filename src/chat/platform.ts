// The few calls that a bridge makes to a platform, and what their failures mean.
import type { Adapter, AdapterPostableMessage, Chat } from "chat";
import { isRecord } from "../util/json.js";
import { quote } from "../util/text.js";

/** The codes of all adapters, and then Slack's own, which its adapter passes on. */
const GONE = new Set([
  ...["NOT_FOUND", "PERMISSION_DENIED"],
  ...["channel_not_found", "not_in_channel", "is_archived", "is_inactive", "thread_not_found", "thread_locked"],
  ...["message_not_found", "edit_window_closed", "cannot_reply_to_message"],
]);

export interface Posted {
  thread: string;
  id: string;
  /** In milliseconds. */
  at: number;
}

/** The id of a thread or channel begins with its adapter's name. */
export function platformOf(place: string): string {
  return place.split(":")[0]!;
}

function adapterOf(chat: Chat, place: string): Adapter {
  const adapter = chat.getAdapter(platformOf(place));
  if (!adapter) throw new Error(`No adapter serves ${quote(place)}. Write a channel's id as in "slack:C0123".`);
  return adapter;
}

export async function postInThread(chat: Chat, thread: string, message: AdapterPostableMessage): Promise<Posted> {
  const adapter = adapterOf(chat, thread);
  const { id, raw } = await adapter.postMessage(thread, message);
  return { thread, id, at: platformTime(adapter, id, raw) ?? Date.now() };
}

/** The message begins a thread, where the platform has them. */
export async function postInChannel(chat: Chat, channel: string, message: AdapterPostableMessage): Promise<Posted> {
  const adapter = adapterOf(chat, channel);
  if (!adapter.postChannelMessage) return postInThread(chat, channel, message);
  const { id, threadId } = await adapter.postChannelMessage(channel, message);
  return { thread: threadId || channel, id, at: Date.now() };
}

/** A message that someone has deleted needs no edit. */
export async function edit(
  chat: Chat,
  { thread, id }: Omit<Posted, "at">,
  message: AdapterPostableMessage,
): Promise<void> {
  try {
    await adapterOf(chat, thread).editMessage(thread, id, message);
  } catch (error) {
    if (!isGone(error)) throw error;
  }
}

/** The place is gone, or closed to the bot, so trying again would not help. */
export function isGone(error: unknown): boolean {
  const { code, data } = Object(error) as { code?: unknown; data?: unknown };
  return GONE.has(String(isRecord(data) ? data.error : code));
}

/** Users' messages are stamped by the platform's clock, so ours are compared by it where its answer to a post tells it. */
function platformTime(adapter: Adapter, id: string, raw: unknown): number | undefined {
  try {
    const message = adapter.parseMessage(raw);
    return (message.id === id && message.metadata.dateSent.getTime()) || undefined;
  } catch {
    // This platform's answer is no message.
    return undefined;
  }
}
