// `constrained` over `openai()`, against a scripted server. It tests the steps, and no model's quality.
import { agent, tool, type Agent } from "stateline";
import { simulate } from "stateline/testing";
import { constrained, implement, openai, type ModelRequest } from "stateline/worker";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { refund } from "../../examples/refund/agent.js";
import { refundTools } from "../../examples/refund/tools.js";
import { trip } from "../../examples/trip/agent.js";
import { tripTools } from "../../examples/trip/tools.js";
import { candidatesIn, probabilitiesOf } from "../../src/models/logprobs.js";
import { responsesBody } from "../../src/models/responses-request.js";
import { startModelServer, type ChatBody, type ReplyTurn } from "../support/model-server.js";
import { isPaidAfter } from "../trained/objections.js";

interface Script {
  /** The probabilities of some labels. The rest goes to the last. */
  score?: (asked: string) => Record<string, number> | undefined;
  /** Each field of a form, by its name. It is null where the test gives none. */
  fields?: Record<string, unknown>;
  words?: string;
  /** The server refuses a request for them. */
  noLogprobs?: true;
}
type Format = { json_schema: { schema: { properties: Record<string, { enum?: string[] }> } } };
const schemaOf = (body: ChatBody) => (body.response_format as Format | undefined)?.json_schema.schema;

async function serve(script: Script, turn: ReplyTurn = {}) {
  const server = await startModelServer((body) => {
    if (script.noLogprobs && body.logprobs) return { status: 400, body: { error: { message: "No logprobs here." } } };
    const asked = body.messages.at(-1)!.content!;
    const { properties } = schemaOf(body) ?? {};
    if (!properties) return { text: [...(script.words ?? "Go on?")], ...turn };
    if (properties.answer?.enum) {
      const given = script.score?.(asked) ?? {};
      const rest = 1 - Object.values(given).reduce((sum, it) => sum + it, 0);
      const all = Object.entries({ [properties.answer.enum.at(-1)]: rest, ...given });
      const tokens = all.filter(([, probability]) => probability > 0).sort((a, b) => b[1] - a[1]);
      return { text: JSON.stringify({ answer: tokens[0]![0] }), ...(body.logprobs === true && { tokens }), ...turn };
    }
    const valueOf = (it: unknown) => (typeof it === "function" ? it(asked, body.messages[0]!.content) : it) ?? null;
    const values = Object.keys(properties).map((name) => [name, valueOf(script.fields?.[name])]);
    return { text: JSON.stringify(Object.fromEntries(values)), ...turn };
  });
  onTestFinished(() => server.close());
  const model = constrained(openai({ model: "small", baseURL: server.url }));
  return { model, models: { default: model }, requests: server.requests };
}

/** Quotes the first match in what the user said. */
const quoting = (pattern: RegExp) => (asked: string) => pattern.exec(asked.slice(asked.lastIndexOf("User: ")))?.[0];
/** Scores each statement by the first rule that matches it together with the message. */
const statements =
  (...rules: [RegExp, number][]) =>
  (asked: string) =>
    asked.includes("Statement: ") ? { true: rules.find(([pattern]) => pattern.test(asked))?.[1] ?? 0.01 } : undefined;

async function start(machine: Agent, script: Script, options: object = { input: {} }) {
  const served = await serve(script);
  const run = simulate(machine, { models: served.models, now: new Date("2040-05-07T09:00Z"), ...options } as never);
  await run.settled();
  const say = async (text: string) => (await run.say(text, { timeZone: "UTC" }), run.settled());
  return { ...served, run, say };
}

const startRefund = (script: Script) =>
  start(refund, script, { input: { orderId: "1041" }, tools: [refundTools(":memory:")] });

async function atPick({ fields, ...script }: Script = {}) {
  const journey = { from: quoting(/Oslo/), to: quoting(/Rome|Paris/), day: quoting(/May \d+/), id: quoting(/SL\d+/) };
  const score = (asked: string) => script.score?.(asked) ?? statements([/chooses/, 0.9])(asked);
  const started = await start(
    trip,
    { ...script, score, fields: { ...journey, ...fields } },
    { input: {}, tools: [tripTools()] },
  );
  expect((await started.say("Oslo to Rome, May 14")).state).toBe("pick");
  return started;
}

