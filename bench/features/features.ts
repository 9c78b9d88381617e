// What is timed. Each piece of work checks its own result.
import { equal, match, ok } from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "stateline";
import type { Run } from "stateline/client";
import { simulate } from "stateline/testing";
import { inParallel } from "../rig/pace.js";
import { chat, keeper, leaf, parent, payer, signer } from "./agents.js";
import * as handlers from "./outbox.setup.js";
import * as setup from "./setup.js";
import type { Stage } from "./stage.js";

export type Time = <T>(how: string, work: () => Promise<T>) => Promise<T>;

export interface Feature {
  /** What is counted, and how many are usual. */
  unit: string;
  usual: number;
  run(stage: Stage, count: number, time: Time): Promise<void>;
}

const AT_ONCE = 20;
const POLL_MS = 100;
const VOTE = { verdict: "approve", by: { id: "clerk", roles: ["finance"] } } as const;
const PNG = Buffer.from("89504e470d0a1a0a", "hex");

const imageOf = (bytes: number) => ({ data: Buffer.concat([PNG, randomBytes(bytes)]), mediaType: "image/png" });
const messageOf = (index: number) => `Message ${index}: ${randomBytes(60).toString("base64url")}`;
const postOf = (id: string, ...parts: object[]) => ({ id, messages: [{ id: randomUUID(), role: "user", parts }] });

/** Plays a run from its start, through the client and then in memory. Returns the id of the first. */
async function onBoth(
  { client, store }: Stage,
  time: Time,
  agent: Agent,
  input: unknown,
  play: (run: Run) => Promise<void>,
) {
  const options = () => ({ input, memo: { user: randomUUID() } });
  const id = randomUUID();
  await time("client", async () => play(await client.start(agent, { id, ...options() })));
  await time("`simulate`", () => play(simulate(agent, { ...setup, ...options(), store })));
  return id;
}

/** Reads an ended run, as someone does who looks into it. */
async function inspect({ command, studio }: Stage, time: Time, agent: string, run: string): Promise<void> {
  await time("`stateline trace`", async () => match(await command("trace", run), /ompleted/));
  await time("studio, opening it", async () => {
    const [{ events }] = await Promise.all([
      studio<{ events: { type: string }[] }>("follow", { run, after: 0, draft: "" }),
      studio("graph", { agent, run }),
    ]);
    ok(events.length > 0);
  });
}

async function close(run: Run): Promise<void> {
  await run.cancel();
  await run.result();
}

async function countOf(items: AsyncIterable<unknown>): Promise<number> {
  let count = 0;
  for await (const _item of items) count++;
  return count;
}

/** Lists lag behind the runs. */
async function untilListed(list: () => AsyncIterable<unknown>, count: number): Promise<void> {
  while ((await countOf(list())) !== count) await sleep(POLL_MS);
}

