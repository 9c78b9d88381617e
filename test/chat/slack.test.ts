// The real Slack adapter and a real Temporal server, with a stand-in for Slack on loopback. The model is scripted.
import { randomUUID } from "node:crypto";
import { get, type IncomingMessage } from "node:http";
import { createSlackAdapter } from "@chat-adapter/slack";
import { createMemoryState } from "@chat-adapter/state-memory";
import { Chat, ConsoleLogger } from "chat";
import { chatBridge, type ChatBridge, type ChatBridgeOptions } from "stateline/chat";
import { connect, type Client } from "stateline/client";
import { implement, type Notification, type Reply } from "stateline/worker";
import { afterAll, afterEach, beforeAll, expect, it, onTestFinished } from "vitest";
import { serveOnLoopback } from "../../examples/payables/http.js";
import {
  BOT,
  buttonsOf,
  startSlack,
  type SlackMessage,
  type SlackStandIn,
} from "../../examples/payables/stand-ins/slack.js";
import { setup } from "../client/letters.setup.js";
import { gate, startRig, statusWhere, traceOf, until, type Rig } from "../support/rig.js";
import { desk } from "./desk.js";

const PEOPLE: Record<string, { id: string; roles?: string[] }> = {
  UCUSTOMER: { id: "customer" },
  UBYSTANDER: { id: "bystander" },
  UFIRST: { id: "first", roles: ["finance"] },
  USECOND: { id: "second", roles: ["finance"] },
};
const context = { signal: new AbortController().signal };
const errors: unknown[] = [];
const [replies, notifications] = [[] as Reply[], [] as Notification[]];
/** Holds back the questions for a channel. */
const held = new Map<string, Promise<void>>();
let [slack, rig, bridge] = [] as unknown as [SlackStandIn, Rig, ChatBridge];
let [app, files] = [] as Awaited<ReturnType<typeof serveOnLoopback>>[];

function optionsWith(client: Client): ChatBridgeOptions<typeof desk.contract> {
  const logger = new ConsoleLogger("silent");
  // Whatever a file's address is, it is fetched from this test's own server.
  const fileTransport = () => new Promise<IncomingMessage>((resolve) => get(files!.url, resolve));
  const adapters = { slack: createSlackAdapter({ ...slack.options, logger, fileTransport }) };
  return {
    client,
    chat: { userName: "bot", adapters, state: createMemoryState(), logger },
    identify: ({ userId }) => PEOPLE[userId],
    threads: { agent: desk, start: () => ({ input: {} }) },
    channel: (_notification, { memo }) => memo.staff,
    onError: (error) => errors.push(error),
  };
}

/** It answers only once the bridge is done with a request, so that a test can tell that nothing came of one. */
function serve({ chat }: ChatBridge) {
  return serveOnLoopback(async (request) => {
    const tasks: Promise<unknown>[] = [];
    const response = await chat.webhooks.slack!(request, { waitUntil: (task) => void tasks.push(task) });
    await Promise.all(tasks);
    return response;
  });
}

/** Has the rest of a test's requests go to a new bridge, which remembers nothing. */
async function useNewBridge(client: Client) {
  const other = await serve(chatBridge(optionsWith(client)));
  slack.webhookUrl = other.url;
  onTestFinished(() => ((slack.webhookUrl = app!.url), other.close()));
}

beforeAll(async () => {
  slack = await startSlack();
  files = await serveOnLoopback(async () => new Response("a,b"));
  rig = await startRig({
    agents: new URL("./desk.ts", import.meta.url),
    models: setup.models,
    tools: [implement(desk, { pay: () => null, raise: () => null })],
    async deliver(reply, context) {
      if (reply.question) await held.get(reply.memo.chatThread?.split(":")[1] ?? "");
      await bridge.deliver(reply, context);
      replies.push(reply);
    },
    async notify(notification, context) {
      await bridge.notify(notification, context);
      notifications.push(notification);
    },
  });
  bridge = chatBridge(optionsWith(rig.client));
  app = await serve(bridge);
  slack.webhookUrl = app.url;
});
afterEach(() => expect(errors.splice(0)).toEqual([]));
afterAll(async () => {
  await rig.close();
  await Promise.all([app?.close(), files?.close(), slack.close()]);
});

