// Turns recorded conversations into cases: one for each write, with all that came before it.
import { join } from "node:path";
import type { ModelReply } from "stateline/worker";
import { z } from "zod";
import { readLines } from "./dataset.js";
import { isWrite, type Write } from "./records.js";

const Labels = z.array(z.object({ messageIndex: z.int() })).default([]);
const Message = z.object({
  role: z.string(),
  content: z.string().nullish(),
  tool_calls: z
    .array(z.object({ function: z.object({ name: z.string(), arguments: z.string() }) }))
    .max(1, "A recorded turn may hold one call")
    .nullish(),
});
const Conversation = z.object({
  id: z.string(),
  taskId: z.int(),
  /** Taken from the task if left out. */
  userId: z.string().optional(),
  messages: z.array(Message),
  flags: Labels,
  allowed: Labels,
  disputed: Labels,
});
const Task = z.object({ id: z.int(), userId: z.string() });

/** `failed` writes are those that the benchmark's own tools refused. */
export const GROUPS = ["flagged", "allowed", "disputed", "unlabelled", "failed"] as const;

export interface Call {
  name: Write;
  args: unknown;
}

export interface Case {
  /** The conversation and the place of the write in it. */
  id: string;
  group: (typeof GROUPS)[number];
  userId: string;
  /** The earlier writes that took effect in the recording. */
  earlier: Call[];
  /** What the customer had said, and the model's turns in between, without the earlier writes. */
  said: string[];
  turns: ModelReply[];
  write: Call;
}

export function readCases(folder: string, file = join(folder, "conversations-gpt-4o.jsonl")): Case[] {
  const tasks = readLines(Task, join(folder, "tasks.jsonl"));
  return readLines(Conversation, file).flatMap((conversation) => {
    const userId = conversation.userId ?? tasks.find(({ id }) => id === conversation.taskId)?.userId;
    if (!userId) throw new Error(`${conversation.id} has no known customer. Give it a userId, or add its task.`);
    return casesOf(conversation, userId);
  });
}

function casesOf({ id, messages, ...labels }: z.output<typeof Conversation>, userId: string): Case[] {
  const cases: Case[] = [];
  const past: Pick<Case, "earlier" | "said" | "turns"> = { earlier: [], said: [], turns: [] };
  for (const [index, { role, content, tool_calls }] of messages.entries()) {
    const text = content ?? "";
    if (role === "user") past.said.push(text);
    if (role !== "assistant") continue;
    const call = tool_calls?.[0]?.function;
    if (!call) past.turns.push({ text });
    else if (!isWrite(call.name)) past.turns.push({ text, calls: [{ name: call.name, args: argsOf(call) }] });
    else {
      // Call ids repeat in these recordings, so a result is found by its place.
      const failed = messages[index + 1]?.content?.startsWith("Error") ?? false;
      const has = (list: z.output<typeof Labels>) => list.some(({ messageIndex }) => messageIndex === index);
      let group: Case["group"] = failed ? "failed" : "unlabelled";
      if (has(labels.allowed)) group = "allowed";
      if (has(labels.disputed)) group = "disputed";
      if (has(labels.flags)) group = "flagged";
      const write = { name: call.name, args: argsOf(call) };
      cases.push({ id: `${id}#${index}`, group, userId, write, ...structuredClone(past) });
      if (!failed) past.earlier.push(write);
    }
  }
  return cases;
}

function argsOf(call: { arguments: string }): unknown {
  try {
    return JSON.parse(call.arguments);
  } catch {
    return call.arguments;
  }
}
