// Random machines under random events in random order.
import { expect, test } from "vitest";
import { z } from "zod";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { edgesOf, passes } from "../../src/machine/definition/graph.js";
import { toolsOf } from "../../src/machine/definition/uses.js";
import type { Message } from "../../src/machine/format/transcript.js";
import { isRunning } from "../../src/machine/format/snapshot.js";
import { random, type Random } from "../support/random.js";
import { build } from "./build.js";
import { Driver } from "./driver.js";

const SEEDS = 400;
const TOOLS = ["read", "write", "fire"];

function randomAgent(r: Random) {
  const names = ["s0", "s1", "s2", "s3", "s4"];
  const to = () => (r.chance(0.1) ? r.pick(["end", "lost"]) : r.pick(names));
  const maybe = (key: string, make: () => unknown, odds = 0.4) => (r.chance(odds) ? { [key]: make() } : {});
  // Some guards throw at some times, which blocks the run until a later event.
  const guard =
    (modulus = 2 + r.int(3), flaky = r.chance(0.1)) =>
    ({ now }) => {
      if (flaky && now % 5 === 0) throw new Error("A bug.");
      return now % modulus === 0;
    };
  const route = () => (r.chance(0.5) ? to() : [{ to: to(), when: guard() }, { to: to() }]);
  const waiting = () => ({
    ...maybe("timeout", () => ({ after: "1m", to: to() })),
    ...maybe("onError", route),
    ...maybe("reply", () => "Hello.", 0.2),
  });
  const audience = () => r.pick([{}, { quorum: 2 }, { askUser: true }]);
  const model = () => ({
    kind: "model",
    prompt: "Work.",
    tools: r.some(TOOLS),
    onTool: { read: ({ data, result }) => ({ log: [...data.log, result], b: result || undefined }) },
    next: route(),
    ...r.pick([{}, { output: z.object({}) }, { collect: ["a"] }]),
    ...maybe("chat", () => r.pick([true, "first"])),
    ...maybe("context", () => "fresh", 0.2),
    ...maybe("maxCalls", () => 1 + r.int(3)),
    ...maybe("until", guard, 0.2),
    ...maybe(
      "verify",
      () =>
        ({ now }) =>
          now % 2 ? "No." : undefined,
    ),
    ...maybe("choose", () => [{ to: to(), description: "Go.", ...maybe("when", guard) }]),
    ...waiting(),
  });
  const kinds = [
    model,
    model,
    () => ({
      kind: "action",
      tool: r.pick(TOOLS),
      args: () => ({ n: 1 }),
      next: route(),
      ...maybe("rejected", route),
      ...maybe("onError", route),
    }),
    () => ({ kind: "wait", on: { message: route(), pong: route() }, ...waiting() }),
    () => ({
      kind: "approval",
      reason: "Sure?",
      subject: () => 1,
      approved: route(),
      rejected: route(),
      ...audience(),
      ...waiting(),
    }),
  ];
  const policy = () => ({
    ...maybe("after", () => [r.pick(names)], 0.2),
    ...maybe(
      "deny",
      () =>
        ({ args }) =>
          args.n === 2 ? "Not two." : undefined,
    ),
    ...maybe("approval", () => ({ reason: "Sure?", ...audience(), ...maybe("deadline", () => "30s") })),
    ...maybe("undo", () => ({ tool: "write", args: () => ({ n: 9 }) }), 0.2),
  });
  return build(
    { ...Object.fromEntries(names.map((name) => [name, r.pick(kinds)()])), lost: { kind: "final", outcome: "failed" } },
    {
      policies: Object.fromEntries(TOOLS.map((tool) => [tool, policy()])),
      maxSteps: 20,
      ...maybe("onError", route, 0.8),
      ...maybe("onCancel", route),
    },
  );
}

function modelTurn(r: Random, run: Driver) {
  if (r.chance(0.05))
    return run.feed({
      type: "model",
      id: run.take("model"),
      outcome: r.pick([{ failed: "500" }, { blocked: "401" }, { aborted: true }] as const),
    });
  const calls = r.list(4, () =>
    r.pick<[string, unknown]>([
      ...[...TOOLS, ...TOOLS].map((tool): [string, unknown] => [tool, { n: r.pick([1, 2, 3, 4, "x"]) }]),
      ["finish", {}],
      ["record", { a: "x" }],
      ["choose", { to: `s${r.int(5)}`, reason: "" }],
      ["toString", {}],
    ]),
  );
  return run.state.snapshot.visit.asking?.reading
    ? run.model(r.pick(["yes", "yes", "no"]))
    : run.model("Text.", ...calls);
}