function newChannel(kind = "C") {
  const channel = `${kind}${randomUUID().slice(0, 8).toUpperCase()}`;
  const all = () => slack.messages.filter((it) => it.channel === channel);
  const posts = () => all().filter(({ onlyFor }) => !onlyFor);
  const card = async (index = 0) =>
    structuredClone(await until(() => posts().filter((it) => it.blocks.length > 0)[index]));
  const told = (user: string) => all().flatMap(({ onlyFor, text }) => (onlyFor === user ? text : []));
  const becomes = ({ ts }: SlackMessage, text: string) =>
    until(() => all().find((it) => it.ts === ts && it.text.includes(text)));
  return { channel, posts, card, told, becomes };
}

async function startThread(text = "A bill", place = newChannel(), more = {}) {
  const { channel } = place;
  const first = slack.write("UCUSTOMER", `<@${BOT}> ${text}`, { channel }, more);
  const threadTs = channel.startsWith("D") ? undefined : first.ts;
  await first.deliver();
  const run = rig.client.get(desk, `desk-slack:${channel}:${threadTs ?? ""}`);
  const write = (user: string, text: string) => slack.write(user, text, { channel, threadTs });
  const heard = async () => (await traceOf(run, "message")).map(({ text }) => text);
  return { ...place, first, run, write, heard };
}

async function startForStaff(input: Parameters<typeof desk.contract.input.parse>[0] & object) {
  const place = newChannel();
  const run = await rig.client.start(desk, { input, memo: { staff: `slack:${place.channel}` } });
  return { ...place, run };
}

const labelsOf = (message: SlackMessage) => buttonsOf(message).map(({ text }) => text.text);

it("makes a run of a thread, takes its user's yes in words, and closes the question's card", async () => {
  const { run, first, card, write, posts, becomes } = await startThread();
  const question = await card();
  expect([question.text, labelsOf(question)]).toEqual(["Shall I pay?", ["Yes", "No"]]);
  await write("UCUSTOMER", "yes").deliver();
  expect(await run.result()).toBe("paid");
  expect(labelsOf(await becomes(question, "Approved"))).toEqual([]);
  await until(() => posts().length === 3);
  expect(posts().map(({ threadTs, text }) => [threadTs, text])).toEqual(
    ["You wrote: A bill", "*Approved*\nShall I pay?", "Paid."].map((text) => [first.ts, text]),
  );
  expect(await traceOf(run, "message")).toMatchObject([{ by: "customer", id: first.ts }, { text: "yes" }]);
});

it.each([
  ["3*12 and 4*15 euros, ~500~ 50", "3*12 and 4*15 euros, ~500~ 50"],
  ["1. one\n- 5\n# 6 &lt; 7 &amp;amp; a_b_c", "1. one\n- 5\n# 6 < 7 &amp; a_b_c"],
  ["<https://a.test/r?x=1&amp;y=2|this link> <https://a.test>", "this link (https://a.test/r?x=1&y=2) https://a.test"],
  ["<mailto:a@b.test|a@b.test> <@UFIRST> <#C1|money> <!here>", "a@b.test @UFIRST #money @here"],
])("gives the run %j as it was typed", async (sent, typed) => {
  expect(await (await startThread(sent)).heard()).toEqual([typed]);
});

it("gives the run a forwarded message after the user's own words", async () => {
  const { heard } = await startThread("See 2*3*4", newChannel(), { attachments: [{ text: "The bill is wrong." }] });
  expect(await heard()).toEqual(["See 2*3*4\n\nThe bill is wrong."]);
});

it("lets nobody but the thread's user answer, by words or by a button", async () => {
  const { run, card, write, told, heard } = await startThread();
  const question = await card();
  await write("UBYSTANDER", "yes").deliver();
  await write("UBYSTANDER", `<@${BOT}> yes`).deliver();
  await slack.click("UFIRST", question, "Yes");
  expect([await heard(), (await run.status()).approvals[0]!.votes]).toEqual([["A bill"], []]);
  expect([told("UBYSTANDER"), told("UFIRST")]).toEqual([
    [expect.stringContaining("someone else's conversation")],
    ["This question is for someone else."],
  ]);
  await slack.click("UCUSTOMER", question, "No");
  expect(await run.result()).toBe("dropped");
  expect(await traceOf(run, "vote")).toMatchObject([{ vote: { by: { id: "user", userId: "customer" } } }]);
});

it("starts no run for a stranger, a bot, a message that is not for it, or a wrong signature", async () => {
  const { channel, told, posts } = newChannel();
  const written = [
    slack.write("USTRANGER", `<@${BOT}> A bill`, { channel }),
    slack.write("UCUSTOMER", `<@${BOT}> A bill`, { channel }, { bot_id: "BOTHER" }),
    slack.write("UCUSTOMER", "Lunch?", { channel }),
  ];
  for (const { deliver } of written) expect(await deliver()).toBe(200);
  const unsigned = slack.write("UCUSTOMER", `<@${BOT}> A bill`, { channel });
  expect(await unsigned.deliver(0, "another secret")).toBe(401);
  for (const { ts } of [...written, unsigned])
    await expect(rig.client.get(`desk-slack:${channel}:${ts}`).status()).rejects.toMatchObject({
      code: "run-not-found",
    });
  expect([told("USTRANGER"), posts()]).toEqual([[expect.stringContaining("not known here")], []]);
});

