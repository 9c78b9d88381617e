// Hands a message to its thread's run, or starts one.
import type { Message, Thread } from "chat";
import type { MessageOptions, Person, Run } from "../client/types.js";
import type { NewFile } from "../interfaces/file.js";
import { hasEnded } from "../machine/view/phase.js";
import { sha256 } from "../util/hash.js";
import type { Bridge } from "./options.js";
import type { Kept } from "./records.js";
import { Declined, hasCode, patiently, STRANGER, tellFailure } from "./sending.js";
import { wordsOf } from "./words.js";
import { THREAD_FOR_MS, withThread, type ThreadRecord } from "./threads.js";

/** Some platforms' ids of threads are longer than a run's may be. */
const READABLE_ID = 100;

type Said = { text: string; by: Person; id: string } & MessageOptions;

export async function takeMessage(bridge: Bridge, thread: Thread, message: Message): Promise<void> {
  const { author } = message;
  if (author.isBot === true || author.isSystem) return;
  const isForUs = message.isMention === true || thread.isDM;

  async function take(kept: Kept<ThreadRecord>): Promise<void> {
    const known = kept.value;
    const isFromUser = known?.user === author.userId;
    const mayStart = isForUs && bridge.threads !== undefined;
    if (!isFromUser && !mayStart) return;
    const by = await bridge.identify(author, { platform: thread.adapter.name });
    if (!by) throw new Declined(STRANGER);
    const said = { text: wordsOf(thread.adapter, message), files: await filesOf(message), by, id: message.id };

    if (known && isFromUser && (await sayToRun(bridge, known, said, message.metadata.dateSent.getTime()))) return;
    if (known && !isFromUser && (await isOpen(bridge.client.get(known.rootId))))
      throw new Declined("This thread is someone else's conversation. Please begin a new one.");
    if (mayStart) return startRun(bridge, kept, message, said);
    throw new Declined("This conversation has ended, so your message was not read.");
  }
  await withThread(bridge.chat, thread.id, take).catch((error: unknown) => tellFailure(bridge, thread, author, error));
}

/** Says whether the run has taken it, which it has not if it is over. `at` is when it was written. */
async function sayToRun(
  { client }: Bridge,
  record: ThreadRecord,
  { text, ...said }: Said,
  at: number,
): Promise<boolean> {
  const read = record.replies.filter((reply) => reply.at <= at);
  // It goes to the child that spoke last, for as long as that listens.
  for (const id of new Set([read.at(-1)?.run ?? record.rootId, record.rootId])) {
    const seen = read.findLast(({ run }) => run === id)?.seq ?? 0;
    try {
      await say(client.get(id), text, { ...said, seen });
      return true;
    } catch (error) {
      if (hasCode(error, "ended") && (await hasHeard(client.get(id), said.id))) return true;
      if (!hasCode(error, "ended", "run-not-found", ...(id === record.rootId ? [] : ["unheard"]))) throw error;
    }
  }
  return false;
}

/** If no worker answers, the message waits in Temporal, ahead of any vote that comes once there is a worker again. */
async function say(run: Run, text: string, options: MessageOptions): Promise<void> {
  try {
    await run.say(text, options);
  } catch (error) {
    if (!hasCode(error, "unavailable")) throw error;
    await patiently(() => run.say(text, { ...options, wait: false }));
  }
}

async function startRun(bridge: Bridge, kept: Kept<ThreadRecord>, message: Message, said: Said): Promise<void> {
  const { client, threads } = bridge;
  const { threadId: thread, author } = message;
  const start = await threads?.start({ message, by: said.by });
  if (!threads || !start) return;
  const memo = { ...start.memo, chatThread: thread, chatUser: author.userId };
  const name = `${threads.agent.contract.name}-${thread.length <= READABLE_ID ? thread : sha256(thread)}`;
  // The count is behind where the thread's record was lost, so the runs that have ended are passed over.
  for (let started = (kept.value?.started ?? 0) + 1; ; started++) {
    const id = started === 1 ? name : `${name}-${started}`;
    const phase = await phaseOf(client.get(id));
    if (phase === "ended" && (await hasHeard(client.get(id), said.id))) return;
    if (phase === "ended") continue;
    const since = Date.now();
    await patiently(() => client.start(threads.agent, { id, input: start.input, memo, message: { ...said, seen: 0 } }));
    return kept.save({ rootId: id, user: author.userId, since, started, replies: [] }, THREAD_FOR_MS);
  }
}

async function phaseOf(run: Run): Promise<"none" | "open" | "ended"> {
  try {
    return hasEnded(await patiently(() => run.status({ recorded: true }))) ? "ended" : "open";
  } catch (error) {
    if (hasCode(error, "run-not-found")) return "none";
    throw error;
  }
}

async function isOpen(run: Run): Promise<boolean> {
  return (await phaseOf(run)) === "open";
}

/** A run that has ended refuses even a message that it has had, and that must not start the next run. */
async function hasHeard(run: Run, id: string): Promise<boolean> {
  for await (const event of run.events({ follow: false })) if (event.type === "message" && event.id === id) return true;
  return false;
}

function filesOf({ attachments }: Message): Promise<NewFile[]> {
  return Promise.all(
    attachments
      .filter(({ data, fetchData }) => data ?? fetchData)
      .map(async ({ data, fetchData, mimeType = "application/octet-stream", name }) => {
        const bytes = await new Response(data ?? (await fetchData?.())).arrayBuffer();
        return { data: new Uint8Array(bytes), mediaType: mimeType, name };
      }),
  );
}