describe("ways", () => {
  it.each([
    [0.9, 0.3, "desk"],
    [0.3, 0.9, "refused"],
    [0.2, 0.1, "receive"],
  ])("takes one that is likely: of %d and %d, %s", async (person, givesUp, state) => {
    const { say, run } = await startRefund({ score: statements([/a person/, person], [/no longer/, givesUp]) });
    expect((await say("Hm")).state).toBe(state);
    const confidences = (await run.trace()).flatMap((event) => (event.type === "model" ? event.confidence : []));
    expect(confidences).toEqual([state === "receive" ? 0.8 : 0.9]);
  });

  it.each([
    ["a person", "desk"],
    ["no longer", "refused"],
  ])("has the model choose between two that are likely: %s", async (words, state) => {
    const choice = (asked: string) => ({ [new RegExp(`(\\d)\\. .*${words}`).exec(asked)![1]!]: 0.8 });
    const { say } = await startRefund({ score: (asked) => statements([/./, 0.9])(asked) ?? choice(asked) });
    expect((await say("Hm")).state).toBe(state);
  });

  it("takes one that is far likelier than another, whatever the model would choose", async () => {
    const claims = statements([/a person/, 0.95], [/no longer/, 0.6]);
    const choice = (asked: string) => ({ [/(\d)\. .*no longer/.exec(asked)![1]!]: 0.8 });
    const { say } = await startRefund({ score: (asked) => claims(asked) ?? choice(asked) });
    expect((await say("Hm")).state).toBe("desk");
  });

  it("asks about one that is neither likely nor unlikely", async () => {
    const { say, requests } = await startRefund({ score: statements([/no longer/, 0.4]), words: "Shall I stop?" });
    expect(await say("Hm")).toMatchObject({ state: "receive", replies: ["Shall I stop?"] });
    expect(requests.at(-1)!.messages[0]!.content).toContain("The customer no longer wants a refund.");
  });

  it("answers the message where its question would only repeat it", async () => {
    const { say, requests } = await startRefund({ score: statements([/no longer/, 0.4]), words: "When?" });
    await say("When?");
    expect(requests.at(-1)!.messages.at(-1)!.content).toContain("Answer the user's question");
  });

  it("takes the one answer of a server that refuses logprobs, and then claims no confidence", async () => {
    const { say, run, requests } = await startRefund({ score: statements([/a person/, 0.9]), noLogprobs: true });
    expect((await say("Hm")).state).toBe("desk");
    expect(requests.filter(({ logprobs }) => logprobs)).toHaveLength(1);
    expect((await run.trace()).filter((event) => "confidence" in event && event.confidence !== undefined)).toEqual([]);
  });
});

describe("consent", () => {
  const answer = async (text: string, score: Script["score"]) => {
    const { say } = await atPick({ score: (asked) => (asked.includes("Shall I buy") ? score!(asked) : undefined) });
    expect((await say("SL100")).state).toBe("confirm");
    return say(text);
  };
  const [YES, YES_AND_QUESTION, NO] = [1, 2, 4];

  it.each([
    [{ [YES]: 0.9 }, "ticketing"],
    [{ [YES]: 0.1, [NO]: 0.8 }, "pick"],
  ])("reads %o", async (given, state) => {
    expect((await answer("Hm", () => given)).state).toBe(state);
  });

  it.each([
    [{ [YES]: 0.9 }, "ticketing"],
    [{ [YES]: 0.1, 2: 0.9 }, "confirm"],
  ])("reads a yes that is not plain again, for a condition: %o", async (second, state) => {
    const score = (asked: string) => (asked.includes("only on a") ? second : { [YES]: 0.4, [YES_AND_QUESTION]: 0.3 });
    expect((await answer("Hm", score)).state).toBe(state);
  });

  it("puts the question again between sure and sure not", async () => {
    const { state, replies } = await answer("Hm", () => ({ [YES]: 0.5 }));
    expect([state, replies.at(-1)]).toEqual(["confirm", expect.stringContaining("Shall I buy")]);
  });

  it.each([
    ["Yes. Is there a meal?", { [YES]: 0.9 }, true],
    ["はい。食事はありますか？", { [YES]: 0.9 }, true],
    ["Hm. Is there a meal?", { [YES]: 0.1 }, false],
    ["Is there a meal?", { [YES]: 0.9 }, false],
    ["By the window. Is there a meal?", { 2: 0.9 }, false],
    ["Yes, and tell me about meals.", { [YES]: 0.9 }, true],
    ["Tell me about meals.", { 4: 0.9 }, false],
  ])("takes %s for a yes only if the words outside its question are one", async (text, rest, isYes) => {
    const score = (asked: string) => (asked.includes("asks for information") ? { [YES_AND_QUESTION]: 0.9 } : rest);
    expect((await answer(text, score)).state === "ticketing").toBe(isYes);
  });
});