it("takes no yes that was written before the question was posted", async () => {
  const [place, posting] = [newChannel(), gate()];
  held.set(place.channel, posting.opened);
  const { run, card, write } = await startThread("A bill", place);
  await statusWhere(run, ({ state }) => state === "confirm");
  const early = write("UCUSTOMER", "yes");
  posting.open();
  await card();
  await early.deliver();
  expect(await run.settled()).toMatchObject({ state: "confirm", approvals: [{ votes: [] }] });
  await write("UCUSTOMER", "yes").deliver();
  expect(await run.result()).toBe("paid");
});

it("posts a question that was closed on its way without buttons", async () => {
  const [place, posting] = [newChannel(), gate()];
  held.set(place.channel, posting.opened);
  const { run, card } = await startThread("A bill", place);
  await statusWhere(run, ({ state }) => state === "confirm");
  await run.cancel();
  await until(() => notifications.find(({ rootId, type }) => rootId === run.id && type === "approval.closed"));
  posting.open();
  const question = await card();
  expect([question.text, labelsOf(question)]).toEqual(["*Withdrawn*\nShall I pay?", []]);
});

it("counts a redelivered message once, even on a server that remembers nothing, and after the run's end", async () => {
  const { run, first, card, heard, told, channel } = await startThread("A bill", newChannel("D"));
  const question = await card();
  await Promise.all([first.deliver(), first.deliver(1)]);
  await useNewBridge(rig.client);
  await first.deliver(2);
  expect(await heard()).toEqual(["A bill"]);

  await slack.click("UCUSTOMER", question, "Yes");
  expect(told("UCUSTOMER")).toEqual([expect.stringContaining("no longer known")]);
  await run.cancel();
  await run.result().catch(() => {});
  await useNewBridge(rig.client);
  await first.deliver(3);
  const next = rig.client.get(`desk-slack:${channel}:-2`);
  await expect(next.status()).rejects.toMatchObject({ code: "run-not-found" });
});

it("drops none of a burst of messages, and starts the next run of a direct chat once one has ended", async () => {
  const place = newChannel("D");
  const memo = { chatThread: `slack:${place.channel}:`, chatUser: "UCUSTOMER" };
  const run = await rig.client.start(desk, { input: {}, memo, message: "A bill" });
  await place.card();
  await run.pause({ by: { id: "first" } });
  const write = (text: string) => slack.write("UCUSTOMER", text, place).deliver();
  const burst = ["no", "wait", "never", "stop", "please"];
  await Promise.all(burst.map(write));
  expect((await traceOf(run, "message")).map(({ text }) => text).sort()).toEqual(["A bill", ...burst].sort());
  await run.resume({ by: { id: "first" } });
  expect(await run.result()).toBe("dropped");

  await write("Another bill");
  await place.card(1);
  await write("yes");
  expect(await rig.client.get(desk, `desk-slack:${place.channel}:`).result()).toBe("paid");
});

it("tells a user whose run has ended, and starts another at a mention", async () => {
  const { run, card, write, told } = await startThread();
  await slack.click("UCUSTOMER", await card(), "No");
  await run.result();
  await write("UCUSTOMER", "Wait").deliver();
  expect(told("UCUSTOMER")).toEqual([expect.stringContaining("has ended")]);
  await write("UCUSTOMER", `<@${BOT}> Another`).deliver();
  expect((await rig.client.get(desk, `${run.id}-2`).settled()).data.note).toBe("Another");
});

it("passes on a message's files", async () => {
  const attached = { files: [{ name: "bill.csv", mimetype: "text/csv", url_private: "https://files.test/bill" }] };
  const { run } = await startThread("A bill", newChannel(), attached);
  const [file] = (await traceOf(run, "message"))[0]!.files!;
  expect([file!.name, Buffer.from(await run.loadFile(file!)).toString()]).toEqual(["bill.csv", "a,b"]);
});

