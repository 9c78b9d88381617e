// Random machines that listen, under random interrupts, messages, corrections and people who step in.
import { check } from "stateline";
import { expect, test } from "vitest";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { NO_USAGE } from "../../src/machine/format/usage.js";
import { random, type Random } from "../support/random.js";
import { build } from "./build.js";
import { Driver } from "./driver.js";

const SEEDS = Number(process.env.SEEDS ?? 250);
const MAIN = ["s0", "s1", "s2", "s3", "s4"];
const DETOUR = ["d0", "d1"];
const WRITES = ["write", "fire"];
const by = { id: "u1" };
const child = build({ only: { kind: "action", next: "end" } }, {}, { name: "child" });

function randomAgent(r: Random) {
  const maybe = (key: string, make: () => unknown, odds = 0.4) => (r.chance(odds) ? { [key]: make() } : {});
  const stateOf = (name: string, next: string, among: string[]) => {
    const to = () => (r.chance(0.8) ? next : r.pick(among));
    const shield = maybe("interruptible", () => false, 0.12);
    const waiting = { ...shield, ...maybe("timeout", () => ({ after: "1m", to: r.pick(among) }), 0.2) };
    const askUser = () => maybe("askUser", () => true, 0.3);
    const args = () => ({});
    const chat = { kind: "model", chat: true, prompt: "Talk.", collect: [name === "s0" ? "a" : "b"], next: to() };
    const action = { kind: "action", tool: r.pick(WRITES), args, next: to(), rejected: to(), ...shield };
    if (name === "s0") return chat;
    return r.pick([
      { ...chat, tools: r.some(["read", "write"]), ...waiting },
      action,
      action,
      { kind: "wait", on: { pong: to() }, ...waiting },
      {
        kind: "approval",
        reason: "Sure?",
        subject: ({ data }) => data.a,
        approved: to(),
        rejected: to(),
        ...askUser(),
        ...waiting,
      },
      { kind: "human", reason: "Help.", next: to(), ...waiting },
      { kind: "child", agent: child, input: () => ({}), next: to(), interruptible: false },
    ]);
  };
  const states = {
    ...Object.fromEntries(MAIN.map((name, index) => [name, stateOf(name, MAIN[index + 1] ?? "end", MAIN)])),
    d0: stateOf("d0", "d1", ["d1", "$back"]),
    d1: stateOf("d1", "$back", ["$back"]),
    lost: { kind: "final", outcome: "failed" },
  };
  const policy = () => ({
    ...maybe("after", () => [r.pick(MAIN.slice(0, 3))], 0.6),
    ...maybe("approval", () => ({ reason: "Sure?" }), 0.3),
  });
  const events = { ...child.contract.events, halt: child.contract.events!.pong };
  const settings = {
    policies: Object.fromEntries(WRITES.map((tool) => [tool, policy()])),
    on: { halt: "lost", ping: [{ to: r.pick(DETOUR), when: ({ payload }) => payload.n > 0 }, { reply: "Noted." }] },
    choose: [{ to: r.pick([...DETOUR, ...DETOUR, "s1"]), description: "Aside." }],
    correctable: ["a"],
    ...maybe("meanwhile", () => ({ prompt: "Chat.", tools: ["read"] }), 0.75),
    ...maybe("guardrails", () => r.pick([{ input: "read" }, { output: "read" }]), 0.25),
    ...maybe("onError", () => "s0"),
  };
  return build(states, settings, { events });
}

/** Plays the workers and the people of one run, and notes what the properties need. */
class Play {
  readonly run: Driver;
  readonly machine;
  /** Each write as a worker began it, with what the run had accepted by then. */
  readonly begun: { id: string; state: string; halted: boolean; paused: boolean; unheard: string[] }[] = [];
  readonly said: string[] = [];
  /** The messages on which a model has had a turn that was not stopped, or that staff have answered. */
  readonly heard = new Set<string>();
  /** For each answer of a side chat: how many of the messages before it had no answer yet. */
  readonly sideAnswers: number[] = [];
  readonly startedWhilePaused: unknown[] = [];
  readonly unheardAtRest: string[] = [];
  amended = false;
  private readonly answered = new Set<string>();
  private readonly shown = new Map<string, string[]>();
  private halted = false;
  private read = 0;