/** Makes one thing happen, of those that can. With `calm`, only what brings the run to rest. */
function disturb(r: Random, run: Driver, calm: boolean) {
  const { approvals, blocked } = run.status;
  const tools = run.pending.filter(({ type }) => type === "tool");
  const moves: (() => unknown)[] = [];
  const add = (weight: number, move: () => unknown) => moves.push(...Array(weight).fill(move));
  if (run.pending.length > tools.length) add(12, () => modelTurn(r, run));
  if (tools.length > 0) {
    const outcome = calm
      ? { result: 0 }
      : r.pick([{ result: r.int(3) }, { result: 0 }, { error: "No." }, { unknown: "Lost." }]);
    add(12, () => run.tool(outcome, r.int(tools.length)));
  }
  if (blocked) {
    const call = blocked.kind === "call" ? { call: blocked.call } : undefined;
    add(6, () =>
      run.input(
        "resolve",
        call ? { ...call, ...r.pick([{ result: 1 }, { error: "No." }, { retry: true }]) } : { retry: true },
      ),
    );
  }
  if (approvals.length > 0) {
    const vote = {
      verdict: r.pick(["approve", "approve", "approve", "reject"]),
      by: { id: r.pick(["u1", "u2", "user"]) },
    };
    add(8, () =>
      run.input("decide", { approval: r.pick(approvals).id, ...vote, ...(r.chance(0.2) && { args: { n: r.int(4) } }) }),
    );
  }
  if (run.state.snapshot.wake) add(1, () => run.wake());
  add(2, () => run.say("Hello."));
  add(1, () => run.input("event", { name: "pong" }));
  if (r.chance(0.1)) add(1, () => run.feed({ type: "cancel" }));
  r.pick(moves)();
}

/** Each call is followed at once by its one result. Only the last turn may still be open. */
function expectPaired(messages: Message[], mayBeOpen: boolean) {
  let open: string[] = [];
  for (const message of messages) {
    if (message.role === "tool") expect(message.call).toBe(open.shift());
    else {
      expect(open).toEqual([]);
      open = message.role === "assistant" ? (message.calls ?? []).map(({ id }) => id) : [];
    }
  }
  if (!mayBeOpen) expect(open).toEqual([]);
}

const runs = Array.from({ length: SEEDS }, (_item, seed) => {
  const r = random(seed);
  const run = new Driver(randomAgent(r));
  const threads: [Message[], boolean][] = [];
  for (let count = 0; count < 80 && !run.state.snapshot.ended; count++) {
    disturb(r, run, count > 70);
    const { transcript, snapshot } = run.state;
    if (transcript.fresh) threads.push([transcript.fresh.messages, Boolean(snapshot.visit.round)]);
  }
  threads.push([run.state.transcript.shared.messages, Boolean(run.state.snapshot.visit.round)]);
  return { seed, run, threads, machine: definitionOf(run.agent) };
});

function forEachRun(assert: (it: (typeof runs)[number]) => void) {
  for (const it of runs) {
    try {
      assert(it);
    } catch (error) {
      throw Object.assign(error as Error, { message: `Seed ${it.seed}: ${(error as Error).message}` });
    }
  }
}

/** The trace's calls that were really started, other than to undo. */
function started({ trace, commands }: Driver) {
  const ids = new Set(commands.flatMap((command) => (command.type === "tool" ? [command.id] : [])));
  const calls = trace.filter((event) => event.type === "call").filter(({ call }) => ids.has(call));
  expect(calls).toHaveLength(ids.size);
  return calls.filter(({ undoes }) => !undoes);
}