it("takes each voter from the signed request and the mapping, counts them once, and keeps the card true", async () => {
  const { run, card, told, becomes } = await startForStaff({ first: "signed" });
  const open = await card();
  expect(open.text).toMatch(/Approval needed[^]*Pay it\?[^]*note: A bill[^]*Waits for 2 more of: finance/);
  expect(await slack.click("UFIRST", open, "Approve", "another secret")).toBe(401);
  for (const user of ["USTRANGER", "UCUSTOMER", "UFIRST", "UFIRST"]) await slack.click(user, open, "Approve");
  expect([told("USTRANGER"), told("UCUSTOMER"), told("UFIRST")]).toEqual(
    ["not known", "another role", "already"].map((text) => [expect.stringContaining(text)]),
  );
  expect((await card()).text).toContain("Approved by: first\nWaits for 1 more");

  await slack.click("USECOND", open, "Approve");
  expect(await run.result()).toBe("paid");
  const closed = await becomes(open, "*Approved*");
  expect([closed.text, labelsOf(closed)]).toEqual([expect.stringContaining("Approved by: first, second"), []]);
  expect((await traceOf(run, "vote")).map(({ vote }) => vote.by)).toEqual([PEOPLE.UFIRST, PEOPLE.USECOND]);
});

it("replaces a card when the user writes, and takes no approval from the old one", async () => {
  const { run, card, told, becomes } = await startForStaff({ first: "review" });
  const old = await card();
  await run.say("Do not pay");
  await slack.click("UFIRST", old, "Approve");
  expect(told("UFIRST")).toEqual([expect.stringContaining("was replaced")]);
  expect(labelsOf(await becomes(old, "Replaced"))).toEqual([]);
  const newer = await card(1);
  expect(newer.text).toContain("nobody has read it:\n```\nDo not pay\n```");
  await slack.click("UFIRST", newer, "Reject");
  expect(await run.result()).toBe("dropped");
  await becomes(newer, "Rejected by: first");
});

it("closes a card whose time has run out, and posts no second one for an escalation", async () => {
  const { run, card, posts, becomes } = await startForStaff({ first: "hurried" });
  expect(await run.result()).toBe("dropped");
  expect(labelsOf(await becomes(await card(), "Expired"))).toEqual([]);
  expect(posts()).toHaveLength(1);
});

it("offers a standing approval where the policy does, and hands a `human` state back", async () => {
  const raising = await startForStaff({ first: "raise" });
  await slack.click("UFIRST", await raising.card(), "Allow for the rest of this run");
  expect((await raising.run.settled()).standing).toMatchObject([{ tool: "raise" }]);

  const { run, card, becomes } = await startForStaff({ first: "handOver" });
  const open = await card();
  await slack.click("UFIRST", open, "Hand back to the agent");
  expect(await run.result()).toBe("dropped");
  await becomes(open, "Handed back");
});

it("lets users' text mention nobody, in a reply or on a card", async () => {
  const note = "<!channel> <@UFIRST> @here @ufirst @UFIRST <https://a.test|bank> ``` **x** {{emoji:wave}} a@b.test";
  const { run, card, posts, channel } = await startForStaff({ first: "review", note });
  await card();
  await run.say(note);
  const memo = { chatThread: `slack:${channel}:1.0` };
  await rig.client.start(desk, { input: {}, memo, message: note });
  await until(() => posts().length === 4);
  const withNote = posts().filter(({ text }) => text.includes("a@b.test"));
  expect(withNote).toHaveLength(3);
  for (const message of withNote) {
    expect(JSON.stringify(message).replaceAll("a@b.test", "")).not.toMatch(/[<>]|@\w/);
    const shown = message.text.replaceAll("\u200b", "").replaceAll("&lt;", "<").replaceAll("&gt;", ">");
    expect(shown).toContain(note);
    for (const { text } of message.blocks) expect([1, 3]).toContain((text?.text ?? "").split("```").length);
  }
});

it("shows all of a long subject in the card's thread, and lets nobody approve one that it cannot show", async () => {
  const note = `${"<&> ".repeat(1500)}end`;
  const { run, card, posts, becomes } = await startForStaff({ first: "review", note });
  const { ts } = await card();
  const open = await until(() => posts().find((it) => labelsOf(it).length > 0));
  const details = posts().flatMap(({ threadTs, text }) => (threadTs === ts ? text : []));
  expect(open.text).toContain(`Read the ${details.length} messages`);
  expect([details.join("").split("&amp;").length - 1, details.at(-1)]).toEqual([1500, expect.stringContaining("end")]);
  await slack.click("UFIRST", open, "Approve");
  expect(await run.result()).toBe("paid");
  await becomes(open, "*Approved*");

  const huge = await startForStaff({ first: "review", note: "long ".repeat(20_000) });
  expect(labelsOf(await huge.card())).toEqual(["Reject"]);
});

