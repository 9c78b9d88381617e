import { agent, tool } from "stateline";
import { explore } from "stateline/testing";
import { expect, it } from "vitest";
import { z } from "zod";
import { refund } from "../../examples/refund/agent.js";
import { trip } from "../../examples/trip/agent.js";
import { maze, payer } from "./fixtures/agents.js";
import { shop } from "./fixtures/tools.js";

const failureOf = (walking: Promise<unknown>) =>
  walking.then(
    () => "It passed.",
    (error) => error.message,
  );

/** Reads one value, and branches on it. */
function reader(output: z.ZodType, when = (_result) => false) {
  const tools = { read: tool({ description: "Read.", effect: "read", input: z.object({}), output }) };
  return agent({ name: "reader", input: z.object({}), data: z.object({}), output: z.null(), tools }).machine({
    init: () => ({}),
    initial: "read",
    states: {
      read: {
        kind: "action",
        tool: "read",
        args: () => ({}),
        next: [{ to: "rare", when: ({ result }) => when(result) }, { to: "done" }],
      },
      rare: { kind: "final", output: () => null },
      done: { kind: "final", output: () => null },
    },
  });
}

it("reaches every state and edge of the refund agent, and walks the same way for one seed", async () => {
  const report = await explore(refund, { samples: { cents: [500, 50_000] }, walks: 400 });
  expect(report).toMatchObject({ walks: 400, unreachedStates: [], unreachedEdges: [] });
  const short = (seed) => explore(refund, { samples: { cents: [500] }, walks: 5, seed });
  expect(await short(2)).toEqual(await short(2));
  expect(await short(2)).not.toEqual(await short(3));
});

it("gets past grounded dates and a grounded choice", async () => {
  const samples = { day: ["2099-03-02"], id: ["SL100"], from: ["Oslo"], to: ["Rome", "dates"] };
  const { unreachedStates } = await explore(trip, { samples, walks: 100 });
  expect(unreachedStates).not.toContain("confirm");
});

it("refuses a misspelt option, and samples for a field that it never generates", async () => {
  expect(await failureOf(explore(refund, { samples: { cent: [500] } }))).toMatch(/no field named "cent".* cents, /);
  expect(await failureOf(explore(refund, { invariant: {} } as never))).toMatch(/options.*"invariant"/);
  await explore(refund, { samples: { orderId: ["1"], reason: ["Broken."], supported: [true], text: ["A"] }, walks: 1 });
});

it("reports what it never reached, until samples lead there", async () => {
  const picky = reader(z.object({ code: z.string() }), ({ code }) => code === "sesame");
  expect(await explore(picky, { walks: 20 })).toMatchObject({
    unreachedStates: ["rare"],
    unreachedEdges: ["read → rare (next[0])"],
  });
  expect((await explore(picky, { walks: 20, samples: { code: ["sesame", "barley"] } })).unreachedEdges).toEqual([]);
});

it("prints a failing path, which replays to the letter", async () => {
  // An approver may edit the amount, so this is wrong.
  const invariants = {
    "it pays what was asked": ({ calls }) => calls.every(({ args }) => (args.amount ?? 100) === 100),
  };
  const options = { invariants, inputs: [{ amount: 100 }] };
  const message = await failureOf(explore(payer, options));
  expect(message).toMatch(
    /^The invariant "it pays what was asked" does not hold.[^]*votes to approve .* with the arguments/,
  );
  const replay = Number(/replay: (\d+)/.exec(message)[1]);
  expect(await failureOf(explore(payer, { ...options, replay }))).toBe(message);
});

it("finds a machine function that throws, with no invariant", async () => {
  const careless = reader(z.array(z.string()), (names) => names[0].length > 3);
  expect(await failureOf(explore(careless))).toMatch(/^The machine has a bug.*`next\[0\].when` threw[^]*returns \[\]/);
});

it("runs real tools, fresh for each walk, through crashes", async () => {
  let payments;
  const walking = (careless) =>
    explore(payer, {
      inputs: [{ amount: 5 }],
      walks: 60,
      tools() {
        const made = shop(careless ? { pay: () => ({ receipt: `r${payments.push("paid 5")}` }) } : {});
        payments = made.effects;
        return made.tools;
      },
      invariants: { "it pays once": () => expect(payments.filter((it) => it === "paid 5").length).toBeLessThan(2) },
    });
  expect(await failureOf(walking(false))).toBe("It passed.");
  expect(await failureOf(walking(true))).toContain("and its worker crashes");
});

