// What it costs to follow a run, on a real server and a real Valkey. The model is scripted.
import { Redis } from "iovalkey";
import { localBus, redisBus } from "stateline/client";
import { expect, inject, it, onTestFinished } from "vitest";
import { gate, traceOf, until } from "../support/rig.js";
import { findValkey, startValkey } from "../support/valkey.js";
import { countingConnection, startThrifty, use } from "../workflows/thrifty.js";
import { channelsOf } from "../../src/bus/channel.js";
import { encrypting } from "./claims.js";

const valkey = await findValkey();

async function counted(answer, options = {}) {
  const { connection, rpcs } = await countingConnection(inject("address"));
  onTestFinished(() => connection.close());
  return { rpcs, ...(await startThrifty(answer, { ...options, client: { connection, ...options.client } })) };
}

/** Collects what a stream yields, until the test ends. */
function listen(run) {
  const [items, stop] = [[], new AbortController()];
  const done = (async () => {
    for await (const item of run.stream({ signal: stop.signal })) items.push(item);
  })().catch((error) => (stop.signal.aborted ? undefined : Promise.reject(error)));
  onTestFinished(() => (stop.abort(), done));
  return { items, has: (type: string, text: string) => items.some((it) => it.type === type && it.text === text) };
}

it("waits for many turns with two queries at most, and asks with none", async () => {
  const { start, rpcs } = await counted((done) => (done < 8 ? use("read", done) : { text: `Read ${done}.` }));
  const run = await start("chat");
  await run.say("Go.");
  expect((await run.settled()).replies).toEqual(["Read 8."]);
  expect(rpcs.QueryWorkflow).toBeLessThanOrEqual(2);
  rpcs.QueryWorkflow = 0;
  expect(await run.ask("Again.")).toMatchObject({ settled: true, replies: ["Read 8."] });
  expect(rpcs.QueryWorkflow).toBe(0);
});

it("lets a hundred followers of one run share their polls and queries", async () => {
  const { start, rpcs } = await counted(() => ({ text: "Hi." }));
  const run = await start("chat");
  const followers = Array.from({ length: 100 }, () => listen(run));
  await until(() => followers.every(({ items }) => items.length > 0));
  await run.say("Hello.");
  await until(() => followers.every(({ has }) => has("reply", "Hi.")));
  expect(Object.values(rpcs).reduce((sum, count) => sum + count)).toBeLessThan(40);
  expect(followers[99]!.items).toEqual(await traceOf(run));
});

it("lets a hundred who wait for one run to settle share their queries, and gives each a status of its own", async () => {
  const answer = gate();
  const { start, rpcs } = await counted(async () => (await answer.opened, { text: "Hi." }));
  const run = await start("chat");
  await run.say("Hello.");
  const leaving = new AbortController();
  const left = run.settled({ signal: leaving.signal });
  const waiting = Array.from({ length: 100 }, () => run.settled());
  leaving.abort(new Error("Gone."));
  await expect(left).rejects.toThrow("Gone.");
  answer.open();
  const statuses = await Promise.all(waiting);
  expect(statuses.map(({ replies }) => replies.pop())).toEqual(Array(100).fill("Hi."));
  await Promise.all(Array.from({ length: 100 }, () => run.settled()));
  expect(rpcs.QueryWorkflow).toBeLessThan(10);
});

it("keeps places for a stop among many who ask, and answers each, through a rollover too", async () => {
  const answer = gate();
  const { start } = await startThrifty(
    async (done) => (await answer.opened, done < 6 ? use("read", done) : { text: "Hi." }),
    { rolloverAfter: 40 },
  );
  const run = await start("chat");
  const asking = Array.from({ length: 14 }, (_item, index) => run.ask(`Message ${index}.`));
  await run.send("note", "Behind them all.");
  answer.open();
  expect((await Promise.all(asking)).map(({ settled, replies }) => [settled, replies.at(-1)])).toEqual(
    Array(14).fill([true, "Hi."]),
  );
  expect((await traceOf(run, "message")).map(({ text }) => text)).toEqual(
    asking.map((_it, index) => `Message ${index}.`),
  );
  await run.cancel();
  await run.result().catch(() => undefined);
  await expect(run.ask("Late.")).rejects.toMatchObject({ code: "ended" });
});