it.each([
  [{ 1: 0.5, 2: 0.35 }, true],
  [{ 1: 0.4, 2: 0.3 }, false],
  [{ 1: 0.5 }, false],
  [{ 1: 0.1, 3: 0.9 }, false],
])("pays past a late message only if it is surely no change and no stop: %o", async (given, isPaid) => {
  const { model } = await serve({ score: () => given });
  expect(await isPaidAfter(model, "Hm", false)).toBe(isPaid);
});

describe("forms", () => {
  it("reads first, speaks while the state is open, and sends no tools", async () => {
    const fields = { reason: quoting(/is cracked/), supported: true, summary: "Ok" };
    const { say, run, requests } = await startRefund({ fields, words: "What went wrong?" });
    expect(await say("Hello")).toMatchObject({
      replies: ["What went wrong?"],
      usage: { modelCalls: 1, inputTokens: 10 * requests.length, outputTokens: 5 * requests.length },
    });
    expect((await say("It is cracked.")).data.reason).toBe("is cracked");
    await run.send("documents", { text: "A photo." });
    expect(await run.result()).toMatchObject({ refunded: true });
    expect(requests.filter(({ tools }) => tools)).toEqual([]);
  });

  it("takes no text that the user did not write, and spells one as they did", async () => {
    const { say } = await start(trip, { fields: { from: "London", to: "rome" } }, { input: {}, tools: [tripTools()] });
    expect((await say("To Rome")).data).toEqual({ to: "Rome" });
  });

  it("takes an offer by its name, and none that the user only asks about", async () => {
    const { say } = await atPick({
      fields: { id: quoting(/SL\d+|cheapest/) },
      score: statements([/\?\n.*chooses/s, 0.1], [/chooses/, 0.9]),
      words: "Which.",
    });
    expect((await say("Is SL200 direct?")).state).toBe("pick");
    expect((await say("The cheapest")).data.flight.id).toBe("SL100");
  });

  it("keeps the rest of a correction while a date in it is put to the user", async () => {
    const day = (asked: string) => (asked.includes("Today is") ? "2040-05-20" : quoting(/May 14|Whitsun/)(asked));
    const placed = (asked: string) => /What is "(\w+)"/.exec(asked)?.[1];
    const { say, run } = await atPick({
      fields: { day },
      score: (asked) =>
        placed(asked) ? { [placed(asked) === "Paris" ? 2 : 3]: 0.9 } : statements([/rather.*corrects/s, 0.9])(asked),
    });
    const [question] = (await say("I would rather go to Paris, on Whitsun")).approvals;
    await run.decide(question!.id, { verdict: "approve", by: { id: "user" } });
    await run.settled();
    const corrections = (await run.trace()).flatMap((it) => (it.type === "corrected" ? [it.value] : []));
    expect(corrections).toEqual(["Paris", "2040-05-20"]);
  });

  it.each([
    ["SL200, on May 14", "confirm"],
    ["A person, for May 14", "desk"],
  ])("reads the rest of a message that repeats an earlier value: %s", async (text, state) => {
    const score = statements([/May 14\n.*a change/s, 0.9], [/A person.*to a person/s, 0.9]);
    const { say } = await atPick({ score: (asked) => (asked.includes("chooses") ? undefined : score(asked)) });
    expect((await say(text)).state).toBe(state);
  });

  it("takes no offer beside a correction that code has refused", async () => {
    const score = statements([/a change/, 0.9], [/chooses/, 0.9]);
    const day = (asked: string) => (asked.includes("Today is") ? null : quoting(/May 14|Whitsun/)(asked));
    const { say } = await atPick({ score, fields: { day } });
    expect(await say("SL200, but on Whitsun")).toMatchObject({ state: "pick", approvals: [] });
  });

  /** A message with no time zone leaves "tomorrow" in doubt. */
  async function askedAboutDay(day: unknown, answer: Record<string, number>) {
    const score = (asked: string) => (asked.includes("Options:") ? answer : undefined);
    const started = await start(trip, { fields: { day }, score }, { input: {}, tools: [tripTools()] });
    await started.run.say("I fly tomorrow");
    expect((await started.run.settled()).approvals).toMatchObject([{ grounding: true }]);
    return started;
  }

  it("has no date made up after the user's no", async () => {
    const day = (asked: string) => (asked.includes("Not accepted") ? "2023-10-05" : quoting(/tomorrow/)(asked));
    const { run } = await askedAboutDay(day, { 3: 0.9 });
    await run.say("No. I fly tomorrow");
    expect(await run.settled()).toMatchObject({ approvals: [], replies: ["Go on?"] });
  });

  it("shows code's question about a value as a note, and not as the model's own words", async () => {
    const { run, requests } = await askedAboutDay(quoting(/tomorrow/), { 1: 0.9 });
    await run.say("Yes");
    expect((await run.settled()).data.day).toBe("2040-05-08");
    expect(requests.at(-1)!.messages.filter(({ content }) => content!.includes("→ day"))).toMatchObject([
      { role: "user", content: expect.stringContaining("[System note: The user was asked: “") },
    ]);
  });

  it("takes a bare wish for a change as a correction of a date, and not of a text", async () => {
    const wish = statements([/Could.*a change/s, 0.9]);
    const { say } = await atPick({ score: (asked) => (asked.includes("Could") ? wish(asked) : undefined) });
    expect((await say("Could it be May 15? Paris can wait")).data).toMatchObject({ to: "Rome", day: "2040-05-15" });
  });

  it("reads earlier fields again only from a message that may correct them", async () => {
    const corrects = statements([/rather.*corrects/s, 0.9]);
    const { say } = await atPick({
      score: (asked) => (asked.includes('What is "Paris"') ? { 2: 0.9 } : corrects(asked)),
    });
    expect((await say("Is Paris nice?")).data.to).toBe("Rome");
    expect(await say("I would rather go to Paris")).toMatchObject({ state: "pick", data: { to: "Paris" } });
  });

  it.each([
    [0.9, 0.7, "dropped"],
    [0.4, 0.55, "pick"],
  ])("takes no giving up, at %d, for a correction at %d", async (givesUp, corrects, state) => {
    const score = statements([/Forget.*no longer/s, givesUp], [/Forget.*corrects/s, corrects]);
    const { say } = await atPick({ score: (asked) => (asked.includes("Forget") ? score(asked) : undefined) });
    expect(await say("Forget it, Paris is near")).toMatchObject({ state, data: { to: "Rome" } });
  });

  it("has the model work out a date that code cannot read, which is then put to the user", async () => {
    const day = (asked: string) => (asked.includes("Today is") ? "2040-05-20" : "Whitsun");
    const { say } = await start(trip, { fields: { day } }, { input: {}, tools: [tripTools()] });
    expect((await say("On Whitsun")).approvals).toMatchObject([{ grounding: true, subject: { day: "2040-05-20" } }]);
  });

  const Ride = z.object({ seats: z.int(), kind: z.enum(["Pool", "Luxury"]), shared: z.boolean() });
  const ride = agent({ name: "ride", input: Ride.partial(), data: Ride.partial(), output: z.null() }).machine({
    init: ({ input }) => input,
    initial: "talk",
    states: {
      talk: {
        kind: "model",
        chat: true,
        prompt: "Talk.",
        choose: [{ to: "ask", description: "The user wants a ride." }],
        timeout: { after: "1d", to: "done" },
      },
      ask: { kind: "model", chat: true, prompt: "Ask.", collect: ["seats", "kind", "shared"], next: "done" },
      done: { kind: "final", output: () => null },
    },
  });
  const wantsRide: [RegExp, number] = [/Book.*wants a ride/s, 0.9];
  /** Gives a field's value, by its name, this probability. */
  const scoring =
    (given: Record<string, Record<string, number>>, claims = statements(wantsRide)) =>
    (asked: string) =>
      claims(asked) ?? given[/Field: (\w+)/.exec(asked)?.[1] ?? "placed"];
  /** A field's quote in the form, and its value when it is asked for alone. */
  const twice = (quote: string, value: unknown) => (_asked: string, task: string) =>
    task.includes("form") ? quote : value;

  it.each([
    [0.6, undefined],
    [0.7, true],
  ])("works a number out from words said before the state, and scores lists: at %d, %s", async (sure, shared) => {
    const score = scoring({ kind: { Luxury: 0.9 }, shared: { true: sure } });
    const { say } = await start(ride, { fields: { seats: twice("two", 2) }, score });
    await say("We are two");
    expect((await say("Book something luxurious")).data).toEqual({ seats: 2, kind: "Luxury", shared });
  });

  it.each([
    ["Book it", "Pool"],
    ["Book Luxury", "Luxury"],
  ])("goes on at once where nothing is missing, with any new value: %s", async (text, kind) => {
    const input = { seats: 1, kind: "Pool", shared: true };
    const { say } = await start(
      ride,
      { fields: { kind: quoting(/Luxury/) }, score: scoring({ placed: { 2: 0.9 } }) },
      { input },
    );
    expect(await say(text)).toMatchObject({ state: "done", data: { ...input, kind } });
  });

  it.each([
    [{ 1: 0.8, 2: 0.2 }, "Pool"],
    [{ 2: 0.2 }, "Pool"],
    [{ 1: 0.6, 2: 0.4 }, "Luxury"],
  ])("replaces no value by words that are surely about something else: %o", async (placed, kind) => {
    const input = { seats: 1, kind: "Pool", shared: true };
    const { say } = await start(ride, { fields: { kind: "Luxury" }, score: scoring({ placed }) }, { input });
    expect((await say("Book Luxury")).data.kind).toBe(kind);
  });

  it("goes on where all that was dropped is a made-up value of an optional field", async () => {
    const data = z.object({ year: z.enum(["2015", "2016"]).nullable() });
    const songs = agent({ name: "songs", input: z.object({}), data, output: z.null() }).machine({
      init: () => ({ year: null }),
      initial: "ask",
      states: {
        ask: { kind: "model", chat: true, prompt: "Ask.", collect: ["year"], grounded: { year: true }, next: "done" },
        done: { kind: "final", output: () => null },
      },
    });
    const { say } = await start(songs, { fields: { year: "2015" }, score: scoring({ year: { 2015: 0.9 } }) });
    expect(await say("Any song will do")).toMatchObject({ state: "done", data: { year: null } });
  });

  const Stay = z.object({ town: z.string(), nights: z.string(), rooms: z.enum(["1", "2", "3"]) }).partial();
  const stay = agent({ name: "stay", input: z.object({}), data: Stay, output: z.null() }).machine({
    init: () => ({}),
    initial: "ask",
    states: {
      ask: {
        ...{ kind: "model", chat: true, prompt: "Ask.", collect: ["town", "nights", "rooms"], next: "done" },
        grounded: { town: true, nights: true, rooms: true },
      },
      done: { kind: "final", output: () => null },
    },
  });
  /** A quote that the model gives only in a form without `nights`, as the second look is once that is filled. */
  const late = (quote: string) => (asked: string) => (asked.includes("- nights") ? null : quote);

  it.each([
    ["a value that was overlooked", { town: late("Bath") }, { 1: 0.9 }, { town: "Bath" }],
    ["none that is about something else", { town: late("Bath") }, { 2: 0.9 }, {}],
    ["none in the words of another field", { rooms: late("three") }, { 3: 0.9 }, {}],
  ])("takes at a second look %s", async (_what, fields, placed, data) => {
    const score = scoring({ placed, rooms: { 3: 0.9 } });
    const { say } = await start(stay, { fields: { nights: "three nights", ...fields }, score });
    expect((await say("Bath, for three nights")).data).toEqual({ nights: "three nights", ...data });
  });

  it("has a sum copied from its own words, and turns that into cents itself", async () => {
    const Sale = z.object({ price: z.int() }).partial();
    const sale = agent({ name: "sale", input: z.object({}), data: Sale, output: z.null() }).machine({
      ...{ init: () => ({}), initial: "ask", cents: ["price"] },
      states: {
        ask: { kind: "model", chat: true, prompt: "Ask.", collect: ["price"], grounded: { price: true }, next: "done" },
        done: { kind: "final", output: () => null },
      },
    });
    const amount = (asked: string) => (asked === "19.99 euros" ? 19.99 : 0);
    const { say } = await start(sale, { fields: { price: "19.99 euros", amount } });
    expect((await say("I paid more, but ask 19.99 euros")).data).toEqual({ price: 1999 });
  });

  it("finds a quote that skips a word, and scores a number on its own words", async () => {
    const score = (asked: string) => ({ [asked.startsWith("User: two rooms\n") ? 2 : 3]: 0.9 });
    const { say } = await start(stay, { fields: { nights: "3 nights", rooms: "two rooms" }, score });
    expect((await say("We need two rooms for 3 whole nights")).data).toEqual({ nights: "3 whole nights", rooms: "2" });
  });

  it("takes a doubtful way that leads only to more talk", async () => {
    const { say } = await start(ride, { score: scoring({}, statements([/wants a ride/, 0.4])) });
    expect((await say("Hm")).state).toBe("ask");
  });
});