  constructor(private readonly r: Random) {
    this.run = new Driver(randomAgent(r));
    this.machine = definitionOf(this.run.agent);
    for (let count = 0; count < 120 && !this.run.state.snapshot.ended; count++) {
      r.pick(this.moves())();
      this.carryOut();
    }
  }

  private get unheard() {
    return this.said.filter((text) => !this.heard.has(text));
  }

  private carryOut() {
    const { run } = this;
    while (this.read < run.commands.length) {
      const command = run.commands[this.read++]!;
      if (run.status.paused && ["model", "tool", "startChild"].includes(command.type))
        this.startedWhilePaused.push(command);
      if (command.type === "model") {
        const texts = command.confirm ? [command.confirm.answer] : run.request.messages.map(({ content }) => content);
        this.shown.set(
          command.id,
          this.said.filter((text) => texts.includes(text)),
        );
        if (command.confirm) this.show(texts);
      }
      // Temporal takes back an activity at once, unless a worker has it.
      if (command.type === "withdraw" && !this.begun.some(({ id }) => id === command.id)) {
        const index = run.pending.filter(({ type }) => type === "tool").findIndex(({ id }) => id === command.id);
        if (index >= 0) run.tool({ aborted: true, attempts: 0 }, index);
      }
    }
    const { settled, phase, paused, blocked } = run.status;
    if (
      this.machine.meanwhile &&
      settled &&
      !paused &&
      !blocked &&
      !run.state.snapshot.inbox.some(({ status }) => status === "stopped") &&
      /^waiting_(input|approval)/.test(phase)
    )
      this.unheardAtRest.push(...this.unheard);
  }

  private moves() {
    const { run, r } = this;
    const { approvals, blocked, paused, children } = run.status;
    const moves: (() => unknown)[] = [];
    const add = (weight: number, move: () => unknown) => moves.push(...Array(weight).fill(move));
    const send = (name: string, payload: unknown = null) => run.input("event", { name, payload });
    for (const { type } of run.pending) add(25, () => (type === "model" ? this.modelTurn() : this.toolTurn()));
    for (const id of children) {
      const view = { approvals: [], blocks: [], settled: true, usage: NO_USAGE };
      add(15, () =>
        run.feed({
          type: "report",
          report: { run: id, view, ended: { outcome: "completed", output: null, spent: {} } },
        }),
      );
    }
    for (const { id, human, askUser, unread } of approvals) {
      const verdict = r.pick(["approve", "approve", "reject"]);
      add(12, () => {
        if (human) run.input("release", { by });
        else if (!run.input("decide", { approval: id, verdict, by: { id: "user" } }) && !askUser) this.show(unread);
      });
      if (human) add(6, () => this.replyAsStaff());
    }
    if (blocked?.kind === "call")
      add(
        12,
        () =>
          run.input("resolve", { call: blocked.call, result: 1 }) &&
          run.input("resolve", { call: blocked.call, error: "No." }),
      );
    if (run.state.snapshot.wake) add(2, () => run.wake());
    add(paused ? 12 : 1, () => run.input(paused ? "resume" : "pause", { by }));
    add(10, () => {
      const text = `Message ${this.said.length}.`;
      if (!run.input("message", { text })) this.said.push(text);
    });
    add(run.status.phase === "waiting_input" ? 6 : 1, () => send("pong"));
    add(2, () => send("ping", { n: r.int(3) }));
    add(1, () => run.input("stop", {}));
    if (r.chance(0.3)) add(1, () => (this.halted ||= !send("halt")));
    if (r.chance(0.2)) {
      const change = r.pick([{ data: { a: `amended ${r.int(9)}` } }, { to: r.pick(MAIN) }]);
      add(1, () => (this.amended = !run.input("amend", { ...change, by, reason: "Why not." }) || this.amended));
    }
    return moves;
  }

  private show(texts: string[] = []) {
    for (const text of texts.flatMap((it) => it.split("\n"))) this.heard.add(text);
  }

