// The core of `stateline/react` against `chatHandler`, over a connection that the tests break. The model is scripted.
// The hook itself runs in test/browser.
import * as v6 from "ai";
import * as v7 from "ai-v7";
import { afterEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { shownMessages } from "../../src/react/messages.js";
import { jsonOf, request } from "../../src/react/requests.js";
import { ChatSession } from "../../src/react/session.js";
import { traceOf, until } from "../support/rig.js";
import { call } from "../support/scripts.js";
import { chatOf, shown } from "./pages.js";
import { choose, held, PNG, startSite, use } from "./site.js";

const { rig, script, asOwner, post, writes, errors, wire } = await startSite();
const by = { id: "secret clerk" };

afterEach(() => {
  vi.useRealTimers();
  expect(wire.join("")).not.toContain("secret");
  expect(errors).toEqual([]);
});

function open(id: string, { sdk = v6, ...options } = {}) {
  /** A POST is `lost` on its way there, or `unanswered` on its way back. While `cut` is aborted, nothing gets through. */
  const net = { next: undefined as "lost" | "unanswered" | undefined, cut: new AbortController(), bodies: [] };
  async function fetch(url: string, init: RequestInit) {
    const fault = init.body ? net.next : undefined;
    if (init.body) net.bodies.push(JSON.parse(init.body));
    if (fault) net.next = undefined;
    const signal = AbortSignal.any([init.signal!, net.cut.signal]);
    const response = fault === "lost" ? undefined : await asOwner(url, { ...init, signal });
    return fault ? Promise.reject(new TypeError("Failed to fetch")) : response;
  }
  const session = new ChatSession({ id, api: "/data", fetch, ...options });
  const reader = chatOf(sdk, [], { id, transport: new sdk.DefaultChatTransport({ fetch: session.openStream }) });
  onTestFinished(session.follow(reader));
  const messages = () => shownMessages(session.snapshot.history, session.snapshot.outgoing, reader.messages.at(-1));
  const shows = (...expected: string[][]) =>
    expect.poll(() => shown({ messages: messages() }), { timeout: 60_000 }).toEqual(expected);
  const question = () => until(() => session.snapshot.state?.settled && session.snapshot.questions[0]);
  const failure = () => until(() => messages().find(({ delivery }) => delivery === "failed")?.error);
  return { session, net, messages, shows, question, failure };
}
const heardBy = async (id: string) => (await traceOf(rig.client.get(id), "message")).map(({ text }) => text);

describe.each([
  { version: 6, sdk: v6 },
  { version: 7, sdk: v7 },
])("with version $version of the AI SDK", ({ sdk }) => {
  it("shows a draft, says that the connection is down, and then shows the answer that ended meanwhile", async () => {
    const answer = held("It is", "It is here.");
    const id = script.add(answer.line);
    const { session, net, shows } = open(id, { sdk });
    session.send("m1", "Where?");
    await shows(["Where?"], ["It is"]);
    await open(id, { sdk }).shows(["Where?"], ["It is"]);
    net.cut.abort();
    expect(await until(() => session.snapshot.error)).toMatchObject({ code: "offline" });
    answer.open();
    await rig.client.get(id).settled();
    net.cut = new AbortController();
    await shows(["Where?"], ["It is here."]);
    await until(() => !session.snapshot.error);
  });
});

it("keeps a failed message past the next, follows staff meanwhile, and counts its retry once", async () => {
  const id = script.add(choose("desk"));
  const { session, net, shows, messages, failure } = open(id);
  net.next = "lost";
  session.send("m1", "Lost.");
  expect(messages()).toMatchObject([{ delivery: "sending" }]);
  expect(await failure()).toMatchObject({ code: "offline" });
  session.send("m2", "A person.");
  await until(() => session.snapshot.state?.state === "desk");
  await rig.client.get(id).reply("Hello.", { by });
  await shows(["A person."], ["Hello."], ["Lost."]);

  net.next = "unanswered";
  session.retry("m1");
  session.retry("m1");
  await until(() => messages().at(-1)?.delivery === "sent");
  expect((await post(`/data/${id}/messages`, net.bodies.at(-1))).status).toBe(204);
  expect([await heardBy(id), net.bodies.length]).toEqual([["A person.", "Lost."], 3]);
});

it("lets a refused message be discarded, and not one that may yet arrive", async () => {
  const { session, net, messages } = open(script.add("Hello."));
  net.next = "lost";
  session.send("lost", "Hello?");
  session.send("refused", "");
  await until(() => messages().filter(({ delivery }) => delivery === "failed").length === 2);
  expect(messages().map(({ mayArrive }) => mayArrive)).toEqual([true, undefined]);
  ["lost", "refused"].forEach(session.discard);
  expect(messages().map(({ id }) => id)).toEqual(["lost"]);
});

it("sends only the new message, with its files, the time zone and the locale", async () => {
  const id = script.add("One.", "Two.");
  const { session, net, shows } = open(id);
  const url = `data:image/png;base64,${PNG.toString("base64")}`;
  session.send("m1", "", [{ type: "file", mediaType: "image/png", url }]);
  await shows(["image/png"], ["One."]);
  session.send("m2", "More.");
  await shows(["image/png"], ["One."], ["More."], ["Two."]);
  const region = { timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone, locale: expect.any(String) };
  expect(net.bodies[1]).toEqual({ id: "m2", text: "More.", files: [], seen: expect.any(Number), ...region });
});

it("keeps a question whose yes failed, and shows it once however often it was put", async () => {
  const id = script.add(use("buy"), call("verdict", { answer: "unclear" }), "Ten.", "Bought.");
  const { session, net, shows, question } = open(id);
  session.send("m1", "Buy.");
  await question();
  session.send("m2", "How much?");
  await shows(["Buy."], ["Buy it?"], ["How much?"], ["Ten.", "Buy it?", "tool-buy approval-requested"]);
  const { id: asked } = await question();
  net.next = "lost";
  session.confirm(asked, true);
  await until(() => session.snapshot.questions[0].delivery === "failed");
  session.retry(asked);
  await shows(["Buy."], ["Buy it?"], ["How much?"], ["Ten.", "Buy it?", "tool-buy output-available", "Bought."]);
  expect((await post(`/data/${id}/confirmations`, net.bodies.at(-1))).status).toBe(204);
  expect([writes.filter((it) => it === id), session.snapshot.questions]).toEqual([[id], []]);
});

it("takes no retried yes for the answer to a later question", async () => {
  const id = script.add(use("buy"), "What do you agree to?");
  const { session, net, shows, question, failure } = open(id);
  net.next = "lost";
  session.send("m1", "Yes.");
  await failure();
  session.send("m2", "Buy.");
  await question();
  session.retry("m1");
  await shows(["Buy."], ["Buy it?"], ["Yes."], ["What do you agree to?", "Buy it?", "tool-buy approval-requested"]);
  expect(writes).not.toContain(id);
});

it("stops an answer, and ends with the run", async () => {
  const { session, shows, question } = open(script.add(held("It is", "Never.").line, choose("leave")));
  session.send("m1", "Where?");
  await shows(["Where?"], ["It is"]);
  await session.stop();
  await until(() => session.snapshot.state.settled);
  session.send("m2", "Bye.");
  session.confirm((await question()).id, true);
  await until(() => session.snapshot.hasEnded);
  await shows(["Where?"], ["It is"], ["Bye."], ["Leave?", "tool-confirm output-available", "Goodbye."]);
});

it("shows what a guardrail has made of a message", async () => {
  const { session, shows } = open(script.add("Noted."), { api: "/guarded" });
  session.send("m1", "Something rude.");
  await shows(["Be kind."]);
  session.send("m2", "Card 4242.");
  await shows(["Be kind."], ["Card …."], ["Noted."]);
});

it("loads the latest turns first, and keeps the earlier ones as more come", async () => {
  const id = script.add("A1", "A2", "A3", "A4");
  const first = open(id);
  const turns = (...numbers: number[]) => numbers.flatMap((n) => [[`Q${n}`], [`A${n}`]]);
  for (const n of [1, 2, 3]) {
    first.session.send(`m${n}`, `Q${n}`);
    await first.shows(...turns(...[1, 2, 3].slice(0, n)));
  }
  const { session, shows } = open(id, { turns: 2 });
  await shows(...turns(2, 3));
  first.session.send("m4", "Q4");
  await shows(...turns(2, 3, 4));
  expect(session.snapshot.hasEarlier).toBe(true);
  await Promise.all([session.loadEarlier(), session.loadEarlier()]);
  await shows(...turns(1, 2, 3, 4));
  expect(session.snapshot.hasEarlier).toBe(false);
});

it.each([
  ["too-large", {}, "x".repeat(200_000)],
  ["invalid", {}, ""],
  ["not-found", { headers: { "x-user": "stranger" } }, "Hi."],
  ["unauthorized", { fetch: async () => new Response("Sign in.", { status: 401 }) }, "Hi."],
  ["internal", { fetch: async () => new Response("<h1>Welcome to the hotel</h1>") }, "Hi."],
])("fails a message as %s, which can be discarded unless it may have arrived", async (code, options, text) => {
  const { session, messages, failure } = open(script.add(), options);
  session.send("m1", text);
  expect(await failure()).toMatchObject({ code });
  session.discard("m1");
  expect(messages()).toHaveLength(code === "internal" ? 1 : 0);
});

it("takes a message from a browser that does not know its zone, and refuses what is malformed", async () => {
  const id = script.add("Hello.");
  const message = { id: "m1", text: "Hi.", seen: 0 };
  expect((await post(`/data/${id}/messages`, { ...message, timeZone: "Etc/Unknown" })).status).toBe(204);
  const files = [{ url: "/elsewhere", mediaType: "image/png" }];
  for (const body of [null, {}, { ...message, seen: -1 }, { ...message, files }, { ...message, files: 1 }])
    expect((await post(`/data/${id}/messages`, body)).status, JSON.stringify(body)).toBe(400);
  expect((await post(`/data/${id}/confirmations`, { question: "a1", approved: true })).status).toBe(404);
  expect((await post(`/data/${id}/messages`, message, { "content-type": "text/plain" })).status).toBe(415);
});

it("gives up on a connection that has gone silent, before its answer or within it", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const before = (_url, { signal }) => new Promise((_, reject) => signal.addEventListener("abort", reject));
  const within = async (_url, { signal }) =>
    new Response(new ReadableStream({ start: (to) => signal.addEventListener("abort", () => to.error()) }));
  const ends = [before, within].map((fetch) =>
    request("/", {}, fetch)
      .then(jsonOf)
      .catch(({ code }) => code),
  );
  await vi.advanceTimersByTimeAsync(40_000);
  expect(await Promise.all(ends)).toEqual(["offline", "offline"]);
});