it("calls a state's tools, shows their results as notes, and does not repeat a call", async () => {
  const input = z.object({ city: z.string(), unit: z.string().optional() });
  const weather = agent({
    name: "weather",
    input: z.object({}),
    data: z.object({ text: z.string().default("") }),
    output: z.string(),
    tools: { look: tool({ description: "Look it up.", effect: "read", input, output: z.string() }) },
  }).machine({
    init: () => ({}),
    initial: "ask",
    states: {
      ask: { kind: "model", prompt: "Oslo?", tools: ["look"], update: ({ text }) => ({ text }), next: "done" },
      done: { kind: "final", output: ({ data }) => data.text },
    },
  });
  const { models, requests } = await serve({ score: () => ({ 1: 0.9 }), fields: { city: "Oslo" }, words: "It rains." });
  const look = vi.fn((_args: object) => "rain");
  expect(await simulate(weather, { input: {}, models, tools: [implement(weather, { look })] }).result()).toBe(
    "It rains.",
  );
  expect(look.mock.calls.map(([args]) => args)).toEqual([{ city: "Oslo" }]);
  expect(requests.at(-1)!.messages.at(-1)!.content).toMatch(/^\[System note: You called look .* rain\]$/);
});

const record = {
  name: "record",
  description: "Record the fields that you have learnt. This step ends once all are set.",
  parameters: { type: "object", properties: { a: { type: "string" } } },
};
const request: ModelRequest = {
  system: "Find out why the customer wants a refund. Be brief and kind, and never promise anything.",
  messages: [{ role: "user", content: "Hi" }],
  tools: [record],
  toolChoice: "auto",
  run: { id: "r", agent: "a", state: "s", data: {} },
};
const { signal } = new AbortController();