  private replyAsStaff() {
    if (this.run.input("reply", { by, text: "Staff." })) return;
    const { messages } = this.run.state.transcript.shared;
    for (const message of messages)
      if (message.role === "user") [this.heard, this.answered].forEach((it) => it.add(message.text));
  }

  private modelTurn() {
    const { run, r } = this;
    const { visit } = run.state.snapshot;
    const { asking, halted } = visit.side ?? visit;
    // A chat that was stopped waits for the user, so it leads to no write by itself.
    if (!(halted && visit.side) && !visit.stop) for (const text of this.shown.get(asking!.id)!) this.heard.add(text);
    if (visit.asking?.reading) return run.model(r.pick(["yes", "yes", "none", "no", "Hmm."]));
    const tools = run.request.tools.map(({ name, parameters }): [string, unknown] => {
      const { a, b, to } = (parameters as { properties: Record<string, { enum: string[] }> }).properties;
      if (name === "record")
        return [name, { a: a && (!b || r.chance(0.2)) ? `said ${r.int(3)}` : undefined, b: b && 1 }];
      return [name, name === "choose" ? { to: r.pick(to!.enum) } : { n: -run.now }];
    });
    const call = r.pick([
      undefined,
      ...tools,
      ...(visit.side ? [undefined, undefined] : tools.filter(([name]) => name === "record")),
    ]);
    if (call) return run.model(call);
    const shown = this.shown.get(asking!.id)!;
    const before = run.trace.length;
    run.model("Answer.");
    // An answer to a call that was aborted is never said, and one that the user stopped is incomplete.
    if (halted || !run.trace.slice(before).some((event) => event.type === "reply" && event.text === "Answer.")) return;
    if (visit.side) this.sideAnswers.push(shown.filter((text) => !this.answered.has(text)).length);
    for (const text of shown) this.answered.add(text);
  }

  /** A write takes two moves: a worker begins it, and later it ends. */
  private toolTurn() {
    const { run, r } = this;
    const calls = run.pending.filter((command) => command.type === "tool");
    const index = r.int(calls.length);
    const { id, effect, args } = calls[index]!;
    if (effect === "read") return run.tool({ result: args }, index);
    if (this.begun.some((write) => write.id === id))
      return run.tool(
        r.pick([{ result: 1 }, { result: 1 }, { result: 1 }, { error: "No." }, { unknown: "Lost." }]),
        index,
      );
    const { state, paused } = run.status;
    this.begun.push({
      id,
      state,
      halted: this.halted && !this.amended,
      paused: Boolean(paused),
      unheard: this.unheard,
    });
  }
}

const plays = Array.from({ length: SEEDS }, (_item, seed) => new Play(random(seed)));

function forEachPlay(assert: (play: Play) => void) {
  for (const [seed, play] of plays.entries()) {
    try {
      assert(play);
    } catch (error) {
      throw Object.assign(error as Error, { message: `Seed ${seed}: ${(error as Error).message}` });
    }
  }
}

test("the plays meet every repair many times, and no bug", () => {
  const events = plays.flatMap(({ run }) => run.trace);
  const entries = events.filter((event) => event.type === "entered");
  const counts = [
    ...["on.halt", "on.ping", "choose", "correct", "amend"].map(
      (way) => entries.filter(({ via }) => via === way).length,
    ),
    entries.filter(({ back }) => back).length,
    plays.flatMap(({ run }) => run.commands).filter(({ type }) => type === "withdraw").length,
    plays.flatMap(({ begun }) => begun).length,
    plays.flatMap(({ sideAnswers }) => sideAnswers).length,
  ];
  expect(Math.min(...counts), counts.join()).toBeGreaterThan(15);
  forEachPlay(({ run }) => {
    expect(run.trace.filter((event) => event.type === "blocked" && event.blocked.kind === "bug")).toEqual([]);
  });
});