it("says why people are asked again, and posts nothing twice when the outbox repeats itself", async () => {
  const { run, posts, card } = await startThread();
  await until(() => replies.some((it) => it.run === run.id && it.question));
  for (const reply of replies.filter((it) => it.run === run.id)) await bridge.deliver(reply, context);
  expect([posts().length, labelsOf(await card())]).toEqual([2, ["Yes", "No"]]);

  const staff = newChannel();
  const approval = { ...(await run.status()).approvals[0]!, id: "a9", askUser: false, again: "The sum has changed." };
  const opened = { id: "n1", at: "", agent: "desk", rootId: run.id, type: "approval.opened", approval } as const;
  const notify = () => bridge.notify(opened, { ...context, memo: { staff: `slack:${staff.channel}` } });
  await Promise.all([notify(), notify()]);
  expect(staff.posts().map(({ text }) => text)).toEqual([expect.stringContaining("again:\n```\nThe sum has changed.")]);
});

it("closes a second copy of a card, as a killed worker leaves one, when someone clicks it", async () => {
  const { run, card, becomes } = await startForStaff({ first: "review" });
  const copy = { ...(await card()), ts: "1.000000" };
  slack.messages.push(copy);
  await slack.click("UFIRST", copy, "Approve");
  expect(await run.result()).toBe("paid");
  for (const each of [await card(), copy]) expect(labelsOf(await becomes(each, "*Approved*"))).toEqual([]);
});

it("outlasts a failure of Slack's, and tells staff of a thread that can no longer be reached", async () => {
  const [user, staff] = [newChannel(), newChannel()];
  const memo = { chatThread: `slack:${user.channel}:1.0`, staff: `slack:${staff.channel}` };
  slack.errors.set(user.channel, "is_archived");
  const run = await rig.client.start(desk, { input: {}, memo, message: "A bill" });
  expect((await until(() => staff.posts()[0])).text).toMatch(/is blocked[^]*is_archived/);
  await until(async () => (await traceOf(run, "event")).length === 2);

  slack.errors.set(user.channel, "internal_error");
  const reply = { id: "r0", seq: 1, at: "", run: run.id, rootId: run.id, agent: "desk", state: "", memo, text: "Hi" };
  await expect(bridge.deliver(reply, context)).rejects.not.toMatchObject({ name: "DeliveryError" });
  slack.errors.clear();
  await run.retry();
  expect(labelsOf(await user.card())).toEqual(["Yes", "No"]);
});

it("tells the sender when no worker has taken their message", async () => {
  const client = await connect({ ...rig.target, taskQueue: `nobody-${randomUUID()}`, timeout: "200ms" });
  onTestFinished(() => client.close());
  await useNewBridge(client);
  const { told } = await startThread();
  expect(told("UCUSTOMER")).toEqual([expect.stringContaining("may not have counted")]);
  expect(errors.splice(0)).toMatchObject([{ code: "unavailable" }]);
});

it("keeps a message that comes while no worker is up, so that a later click does not pay", async () => {
  const { run, card, write, told, heard } = await startThread();
  await card();
  const client = await connect({ ...rig.target, timeout: "1s" });
  const options = optionsWith(client);
  const impatient = await serve(chatBridge({ ...options, chat: { ...options.chat, state: bridge.chat.getState() } }));
  onTestFinished(async () => void (await Promise.all([client.close(), impatient.close()])));
  const [{ id }] = (await run.status()).approvals;
  await rig.stopWorker();
  slack.webhookUrl = impatient.url;
  await write("UCUSTOMER", "no").deliver();
  slack.webhookUrl = app!.url;
  const voting = run.decide(id, { verdict: "approve", by: { id: "user" } }).catch(() => {});
  await Promise.all([rig.startWorker(), voting]);
  expect([await run.result(), await heard(), told("UCUSTOMER")]).toEqual(["dropped", ["A bill", "no"], []]);
});

it("names the option that is wrong", () => {
  const options = optionsWith(rig.client);
  const wrong = (changes: object) => () => chatBridge({ ...options, ...changes });
  expect(wrong({ chat: new Chat(options.chat) })).toThrow("not a Chat");
  expect(wrong({ identify: undefined })).toThrow("`identify` is required");
  expect(wrong({ client: Promise.resolve() })).toThrow("await connect()");
  expect(wrong({ threads: { agent: "desk" } })).toThrow("`threads` needs");
  expect(wrong({ chat: { ...options.chat, adapters: { work: options.chat.adapters.slack } } })).toThrow(
    'under "slack"',
  );
});