it("picks among more tools than there are digits", async () => {
  const tools = Array.from({ length: 30 }, (_item, index) => ({ ...record, name: `tool${index}` }));
  const score = (asked: string) => ({ [/(\d)\. Call tool22:/.exec(asked)?.[1] ?? 1]: 0.9 });
  const { model } = await serve({ score, fields: { a: "x" } });
  const { calls } = await model.generate({ ...request, tools }, { signal, onText() {} });
  expect(calls).toEqual([{ name: "tool22", args: { a: "x" } }]);
});

it("streams the words for the user, and none of the answers before them", async () => {
  const { model } = await serve({ words: "Why?" });
  const drafts: string[] = [];
  await model.generate(request, { signal, onText: (text) => drafts.push(text) });
  expect([...new Set(drafts)].filter(Boolean)).toEqual(["W", "Wh", "Why", "Why?"]);
});

it("passes on a reply that was cut short, with no call", async () => {
  const { model } = await serve({}, { finish: "length" });
  const reply = await model.generate(request, { signal, onText() {} });
  expect([reply.finish, reply.calls]).toEqual(["length", undefined]);
});

it("finds the options among a server's logprobs, after any reasoning and however the token is spelt", () => {
  const place = (...tokens: [string, number][]) => {
    const top = tokens.map(([token, probability]) => ({ token, logprob: Math.log(probability) }));
    return { ...top[0], top_logprobs: top };
  };
  const answer = place(['"true', 0.5], [" True", 0.25], ["false", 0.125], ["maybe", 0.125]);
  const tokens = [place(["false", 1]), place(['{"answer":', 1]), answer, place(['"}', 1])];
  expect(probabilitiesOf(["true", "false"], candidatesIn(tokens))).toEqual([0.75, expect.closeTo(0.125)]);
  expect(candidatesIn([{ token: "true" }, null])).toEqual([]);
});