test("no write begins after an accepted input that should have stopped it", () => {
  forEachPlay(({ begun, machine, startedWhilePaused }) => {
    expect(startedWhilePaused).toEqual([]);
    for (const { state, halted, paused, unheard } of begun) {
      expect(paused).toBe(false);
      if (machine.states[state]!.interruptible !== false) expect(halted).toBe(false);
      expect(unheard).toEqual([]);
    }
  });
});

test("no detour repeats a write or a child", () => {
  forEachPlay(({ run, begun, machine }) => {
    // The work of each action or child state, as the number of its visit. "$back" goes on with a visit that was left.
    const left: { state: string; seq: number }[] = [];
    let visit = { state: "", seq: 0 };
    const work = run.trace.flatMap((event) => {
      if (event.type === "entered") {
        const back = event.back ? left.splice(left.findLastIndex(({ state }) => state === event.state))[0]! : undefined;
        if (["on.ping", "choose", "amend"].includes(event.via)) left.push(visit);
        visit = back ?? event;
      }
      const isWrite = event.type === "call" && begun.some(({ id }) => id === event.call);
      const isWork =
        (isWrite && machine.states[event.state]!.kind === "action") || (event.type === "child" && !event.outcome);
      return isWork ? [visit.seq] : [];
    });
    expect(work).toEqual([...new Set(work)]);
  });
});

test("`after` holds on every path taken, and a machine that `check` has proven is never denied", () => {
  let proven = 0;
  forEachPlay(({ run, machine, amended }) => {
    const evaded = check(run.agent).filter(({ code }) => code === "after-evaded");
    const started = new Set(run.commands.flatMap((command) => (command.type === "tool" ? [command.id] : [])));
    let passed: string[] = [];
    for (const event of run.trace) {
      if (event.type === "corrected") passed = passed.slice(0, passed.indexOf("s0") + 1);
      if (event.type === "entered") {
        if (["next", "approved", "on.pong"].includes(event.via)) passed.push(event.from!);
        passed = passed.filter((state) => state !== event.state);
      }
      const [gate] = (event.type === "call" && machine.policies![event.tool]?.after) || [];
      if (event.type !== "call" || gate === undefined) continue;
      const isProven = !amended && !evaded.some(({ message }) => message.startsWith(event.tool));
      proven += Number(isProven);
      if (started.has(event.call)) expect(passed).toContain(gate);
      const result = run.trace.find((it) => it.type === "result" && it.call === event.call);
      if (isProven) expect(result ?? {}).not.toMatchObject({ error: { kind: "denied" } });
    }
  });
  expect(proven).toBeGreaterThan(40);
});

test("a state's requests still only grow where side chats and detours come between them", () => {
  forEachPlay(({ run, amended }) => {
    const own = amended ? [] : run.requests.filter(({ isSide }) => !isSide).map((it) => ({ ...it }));
    for (const [index, { visit, request }] of own.entries()) {
      const before = own[index - 1]?.visit === visit ? own[index - 1]!.request.messages : [];
      expect(request.messages.slice(0, before.length)).toEqual(before);
    }
  });
});

test("no message is lost or answered twice", () => {
  forEachPlay(({ run, said, sideAnswers, unheardAtRest }) => {
    const { transcript, snapshot } = run.state;
    const asides = [snapshot.visit.side?.aside, snapshot.visit.aside].flatMap((aside) => aside ?? []);
    const kept = [
      ...[...transcript.shared.messages, ...(transcript.side ?? []), ...asides].flatMap((it) =>
        it.role === "user" ? it.text : [],
      ),
      ...snapshot.inbox.flatMap(({ name, place, payload }) =>
        name === "message" && place !== "transcript" ? [payload] : [],
      ),
      // A run that ends says which messages it leaves unread.
      ...run.trace.flatMap((event) => (event.type === "ignored" && /Message \d+\./.exec(event.reason)?.[0]) || []),
    ];
    const unchecked = Number(/with (\d+) of its messages unchecked/.exec(JSON.stringify(run.trace))?.[1] ?? 0);
    expect(kept.toSorted()).toEqual(said.slice(0, said.length - unchecked).toSorted());
    expect(unheardAtRest).toEqual([]);
    expect(sideAnswers).not.toContain(0);
  });
});