it("makes values for all kinds of schema, and asks for samples where it cannot", async () => {
  const Tree = z.object({
    name: z.string().min(8).max(9),
    get children() {
      return z.array(Tree);
    },
  });
  const varied = z.object({
    tree: Tree,
    json: z.json(),
    formats: z.tuple([z.email(), z.url(), z.uuid(), z.iso.datetime(), z.iso.date(), z.iso.time(), z.iso.duration()]),
    numbers: z.tuple([z.int().negative(), z.number().gt(0).lt(0.001), z.int().min(1e9), z.number().multipleOf(0.25)]),
    record: z.record(z.enum(["a", "b"]), z.boolean().nullable()),
    both: z.intersection(z.object({ a: z.literal(1) }), z.object({ b: z.array(z.null()).length(2) })),
    even: z.int().refine((value) => value % 2 === 0),
  });
  expect((await explore(reader(varied), { walks: 30 })).outcomes.completed).toBeGreaterThan(15);
  const coded = reader(z.object({ code: z.string().regex(/^Z\d{9}$/) }));
  expect(await failureOf(explore(coded))).toMatch(/the result of read \(code: .*`samples`/);
  expect(await failureOf(explore(coded, { walks: 0 }))).toContain("options.walks");
});

it("cannot make the runtime break its own promises", async () => {
  const of = (trace, type) => trace.filter((event) => event.type === type);
  const ended = ({ trace }) => of(trace, "ended").length > 0;
  const report = await explore(maze, {
    walks: Number(process.env.EXPLORE_WALKS ?? 60),
    seed: Number(process.env.EXPLORE_SEED ?? 1),
    invariants: {
      "the trace is numbered without a gap": ({ trace }) => trace.every(({ seq }, index) => seq === index + 1),
      "a denied call never runs": ({ calls }) =>
        calls.every(({ tool, args }) => tool !== "pay" || args.amount <= 10_000),
      "a gated call runs only with the approved arguments": ({ id, calls, trace }) => {
        const approved = of(trace, "closed").filter(({ outcome }) => outcome === "approved");
        const asked = of(trace, "approval").map(({ approval }) => approval);
        const granted = asked.filter((it) => it.run === id && approved.some(({ approval }) => approval === it.id));
        const left = granted.map(({ tool, subject }) => JSON.stringify([tool, subject]));
        for (const { tool, args } of calls.filter(({ run, tool }) => run === id && ["pay", "mail"].includes(tool))) {
          expect(left).toContain(JSON.stringify([tool, args]));
          left.splice(left.indexOf(JSON.stringify([tool, args])), 1);
        }
      },
      "no stranger's vote counts": ({ trace }) => of(trace, "vote").every(({ vote }) => vote.by.id !== "mallory"),
      "an approval is open until it closes, once": ({ trace, approvals }) => {
        const closed = of(trace, "closed").map(({ approval }) => approval);
        const open = of(trace, "approval").filter(({ approval }) => !closed.includes(approval.id));
        expect(new Set(closed).size).toBe(closed.length);
        expect(open.map(({ approval }) => approval.id).sort()).toEqual(approvals.map(({ id }) => id).sort());
      },
      "an ended run has one result for each call, and nothing open": (run) => {
        if (!ended(run)) return;
        const ids = (type) =>
          of(run.trace, type)
            .map(({ call }) => call)
            .sort();
        expect(ids("result")).toEqual(ids("call"));
        expect(run).toMatchObject({ approvals: [], children: [], settled: true });
        expect(run.trace.at(-1).type).toBe("ended");
      },
      "a run that did not complete has tried to undo each payment": (run) => {
        if (!ended(run) || run.phase === "completed") return;
        const paid = of(run.trace, "result").filter(({ result }) => result?.receipt !== undefined);
        const undone = of(run.trace, "call").flatMap(({ undoes }) => undoes ?? []);
        expect(undone).toEqual(paid.map(({ call }) => call).reverse());
      },
      "the budget of model calls holds": ({ usage }) => usage.modelCalls <= 30 + 3,
    },
  });
  expect(report.unreachedStates.filter((state) => !state.includes(":"))).toEqual([]);
});

it("amends the data and moves the run, unless it is told not to", async () => {
  const amendments = async (amend) => {
    const kinds = new Set();
    const note = ({ trace }) => {
      for (const { action, to } of trace) if (action === "amend") kinds.add(to ?? "data");
    };
    await explore(payer, { inputs: [{ amount: 100 }], walks: 100, amend, invariants: { note } });
    return [...kinds].sort();
  };
  expect(await amendments(undefined)).toEqual(["data", "pay", "tell"]);
  expect(await amendments(false)).toEqual([]);
});
