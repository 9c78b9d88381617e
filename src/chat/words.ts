// What the user typed. An adapter's `text` has been through a Markdown parser, which makes "3*12 and 4*15" into "312 and 415".
import type { Adapter, Message } from "chat";
import { isRecord } from "../util/json.js";

/** Without the mention of the bot that it begins with. */
export function wordsOf(adapter: Adapter, { text: parsed, raw }: Message): string {
  const text = adapter.name === "slack" && isRecord(raw) ? typedInSlack(adapter, raw) : parsed;
  const [first = ""] = /^@\S+/.exec(text) ?? [];
  const isBot = [adapter.userName, adapter.botUserId].includes(first.replace(/^@|[,:]$/g, ""));
  return (isBot && text.slice(first.length).trim()) || text;
}

/** Slack puts mentions and links in angle brackets, and escapes three characters. All else is as it was typed. */
function typedInSlack(adapter: Adapter, event: Record<string, unknown>): string {
  const typed = (typeof event.text === "string" ? event.text : "")
    .replace(/<([@#!]?)([^<>|]*)(?:\|([^<>]*))?>/g, (_whole, mark: string, target: string, label?: string) => {
      if (mark) return `${mark === "#" ? "#" : "@"}${(label ?? target).replace(/^@/, "")}`;
      return label === undefined || target.endsWith(`:${label}`) ? (label ?? target) : `${label} (${target})`;
    })
    .replaceAll("&lt;", "<")
    .replaceAll("&gt;", ">")
    .replaceAll("&amp;", "&");
  const tablesAndForwarded = adapter.parseMessage({ ...event, text: "" }).text;
  return [typed, tablesAndForwarded].filter(Boolean).join("\n\n");
}