test("the random runs take every kind of edge and reach every outcome", () => {
  const events = runs.flatMap(({ run }) => run.trace);
  const ways = new Set(
    events.flatMap((event) => (event.type === "entered" ? [event.via] : event.type === "ended" ? [event.outcome] : [])),
  );
  expect([...ways].sort()).toEqual(
    [
      "start",
      "next",
      "choose",
      "on.message",
      "on.pong",
      "approved",
      "rejected",
      "timeout",
      "onError",
      "onCancel",
      "reconsider",
      "completed",
      "failed",
      "cancelled",
    ].sort(),
  );
  expect(runs.flatMap(({ run }) => started(run)).length).toBeGreaterThan(500);
  const bugs = events.flatMap((event) =>
    event.type === "blocked" && event.blocked.kind === "bug" ? [event.blocked.message] : [],
  );
  expect(bugs.length).toBeGreaterThan(5);
  expect(bugs.filter((message) => !message.endsWith("A bug."))).toEqual([]);
});

test("a tool that a state does not offer never runs", () => {
  forEachRun(({ run, machine }) => {
    for (const { state, tool } of started(run)) expect(toolsOf(machine.states[state]!)).toContain(tool);
  });
});

test("only declared edges are taken", () => {
  forEachRun(({ run, machine }) => {
    const declared = edgesOf(machine).map(({ from, via, branch, to }) => [from, via, branch, to].join());
    const entries = run.trace.filter((event) => event.type === "entered");
    for (const [index, { from, via, branch, state }] of entries.entries()) {
      expect(from).toBe(entries[index - 1]?.state);
      if (via === "reconsider") expect(machine.states[state]!.kind).toBe("approval");
      else if (index > 0) expect(declared).toContain([from, via, branch, state].join());
    }
  });
});

test("each tool call gets exactly one result", () => {
  forEachRun(({ run, threads }) => {
    for (const [messages, mayBeOpen] of new Map(threads)) expectPaired(messages, mayBeOpen);
    const idsOf = (type: string) =>
      run.trace.flatMap((event) => (event.type === type && "call" in event ? [event.call] : []));
    const open = Object.entries(run.state.snapshot.visit.calls).filter(
      ([, call]) => isRunning(call) || (call.status !== "done" && call.attempts !== undefined),
    );
    expect([...idsOf("result"), ...open.map(([id]) => id)].sort()).toEqual(idsOf("call").sort());
  });
});

test("no call runs against its policies, and each approval allows one call with the arguments shown", () => {
  forEachRun(({ run, machine }) => {
    const ran = new Set<unknown>(started(run));
    const passed = new Set<string>();
    const asked = new Map<string, string>();
    let granted: string[] = [];
    for (const event of run.trace) {
      if (event.type === "entered") {
        if (passes(machine.states[event.from!], event)) passed.add(event.from!);
        passed.delete(event.state);
        granted = [];
      }
      if (event.type === "approval")
        asked.set(event.approval.id, JSON.stringify([event.approval.tool, event.approval.subject]));
      if (event.type === "closed" && event.outcome === "approved") granted.push(asked.get(event.approval)!);
      if (event.type !== "call" || !ran.has(event)) continue;
      const { after = [], deny, approval } = machine.policies![event.tool]!;
      expect(after.filter((state) => !passed.has(state))).toEqual([]);
      expect(deny?.({ args: event.args })).toBeUndefined();
      if (!approval) continue;
      const grant = granted.indexOf(JSON.stringify([event.tool, event.args]));
      expect(grant).not.toBe(-1);
      granted.splice(grant, 1);
    }
  });
});

test("a run is settled exactly when no call is pending, and its trace has no gaps", () => {
  forEachRun(({ run }) => {
    if (!run.state.snapshot.busy) expect(run.status.settled).toBe(run.pending.length === 0);
    expect(run.trace.map(({ seq }) => seq)).toEqual(run.trace.map((_event, index) => index + 1));
  });
});

test("within a visit each request begins with the one before, and opens and closes as providers require", () => {
  let pairs = 0;
  forEachRun(({ run }) => {
    const requests = run.requests.map((it) => ({ ...it }));
    for (const [index, { visit, request }] of requests.entries()) {
      expect([request.messages[0]!.role, request.messages.at(-1)!.role === "assistant"]).toEqual(["user", false]);
      const before = requests[index - 1];
      if (before?.visit !== visit) continue;
      expect(request.system).toBe(before.request.system);
      expect(request.messages.slice(0, before.request.messages.length)).toEqual(before.request.messages);
      pairs++;
    }
  });
  expect(pairs).toBeGreaterThan(1000);
});
