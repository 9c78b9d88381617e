// Requests that grow across states, and states that leave their results behind, in `simulate` with scripted models.
import { scriptedModel, simulate, type ScriptLine } from "stateline/testing";
import { constrained, implement, ModelError, type Model, type ModelRequest } from "stateline/worker";
import { beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { callableIn } from "../../src/interfaces/model.js";
import { withBriefings } from "../../src/models/ai-sdk/briefings.js";
import { random, type Random } from "../support/random.js";
import { build } from "./build.js";

const textOf = ({ system, messages, tools }: ModelRequest) => JSON.stringify([system, messages, tools]);
const namesOf = ({ tools }: ModelRequest) => tools.map(({ name }) => name);
const partsOf = ({ system, tools, messages }: ModelRequest) => [system, tools, ...messages];
const extend = (before: ModelRequest, after: ModelRequest) =>
  JSON.stringify(partsOf(after).slice(0, partsOf(before).length)) === JSON.stringify(partsOf(before));
const growth = (requests: ModelRequest[]) => requests.slice(1).map((request, at) => extend(requests[at]!, request));

function start(states: object, lines: ScriptLine[], settings = {}, model: Partial<Model> = { stablePrefix: true }) {
  const agent = build(states, settings);
  const scripted = scriptedModel(lines);
  const tools = [implement(agent, { read: ({ n }) => `Page ${n}.`, write: () => "Receipt 7.", fire: () => null })];
  const run = simulate(agent, { input: {}, models: { default: { ...scripted, ...model } }, tools });
  return { run, requests: scripted.requests };
}

const look = { kind: "model", prompt: "Look.", tools: ["read"], output: z.object({ a: z.string() }), next: "act" };
const act = { kind: "model", prompt: "Act.", tools: ["write"], output: z.object({ b: z.number() }), next: "end" };
const plain = { kind: "model", prompt: "Think.", next: "end" };
const found = { call: "finish", args: { a: "x" } };

describe("with a stable prefix", () => {
  test("each state has its own form of `finish`, and can call no other state's tool", async () => {
    const { run, requests } = start({ look, act }, [
      { call: "write" },
      { call: "finish_2", args: { a: "x" } },
      found,
      { call: "read" },
      { call: "finish_2", args: { b: 1 } },
    ]);
    expect((await run.settled()).phase).toBe("completed");
    expect((await run.trace()).filter(({ type }) => type === "call")).toEqual([]);
    expect(growth(requests)).toEqual([true, true, true, true]);
    expect(namesOf(requests[0]!)).toEqual(["read", "finish", "write", "finish_2"]);
    expect(requests.map(({ messages }) => callableIn(messages)?.join())).toEqual([
      ...Array(3).fill("read,finish"),
      ...Array(2).fill("write,finish_2"),
    ]);
    expect(textOf(requests[2]!)).not.toContain("Act.");
  });

  test("reasoning goes back in the next state", async () => {
    const { run, requests } = start({ look, act: plain }, [{ ...found, opaque: "why" }, "Done."]);
    await run.result();
    expect(requests[1]!.messages).toContainEqual(expect.objectContaining({ opaque: "why" }));
  });

  test("a tool under `offer` is declared only once it has been offered", async () => {
    const offer = ({ data }) => (data.b === 1 ? ["fire"] : ["read"]);
    const onTool = { read: () => ({ b: 1 }), fire: () => ({ b: 2 }) };
    const { run, requests } = start({ look: { ...look, tools: ["read", "fire"], offer, onTool }, act: plain }, [
      { call: "read" },
      { call: "fire" },
      found,
      "Done.",
    ]);
    await run.result();
    expect(requests.map((it) => namesOf(it).includes("fire"))).toEqual([false, true, true, true]);
    expect(growth(requests)).toEqual([false, true, true]);
  });

  test("the forms of `record` that allow corrections are foreseen", async () => {
    const chat = (field: string, next: string) => ({
      kind: "model",
      chat: true,
      prompt: "Ask.",
      collect: [field],
      next,
    });
    const { run, requests } = start(
      { first: chat("a", "second"), second: chat("b", "end") },
      [{ call: "record", args: { a: "x" } }, "And b?", { call: "record_2", args: { b: 1 } }],
      { correctable: ["a"] },
    );
    await run.ask("x");
    expect((await run.ask("1")).phase).toBe("completed");
    expect(growth(requests)).toEqual([true, true]);
  });

  test("a lone state keeps its prompt and tools in front, and its requests grow across its visits", async () => {
    const next = [{ to: "think", when: ({ visits }) => visits.think < 3 }, { to: "end" }];
    const { run, requests } = start({ think: { ...plain, next } }, ["One.", "Two.", "Three."]);
    await run.result();
    expect([requests[0]!.system, growth(requests)]).toEqual(["Think.", [true, true]]);
  });

  test("a machine with too many tools in other states sends each state's own", async () => {
    const output = z.object({ b: z.number().describe("A number. ".repeat(2000)) });
    const first = { ...look, output: z.object({ a: z.string().describe("A text. ".repeat(2500)) }) };
    const { run, requests } = start({ look: first, act: { ...act, output } }, [found]);
    await run.settled().catch(() => undefined);
    expect([requests[0]!.system, namesOf(requests[0]!)]).toEqual(["Look.", ["read", "finish"]]);
  });

  test("a note that the provider has refused is not inherited", async () => {
    const refuse = (request: ModelRequest) => {
      if (textOf(request).includes("Rude")) throw new ModelError("invalid", "Filtered.", { filtered: true });
      return "Done.";
    };
    const onError = { to: "act", update: () => ({ a: "Kind" }) };
    const { run } = start({ look: { ...plain, onError }, act: plain }, [refuse, refuse], {
      init: () => ({ a: "Rude" }),
    });
    expect((await run.settled()).phase).toBe("completed");
  });

  test("a prompt that quotes a failure is kept from the next chat", async () => {
    const chat = { kind: "model", chat: "first", show: ["log"], output: z.object({}) };
    const { run, requests } = start(
      {
        look: { ...plain, onError: "first" },
        first: { ...chat, prompt: ({ error }) => `Explain: ${error.message}`, next: "second" },
        second: { ...chat, prompt: "Talk.", next: "end" },
      },
      [{ text: "Private.", finish: "refusal" }, { call: "finish" }, { call: "finish" }],
    );
    await run.result();
    expect(requests.map((it) => textOf(it).includes("Private."))).toEqual([false, true, false]);
  });

  test("`constrained` asks for none", () => {
    expect(constrained({ ...scriptedModel([]), stablePrefix: true }).stablePrefix).toBeUndefined();
  });
});

describe("a scratch state", () => {
  const scratch = { ...look, context: "scratch", tools: ["read", "write"] };

  test("leaves its results behind, and keeps what it concluded and that it wrote", async () => {
    const calls = ["write", "finish"].map((name) => ({ name, args: name === "finish" ? { a: "Found." } : {} }));
    const { run, requests } = start({ look: scratch, act: plain }, [{ call: "read" }, { calls }, "Done."], {}, {});
    await run.result();
    expect(textOf(requests[1]!)).toContain("Page 0.");
    expect(requests[2]!.messages.filter((it) => !("about" in it))).toMatchObject([
      { role: "assistant", calls: [{ name: "finish", args: '{"a":"Found."}' }] },
      { role: "tool", name: "finish" },
      { note: true, content: "Code has called write, which succeeded." },
    ]);
  });

  test.each([
    ["short", 1, false],
    ["long", 500, true],
  ])("after a %s conversation has a stable prefix only if that pays", async (_name, words, isStable) => {
    const { run, requests } = start({ first: { ...plain, next: "look" }, look: { ...scratch, next: "end" } }, [
      "Word. ".repeat(words),
      { call: "read" },
      found,
    ]);
    await run.result();
    expect(growth(requests)).toEqual([isStable, true]);
  });

  test("keeps its results through a detour, and its conversation after it ends", async () => {
    const { run, requests } = start(
      {
        look: { ...scratch, chat: true },
        aside: { ...plain, next: "$back" },
        act: { ...plain, chat: true, maxCalls: 1 },
      },
      [{ call: "read" }, "It is long.", "Noted.", found, "Anything else?"],
      { on: { pong: "aside" } },
    );
    await run.ask("Read it.");
    await run.send("pong", null);
    await run.settled();
    await run.ask("Thanks.");
    expect(requests.map((it) => textOf(it).includes("Page 0."))).toEqual([false, true, true, true, false]);
    expect(textOf(requests[4]!)).toMatch(/Read it.*It is long.*Thanks/);
  });
});

describe("random machines", () => {
  const SEEDS = 120;
  const FIELDS = ["p", "q", "r"];
  const NAMES = ["s0", "s1", "s2", "s3"];
  const data = z.object(Object.fromEntries(FIELDS.map((field) => [field, z.string().optional()])));
  let serial = 0;
  const valueOf = (field: string) => `<${field}:${++serial}>`;

  /** A tame machine gives no cause to break the prefix, but for compaction. */
  function randomMachine(r: Random, isTame: boolean) {
    const wild = (odds: number) => !isTame && r.chance(odds);
    const update = (field = r.pick(FIELDS), clears = wild(0.3)) => {
      return () => ({ [field]: clears ? undefined : valueOf(field) });
    };
    const onward = (name: string) => [
      { to: "end", when: () => false },
      { to: NAMES[NAMES.indexOf(name) + 1] ?? "s0", update: update() },
    ];
    const quotes = new Map<string, string>();
    const speaker = (name: string, isChat: boolean) => {
      if (wild(0.4)) quotes.set(name, r.pick(FIELDS));
      const show = wild(0.6) ? r.some(FIELDS) : isChat && !wild(0.3) ? FIELDS : undefined;
      const prompt = ({ data }) => `[${name}] ${data[quotes.get(name) ?? ""] ?? ""}`;
      return { prompt, show, tools: isChat ? r.some(["read", "write"]) : r.some(["read", "write", "fire"]) };
    };
    const model = (name: string, chat = r.chance(0.5)) => {
      const own = speaker(name, chat);
      return {
        kind: "model",
        ...own,
        chat: chat || undefined,
        context: wild(0.4) ? r.pick(["scratch", "scratch", "fresh"]) : undefined,
        offer: own.tools.length > 0 && wild(0.2) ? ({ data }) => (data.p ? own.tools : []) : undefined,
        output: chat || r.chance(0.7) ? z.object({ [name]: z.null().optional() }) : undefined,
        onTool: own.tools.includes("read") ? { read: update() } : undefined,
        choose: r.chance(0.3) ? [{ to: r.pick(NAMES), description: "Go." }] : undefined,
        next: onward(name),
        onError: r.pick(NAMES),
      };
    };
    const wait = (name: string) => ({ kind: "wait", on: { pong: onward(name) } });
    const states = Object.fromEntries(
      NAMES.map((name, at) => [name, at > 1 && r.chance(0.4) ? wait(name) : model(name)]),
    );
    const settings = {
      init: () => Object.fromEntries(FIELDS.map((field) => [field, valueOf(field)])),
      budget: { modelCalls: 30 },
      meanwhile: { ...speaker("side", true), tools: r.some(["read"]) },
      policies: wild(0.5) ? { write: { approval: { reason: "Sure?" } } } : {},
    };
    return {
      agent: build(states, settings, { data }),
      states: states as Record<string, ReturnType<typeof model>>,
      settings,
      quotes,
    };
  }

  async function play(seed: number) {
    const r = random(seed);
    const isTame = seed % 3 === 0;
    const machine = randomMachine(r, isTame);
    const requests: ModelRequest[] = [];
    const generate: Model["generate"] = async (request) => {
      requests.push(request);
      if (request.judged) return { text: "", calls: [{ name: "objection", args: { answer: "none" } }] };
      const callable = callableIn(request.messages) ?? namesOf(request);
      // It pays no heed to what it may call, one time in five.
      const names = r.chance(0.2) ? [...namesOf(request), "fire"] : callable;
      const argsOf = (name: string) =>
        name === "choose" ? { to: r.pick(NAMES) } : name.startsWith("finish") ? {} : { n: r.int(1000) };
      const calls =
        names.length > 0 ? r.list(2, () => r.pick(names)).map((name) => ({ name, args: argsOf(name) })) : [];
      return { text: calls.length > 0 ? "" : "Words.", calls };
    };
    const model = { name: "scripted", stablePrefix: true, generate, contextWindow: r.pick([2500, 100_000]) };
    const result = (_args: unknown, { state }: { state: string }) => `{${state}}`.padEnd(600, ".");
    const tools = [implement(machine.agent, { read: result, write: result, fire: result })];
    const run = simulate(machine.agent, { input: {}, models: { default: model }, tools });
    for (let count = 0; count < 14; count++) {
      const { phase, approvals } = await run.settled();
      if (!phase.startsWith("waiting")) break;
      if (r.chance(0.6)) await run.say("Hello.");
      else if (approvals[0]) await run.decide(approvals[0].id, { verdict: "approve", by: { id: "u" } });
      else await run.send("pong", null).catch(() => undefined);
    }
    await run.settled();

    const trace = await run.trace();
    const calls = trace.filter((event) => event.type === "model");
    expect(calls).toHaveLength(requests.length);
    const asked = calls.flatMap(({ seq, state }, index) => {
      const [request, before] = [requests[index]!, trace.slice(0, seq)];
      if (request.judged) return [];
      const briefing = request.messages.findLast((it) => "tools" in it)?.content ?? request.system;
      const speaker = /\[(\w+)\]/.exec(briefing)![1]!;
      const visit = `${before.findLast(({ type }) => type === "entered")!.seq} ${speaker}`;
      const compactions = before.filter(({ type }) => type === "compacted").length;
      return { request, state, speaker, visit, compactions, isChat: request.allowed!.isChat };
    });
    return { seed, isTame, ...machine, trace, asked };
  }

  const played: Awaited<ReturnType<typeof play>>[] = [];
  beforeAll(async () => {
    for (let seed = 0; seed < SEEDS; seed++) played.push(await play(seed));
  }, 240_000);

  test("no state reads a field that it may not show, nor one that was cleared before it began", () => {
    let [withheld, inherited] = [0, 0];
    for (const { seed, asked, states, settings, quotes } of played) {
      const known = new Map<string, string[]>();
      for (const { request, speaker, visit } of asked) {
        const { show = FIELDS } = states[speaker] ?? settings.meanwhile;
        const shown = Object.keys(request.run.data).filter((field) => show.includes(field));
        known.set(visit, [...(known.get(visit) ?? []), ...shown]);
        const allowed = [...known.get(visit)!, quotes.get(speaker)];
        const read = [...textOf(request).matchAll(/<(\w):\d+>/g)].map(([, field]) => field!);
        expect({ seed, leaked: read.filter((field) => !allowed.includes(field)) }).toEqual({ seed, leaked: [] });
        if (shown.length < FIELDS.length) withheld++;
        if (new Set(textOf(request).match(/\[s\d\]/g)).size > 1) inherited++;
      }
    }
    expect(Math.min(withheld, inherited)).toBeGreaterThan(300);
  });

  test("no chat reads the prompt, the tools or the results of a state that is no chat", () => {
    for (const { seed, asked, states } of played) {
      const marks = NAMES.filter((name) => states[name].kind === "model" && !states[name].chat).map((it) => `[${it}]`);
      for (const { request } of asked.filter(({ isChat }) => isChat)) {
        const leaked = [...marks, '"name":"fire","description"'].filter((mark) => textOf(request).includes(mark));
        expect({ seed, leaked }).toEqual({ seed, leaked: [] });
      }
    }
  });

  test("only a state's own tools run, and its last briefing names exactly those on offer", () => {
    let refused = 0;
    for (const { seed, trace, asked, states, settings } of played) {
      for (const event of trace) {
        if (event.type === "ignored" && event.reason.includes("There is no tool named")) refused++;
        if (event.type === "call")
          expect([...(states[event.state].tools ?? []), ...settings.meanwhile.tools], `${seed}`).toContain(event.tool);
      }
      for (const { request, speaker, state } of asked) {
        const { tools, offer } = states[speaker] ?? settings.meanwhile;
        const own = (callableIn(request.messages) ?? namesOf(request)).filter((it) => !/^(finish|choose)/.test(it));
        expect([state, "side"], `${seed}`).toContain(speaker);
        expect(offer ? [tools, []] : [tools], `${seed}`).toContainEqual(own);
      }
    }
    expect(refused).toBeGreaterThan(100);
  });

  test("each request has the form that providers require", () => {
    for (const { seed, asked } of played) {
      for (const { request } of asked) {
        const { messages, tools } = request;
        const roles = messages
          .map((it) => ("calls" in it ? `calls${"+".repeat(it.calls!.length)}` : it.role))
          .join(" ");
        let unpaired = roles;
        while (unpaired.includes("+ tool")) unpaired = unpaired.replaceAll("+ tool", "");
        expect(unpaired, `${seed}`).toMatch(/^user(?!.*(\+|tool|assistant$))/);
        const wire = messages.map(({ role, content, ...rest }) => {
          return { role, content: [], ...("tools" in rest && { briefing: { text: content, tools: rest.tools! } }) };
        });
        const forClaude = withBriefings(wire, tools, new Set()).map(({ role }) => role);
        expect(forClaude.join(" "), `${seed}`).not.toMatch(/(^|assistant |system )system|system (user|tool)/);
      }
    }
  });

  test("where nothing is kept from a state, its request extends the last of its series, but for a compaction", () => {
    let [acrossStates, afterCompaction] = [0, 0];
    for (const { seed, asked } of played.filter(({ isTame }) => isTame)) {
      for (const [index, now] of asked.entries()) {
        const last = asked.slice(0, index).findLast(({ isChat }) => isChat === now.isChat);
        if (last?.compactions !== now.compactions) continue;
        expect({ seed, index, grows: extend(last.request, now.request) }).toEqual({ seed, index, grows: true });
        if (last.visit !== now.visit) acrossStates++;
        if (now.compactions > 0) afterCompaction++;
      }
    }
    expect(Math.min(acrossStates, afterCompaction)).toBeGreaterThan(100);
  });
});