it("starts with a message, once, and never sends it to another agent's run", async () => {
  const { rig, start } = await startThrifty(() => ({ text: "Hi." }));
  const run = await start("chat", { message: "Hello." });
  await start("chat", { id: run.id, message: { text: "Hello." } });
  await expect(rig.client.start("other", { id: run.id, input: {}, message: "Wrong." })).rejects.toThrow(
    "belongs to a run of",
  );
  await expect(start("chat", { message: " " })).rejects.toThrow("must not be empty");
  expect((await run.settled()).replies).toEqual(["Hi."]);
  expect(await traceOf(run, "message")).toHaveLength(1);
  await run.cancel();
  await run.result().catch(() => undefined);
  expect((await start("chat", { id: run.id, message: "Hello." })).id).toBe(run.id);
});

it("carries drafts on a bus with no polling, and a stop reaches the model at once", async () => {
  const bus = localBus();
  const answer = (_done, _request, { onText, signal }) => (
    onText("Once upon"),
    new Promise((_resolve, reject) => signal.addEventListener("abort", reject))
  );
  // With so long a failover, no regular heartbeat could bring the stop.
  const { start, rpcs } = await counted(answer, { bus, failover: "1h", client: { bus } });
  const run = await start("chat", { stream: true });
  const { items, has } = listen(run);
  await until(() => items.length > 0);
  await run.say("A story.");
  await until(() => has("draft", "Once upon"));
  await run.stop();
  await until(() => has("reply", "Once upon"));
  expect(items.findIndex(({ type }) => type === "message")).toBeLessThan(
    items.findIndex(({ type }) => type === "draft"),
  );
  expect(rpcs.DescribeWorkflowExecution).toBeLessThanOrEqual(3);
});

it("passes drafts through the codecs", async () => {
  const [bus, codec, sent, heard] = [localBus(), encrypting(), [], []];
  const spied = {
    ...bus,
    publish: (channel, message) => (
      sent.push(channel, ...JSON.parse(message).slice(1).map(atob)),
      bus.publish(channel, message)
    ),
  };
  const channel = channelsOf(spied, "default", [codec])!("run-of-ann");
  channel.onDraft(({ text }) => heard.push(text));
  await channel.sendDraft({ state: "s", seq: 1, attempt: 1, text: "swordfish" });
  await until(() => heard.length > 0);
  expect([heard, /swordfish|of-ann/.test(sent.join())]).toEqual([["swordfish"], false]);
});

it.skipIf(!valkey)("streams over Valkey, loses only drafts while that is down, and has them again after", async () => {
  const server = await startValkey(valkey!);
  const clients = [new Redis(server.options), new Redis(server.options)].map((it) => it.on("error", () => undefined));
  onTestFinished(() => (clients.forEach((it) => it.disconnect()), server.kill()));
  let release = gate();
  const answer = async (_done, { messages }, { onText }) => {
    const said = messages.findLast(({ note }) => !note).content;
    onText(`Draft ${said}`);
    await release.opened;
    return { text: `Reply ${said}` };
  };
  const { start } = await startThrifty(answer, {
    bus: redisBus(clients[0]!),
    failover: "4s",
    client: { bus: redisBus(clients[1]!) },
  });
  const run = await start("chat", { stream: true });
  const { has } = listen(run);
  for (const [said, prepare] of [
    ["1", () => undefined],
    ["2", server.kill],
    ["3", server.restart],
  ] as const) {
    release = gate();
    await prepare();
    await run.say(said);
    if (said !== "2") await until(() => has("draft", `Draft ${said}`));
    release.open();
    await until(() => has("reply", `Reply ${said}`));
  }
  expect(has("draft", "Draft 2")).toBe(false);
});