it("gives no probabilities where the first token does not tell the options apart", () => {
  const candidates = [["Lux", 0.6] as const, ["Pool", 0.4] as const];
  expect(probabilitiesOf(["Luxury", "Pool"], candidates)).toEqual([0.6, 0.4]);
  expect(probabilitiesOf(["Luxury", "Luxembourg", "Pool"], candidates)).toBeUndefined();
});

it("wraps once, refuses what is no model, and puts the schema where the Responses API wants it", async () => {
  const { model } = await serve({});
  expect(constrained(model)).toBe(model);
  expect(() => constrained("gpt" as never)).toThrow("takes a model");
  const settings = { model: "m", stream: false, params: { text: { verbosity: "low" } }, quirks: new Set<never>() };
  expect(responsesBody({ ...request, tools: [], replySchema: record.parameters }, settings).text).toMatchObject({
    verbosity: "low",
    format: { type: "json_schema", name: "reply", strict: true, schema: { required: ["a"] } },
  });
});

it.each([
  ["too few tokens for the tools", { usage: { inputTokens: 30, outputTokens: 5 } }, "auto", 1],
  ["words where a call is required", { usage: null }, "required", 1],
  ["no usage, and never a call", { usage: null }, "auto", 1],
  ["tokens enough for the tools", { usage: { inputTokens: 150, outputTokens: 5 } }, "auto", 0],
  ["calls", { calls: [{ name: "record", args: {} }] }, "required", 0],
] as const)("judges whether a server drops the tools, from replies with %s", async (_what, turn, toolChoice, count) => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => undefined);
  const server = await startModelServer(() => ({ text: "Sorry.", ...(turn as ReplyTurn) }));
  onTestFinished(() => server.close());
  const model = openai({ model: "small", baseURL: server.url });
  for (let call = 0; call < 5; call++) await model.generate({ ...request, toolChoice }, { signal, onText() {} });
  expect(warn.mock.calls.map(([text]) => /small.*constrained/.test(String(text)))).toEqual(Array(count).fill(true));
});

it("warns once of a server that ignores the schema, and not of one that keeps to it", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => undefined);
  await atPick();
  expect(warn).not.toHaveBeenCalled();

  const { models } = await serve({}, { text: "Sure, happy to help!", tokens: undefined });
  const run = simulate(trip, { input: {}, models, tools: [tripTools()] });
  for (const text of ["To Rome", "From Oslo"]) await run.say(text).then(() => run.settled());
  expect(warn.mock.calls).toEqual([[expect.stringContaining("response_format"), { code: "STATELINE_SCHEMA_IGNORED" }]]);
});