export const FEATURES: Record<string, Feature> = {
  "a chat": {
    unit: "messages",
    usual: 20,
    async run(stage, count, time) {
      const id = await onBoth(stage, time, chat, null, async (run) => {
        for (let index = 0; index < count; index++) equal((await run.ask(messageOf(index))).replies[0], "0");
        await close(run);
      });
      const run = await stage.client.start(chat, { input: null, stream: true });
      await time("HTTP", async () => {
        for (let index = 0; index < count; index++)
          match(await stage.http("", postOf(run.id, { type: "text", text: messageOf(index) })), /"delta":"0"/);
      });
      await close(run);
      await inspect(stage, time, "chat", id);
      await time("`stateline transcript`", async () => match(await stage.command("transcript", id), /Message 0/));
    },
  },

  "a file": {
    unit: "MB",
    usual: 1,
    async run(stage, count, time) {
      const { client, command, http, studio } = stage;
      const fresh = () => imageOf(count * 1e6);
      await onBoth(stage, time, chat, null, async (run) => {
        equal((await run.ask("Look.", { files: [fresh()] })).replies[0], "1");
        await close(run);
      });
      const send = async (how: string, work: (run: string, base64: string) => Promise<unknown>) => {
        const [run, { data }] = [await client.start(chat, { input: null, stream: true }), fresh()];
        writeFileSync(join(stage.folder, "image.png"), data);
        const base64 = data.toString("base64");
        await time(how, async () => (await work(run.id, base64), equal((await run.settled()).replies[0], "1")));
        await close(run);
      };
      const mediaType = "image/png";
      await send("HTTP", (run, data) =>
        http("", postOf(run, { type: "file", mediaType, url: `data:${mediaType};base64,${data}` })),
      );
      await send("`stateline say`", (run) => command("say", run, "Look.", "--file", "image.png"));
      await send("studio", (run, data) =>
        studio("act", { run, action: { do: "say", text: "Look.", files: [{ data, mediaType }] } }),
      );
    },
  },

  "files in one chat": {
    unit: "of 100 KB",
    usual: 5,
    async run(stage, count, time) {
      await onBoth(stage, time, chat, null, async (run) => {
        for (let index = 0; index < count; index++)
          ok(Number((await run.ask("Look.", { files: [imageOf(1e5)] })).replies[0]) > 0);
        await close(run);
      });
    },
  },

  children: {
    unit: "children",
    usual: 10,
    async run(stage, count, time) {
      const id = await onBoth(stage, time, parent, { count }, async (run) => equal(await run.result(), count));
      await inspect(stage, time, "parent", id);
      await time("`erase`, at once", async () => equal((await stage.client.erase(id)).runs.length, count + 1));
    },
  },

  "approvals in one run": {
    unit: "approvals",
    usual: 10,
    async run(stage, count, time) {
      const id = await onBoth(stage, time, signer, { count }, async (run) => {
        for (let index = 0; index < count; index++) await run.decide((await run.settled()).approvals[0]!.id, VOTE);
        equal(await run.result(), count);
      });
      await inspect(stage, time, "signer", id);
    },
  },

  "the gate, on an approved list": {
    unit: "payments",
    usual: 30,
    async run(stage, count, time) {
      const id = await onBoth(stage, time, payer, { count }, async (run) => {
        await run.decide((await run.settled()).approvals[0]!.id, VOTE);
        equal(await run.result(), count);
      });
      await inspect(stage, time, "payer", id);
    },
  },

  memory: {
    unit: "notes",
    usual: 20,
    async run(stage, count, time) {
      await onBoth(stage, time, keeper, { count }, async (run) => equal(await run.result(), count));
    },
  },

  "the outbox, with all three handlers": {
    unit: "messages",
    usual: 20,
    async run({ withOutbox }, count, time) {
      const play = async (run: Run) => {
        for (let index = 0; index < count; index++) await run.ask(messageOf(index));
        while ((await run.status()).outbox) await sleep(POLL_MS);
        await close(run);
      };
      const { models, deliver, notify } = handlers;
      await time("client", async () => play(await withOutbox.start(chat, { input: null })));
      await time("`simulate`, with no audit", () => play(simulate(chat, { input: null, models, deliver, notify })));
    },
  },

  "waiting runs": {
    unit: "runs",
    usual: 20,
    async run({ client, command, studio, taskQueue }, count, time) {
      const runs = await inParallel(count, AT_ONCE, () => client.start(signer, { input: { count: 1 } }));
      const inbox = () => client.approvals({ agent: signer, role: "finance" });
      await untilListed(inbox, count);
      await time("`client.approvals`", async () => equal(await countOf(inbox()), count));
      await time("`stateline inbox`", async () =>
        equal(JSON.parse(await command("inbox", "--limit", "10000", "--json")).length, count),
      );
      await time("studio, listing them", () => studio("runs", { agent: "signer" }));
      await time("`client.check`", async () => equal(await countOf(client.check([signer])), count));
      await time("`stateline check --live`", async () =>
        match(await command("check", "agents.ts", "--live", "--task-queue", taskQueue), / 0 would be stranded/),
      );
      await inParallel(count, AT_ONCE, (index) => close(runs[index]!));
      await untilListed(inbox, 0);
    },
  },

  "ended runs": {
    unit: "runs",
    usual: 40,
    async run({ client, command }, count, time) {
      const [since, before] = [new Date().toISOString(), await countOf(client.list({ agent: leaf }))];
      await inParallel(count, AT_ONCE, async (index) =>
        (await client.start(leaf, { input: { count: index } })).result(),
      );
      await untilListed(() => client.list({ agent: leaf, open: false }), before + count);
      await time("`stateline report`", () => command("report", "leaf", "--since", since));
      await time("`stateline cases`", () =>
        command("cases", "--agent", "leaf", "--since", since, "--out", "cases.jsonl"),
      );
      await time("`stateline compare`", () => command("compare", "agents.ts", "cases.jsonl", "--all"));
      await time("`stateline eval`", async () =>
        match(await command("eval", "agents.ts", "cases.jsonl"), new RegExp(`\\b${count}\\b`)),
      );
    },
  },
};
