// Plays recorded τ-bench retail conversations (Yao, Shinn, Razavi and Narasimhan, 2024; MIT) through a chat agent.
// The model's turns come over HTTP from a loopback server, and tools answer with the recorded results.
// This tests the runtime and says nothing about any model.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { connect, type ClientOptions, type Run } from "stateline/client";
import { createWorker, implement, openai, ToolError, type ToolContext } from "stateline/worker";
import { SENTENCES } from "../../src/machine/prompt/sentences.js";
import { startModelServer, type ChatBody, type ChatMessage } from "../support/model-server.js";
import { retailAgent } from "./agent.js";

const folder = new URL("../../../shared/data/tau-retail/", import.meta.url);
const read = (name: string) => readFileSync(new URL(name, folder), "utf8");

export const hasData = existsSync(folder);

export interface Conversation {
  id: string;
  ended: string;
  repeatedCallIds: unknown;
  messages: ChatMessage[];
}

export function conversations(): Conversation[] {
  return read("conversations-gpt-4o.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const callsOf = ({ tool_calls = [] }: ChatMessage) =>
  tool_calls.map(({ function: call }) => ({ name: call.name, args: JSON.parse(call.arguments) }));

/** A message without its call ids, which Stateline mints itself. */
const essence = (message: ChatMessage) => [message.role, message.content ?? "", callsOf(message)];

/** The one departure that is meant: some servers refuse an empty tool result, so Stateline sends a word instead. */
export const isEmptyResult = ({ role, content }: ChatMessage) => role === "tool" && !content;
const asSent = (message: ChatMessage) => (isEmptyResult(message) ? { ...message, content: "(empty)" } : message);

/** Returns each conversation's departures from its recording; none means that it is the same. */
export async function play(chosen: Conversation[], target: ClientOptions) {
  const [policy, specs] = [read("policy.md"), JSON.parse(read("tools.json"))];
  const retail = retailAgent(policy, specs);
  const sessions = chosen.map((recording) => ({
    recording,
    departures: [] as string[],
    results: recording.messages.filter(({ role }) => role === "tool"),
  }));

  // The data, which follows the user's first message, says which conversation is asking.
  function answer({ messages: [system, first, data, ...rest] }: ChatBody) {
    const { recording, departures } = sessions[Number(/"recording":(\d+)/.exec(data!.content!)![1])]!;
    const sent = [first!, ...rest.filter(({ content }) => content !== SENTENCES.textNotShown)];
    const same = isDeepStrictEqual(
      sent.map(essence),
      recording.messages.slice(0, sent.length).map(asSent).map(essence),
    );
    if (!same || !system!.content!.startsWith(policy))
      departures.push(`The request after ${sent.length} messages differs.`);
    const next = recording.messages[sent.length];
    // A recording stops at the user's last word, or at a transfer to a person. A scripted turn then ends the run.
    if (!next) return { calls: [{ name: "choose", args: { to: "done", reason: "The recording has ended." } }] };
    return {
      text: next.content ?? "",
      calls: next.tool_calls?.map(({ id, function: call }) => ({ id, name: call.name, args: call.arguments })),
    };
  }

  function replay(_args: unknown, { run }: ToolContext) {
    const result = sessions[Number(run.memo.recording)]!.results.shift()!.content ?? "";
    if (result.startsWith("Error: ")) throw new ToolError(result.slice("Error: ".length));
    return result;
  }

  // The agent's module is written where the data is read, because the workflow bundle can read no file.
  const scratch = mkdtempSync(join(tmpdir(), "tau-"));
  const module = join(scratch, "agents.mts");
  const factory = JSON.stringify(new URL("./agent.ts", import.meta.url).pathname);
  writeFileSync(
    module,
    `import { retailAgent } from ${factory};\nexport const retail = retailAgent(${JSON.stringify(policy)}, ${JSON.stringify(specs)});\n`,
  );

  const server = await startModelServer(answer);
  const worker = await createWorker({
    ...(target as object),
    logLevel: "ERROR",
    agents: pathToFileURL(module),
    models: { default: openai({ model: "recorded-gpt-4o", baseURL: server.url, apiKey: "none" }) },
    tools: [implement(retail, Object.fromEntries(Object.keys(retail.contract.tools).map((name) => [name, replay])))],
  });
  const running = worker.run();
  const client = await connect({ ...target, timeout: "60s" });
  try {
    const waiting = [...sessions.entries()];
    const lane = async () => {
      for (let next = waiting.shift(); next; next = waiting.shift()) {
        const [recording, session] = next;
        const run = await client.start(retail, { input: { recording }, memo: { recording: String(recording) } });
        session.departures.push(...(await converse(run, session.recording.messages)));
      }
    };
    await Promise.all([lane(), lane(), lane(), lane()]);
  } finally {
    await client.close();
    worker.shutdown();
    await running;
    await server.close();
    rmSync(scratch, { recursive: true });
  }
  return sessions.map(({ recording, departures }) => ({ id: recording.id, departures }));
}

async function converse(run: Run, messages: ChatMessage[]) {
  for (const { content } of messages.filter(({ role }) => role === "user")) {
    await run.say(content!);
    await run.settled();
  }
  const played: unknown[] = [];
  for await (const event of run.events({ follow: false })) {
    if (event.type === "call") played.push({ name: event.tool, args: event.args });
    if (event.type === "reply") played.push(event.text);
  }
  const recorded = messages
    .filter(({ role }) => role === "assistant")
    .flatMap((message): unknown[] => (message.tool_calls ? callsOf(message) : [message.content]));
  const { phase } = await run.status();
  const index = Array.from({ length: Math.max(played.length, recorded.length) }).findIndex(
    (_item, at) => !isDeepStrictEqual(played[at], recorded[at]),
  );
  return [
    ...(index < 0
      ? []
      : [`Turn ${index}: recorded ${JSON.stringify(recorded[index])}, played ${JSON.stringify(played[index])}.`]),
    ...(phase === "completed" ? [] : [`The run is ${phase}.`]),
  ];
}
