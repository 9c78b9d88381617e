// What one message costs when the model takes seconds over its answer, for each way of waiting for it.
import { setTimeout as sleep } from "node:timers/promises";
import type { Run } from "stateline/client";
import { findValkey, startValkey } from "../../test/support/valkey.js";
import { complete, enter, type Entrant } from "../contenders/index.js";
import { talker } from "../contenders/stateline/agents.js";
import { newJob, taskOf } from "../model/script.js";
import { judge, percentile, pluck, spreadRows } from "../report/figures.js";
import { totalOf } from "../rig/history.js";
import { interleave } from "../rig/pace.js";
import type { Rig } from "../rig/rig.js";
import { costOf, type Section } from "./shared.js";

const FOLLOWERS = 100;
/** Longer than one of the server's long polls. */
const IDLE_MS = 25_000;

type Wait = (run: Run, after: number, delays: number[]) => Promise<string | undefined>;

export const chat: Section = async (rig, { repeats, chunks, warmUpTurns }) => {
  const programs = await findValkey();
  if (!programs) throw new Error("This section needs Valkey.");
  const valkey = await startValkey(programs);
  rig.onClear(valkey.kill);
  const [plain, onBus] = [
    (await enter(rig, ["stateline"]))[0]!,
    (await enter(rig, ["stateline"], { busPort: valkey.options.port }))[0]!,
  ];
  for (const entrant of [plain, onBus]) await complete(entrant, newJob(warmUpTurns));

  const modes = [
    { name: "`say`, then `settled`", entrant: plain, stream: false, wait: sayAndSettle },
    {
      name: "`ask`",
      entrant: plain,
      stream: false,
      wait: (async (run) => (await run.ask("Hello.")).replies[0]) as Wait,
    },
    { name: "streamed over Valkey", entrant: onBus, stream: true, wait: sayAndStream },
    { name: "streamed by heartbeats", entrant: plain, stream: true, wait: sayAndStream },
  ];
  const samples = await interleave(modes, repeats, async ({ entrant, stream, wait }) => {
    const job = newJob(0, chunks);
    const run = await entrant.client.start(talker, { id: job.id, input: taskOf(job), stream });
    const [{ seq }, before, delays] = [await run.settled(), totalOf(await rig.history(job.id)), [] as number[]];
    const cost = await costOf(rig, entrant, async () => {
      const answer = await wait(run, seq, delays);
      if (stampsOf(answer ?? "").length !== chunks) throw new Error("The answer lacks some of its chunks.");
    });
    const actions = totalOf(await rig.history(job.id)).actions - before.actions + cost.queries + cost.heartbeats;
    const delay = (share: number) => (stream ? percentile(delays, share) : NaN);
    return { ...cost, actions, median: delay(0.5), p95: delay(0.95) };
  });
  const idle = await idleRate(rig, plain);

  const keys = ["actions", "queries", "heartbeats", "rpcs", "median", "p95"] as const;
  const actionsOf = (mode: number) => pluck(samples.get(modes[mode]!.name)!, "actions");
  return {
    title: "One message in a chat",
    note: `Stateline alone. The model answers in ${chunks} chunks, 50 a second, and the chat has a time-out. A delay is from the model server's sending of a chunk to the client's first draft that holds it.`,
    tables: [
      [
        [
          "waiting by",
          "billable actions",
          "of them queries",
          "of them heartbeats",
          "requests",
          "median delay, ms",
          "p95 delay, ms",
        ],
        ...spreadRows(samples, keys),
      ],
    ],
    targets: [
      ...judge("billable actions for a message, with `settled`", actionsOf(0), "at most", 8, ""),
      ...judge("billable actions for a message, streamed over a bus", actionsOf(2), "at most", 8, ""),
      ...judge(`requests a second for ${FOLLOWERS} followers of an idle run`, [idle], "under", 1, ""),
    ],
  };
};

const sayAndSettle: Wait = async (run) => {
  await run.say("Hello.");
  return (await run.settled()).replies[0];
};

const sayAndStream: Wait = async (run, after, delays) => {
  await run.say("Hello.");
  for await (const item of run.stream({ after })) {
    if (item.type === "reply") return item.text;
    if (item.type === "draft")
      delays.push(
        ...stampsOf(item.text)
          .slice(delays.length)
          .map((sentAt) => Date.now() - sentAt),
      );
  }
  return undefined;
};

/** It counts the requests with which they begin, too. */
async function idleRate(rig: Rig, entrant: Entrant<"stateline">): Promise<number> {
  const run = await entrant.client.start(talker, { input: taskOf(newJob(0)), stream: true });
  await run.settled();
  const stop = new AbortController();
  const follow = async () => {
    for await (const _item of run.stream({ signal: stop.signal }));
  };
  const { ms, rpcs } = await costOf(rig, entrant, async () => {
    const followers = Promise.allSettled(Array.from({ length: FOLLOWERS }, follow));
    await sleep(IDLE_MS);
    stop.abort();
    if ((await followers).some((it) => it.status !== "rejected" || it.reason !== stop.signal.reason))
      throw new Error("A follower ended early.");
  });
  return (rpcs / ms) * 1000;
}

function stampsOf(text: string): number[] {
  return text.split(" ").filter(Boolean).map(Number);
}
