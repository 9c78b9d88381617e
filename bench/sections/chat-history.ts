// How the time to load a chat over HTTP grows with its length.
import { connect, type Client } from "stateline/client";
import { chatHandler } from "stateline/http";
import { enter } from "../contenders/index.js";
import { talker } from "../contenders/stateline/agents.js";
import { newJob, taskOf } from "../model/script.js";
import { judge, pluck, spreadRows } from "../report/figures.js";
import { ownCpuMs } from "../rig/cpu.js";
import { interleave, timed } from "../rig/pace.js";
import { costOf, type Section } from "./shared.js";

const [SHORT, LONG] = [100, 1000];
const PAGE_TURNS = 25;

export const chatHistory: Section = async (rig, { repeats }) => {
  const entrant = (await enter(rig, ["stateline"]))[0]!;
  const { address, namespace } = await rig.settings();
  const chats = [];
  for (const length of [SHORT, LONG]) {
    const job = newJob(0);
    const run = await entrant.client.start(talker, { id: job.id, input: taskOf(job) });
    for (let said = 0; said < length; said += 2) await run.ask(`Message ${said}. ${"Some more words. ".repeat(6)}`);
    chats.push({ name: `${length} messages`, id: job.id, length });
  }

  /** Each client is new, so that its first load finds nothing kept. */
  async function withClient<T>(work: (client: Client) => Promise<T>): Promise<T> {
    const client = await connect({ address, namespace, timeout: "1m" });
    return work(client).finally(() => client.close());
  }
  const measure = async ({ id, length }: { id: string; length: number }) => {
    const page = await withClient((client) => timed(() => load(client, id, 2 * PAGE_TURNS, `?turns=${PAGE_TURNS}`)));
    return withClient(async (client) => {
      let cpu = 0;
      const { ms: first, queries } = await costOf(rig, entrant, async () => {
        const before = ownCpuMs();
        await load(client, id, length);
        cpu = ownCpuMs() - before;
      });
      return { first, cpu, again: (await timed(() => load(client, id, length))).ms, page: page.ms, queries };
    });
  };
  await measure(chats[1]!);
  const samples = await interleave(chats, repeats, measure);

  const ratios = (key: "first" | "again") => {
    const [short, long] = [...samples.values()].map((own) => pluck(own, key));
    return long!.map((ms, index) => ms / short![index]!);
  };
  const keys = ["first", "cpu", "again", "page", "queries"] as const;
  return {
    title: "Loading a chat",
    note: "Stateline alone, through `chatHandler`. A first load is by a client that has not read the run before.",
    tables: [
      [
        [
          "chat",
          "first load, ms",
          "its CPU in the client, ms",
          "next load, ms",
          `first load of the latest ${PAGE_TURNS} turns, ms`,
          "queries",
        ],
        ...spreadRows(samples, keys),
      ],
    ],
    targets: [
      ...judge(`a first load of ${LONG} messages, to one of ${SHORT}`, ratios("first"), "at most", 12),
      ...judge(`a next load of ${LONG} messages, to one of ${SHORT}`, ratios("again"), "at most", 12),
    ],
  };
};

async function load(client: Client, run: string, expected: number, query = ""): Promise<void> {
  const handler = chatHandler({
    client,
    agent: talker,
    basePath: "/chat",
    authorize: () => ({ run, by: { id: "u" } }),
  });
  const response = await handler(new Request(`http://localhost/chat/one${query}`));
  const { messages } = (await response.json()) as { messages?: unknown[] };
  if (messages?.length !== expected) throw new Error(`The chat has ${messages?.length} messages, not ${expected}.`);
}
