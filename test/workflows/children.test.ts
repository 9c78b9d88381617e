import { implement, type Model, type ToolContext } from "stateline/worker";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { gate, startRig, statusWhere, traceOf, until, type Rig } from "../support/rig.js";
import { leaf, middle, root, type Job, type Plan } from "./fixtures/family.js";
import { approve, historiesOf, range, rollOver, temporalStatus } from "./helpers.js";

const calls: { tool: string; name: string; run: ToolContext["run"] }[] = [];
const callsUnder = (id: string) => calls.filter(({ run }) => run.rootId === id);
/** The work on a job of this name waits for the promise. */
const holds = new Map<string, Promise<void>>();

const handler =
  (tool: string) =>
  async ({ name }: { name: string }, { run }: ToolContext) => {
    calls.push({ tool, name, run });
    if (tool === "mail") throw new Error("The line went dead.");
    await holds.get(name);
    return name;
  };
const handlers = { work: handler("work"), pay: handler("pay"), mail: handler("mail") };

const asked: string[] = [];
/** Scripted: it never stops calling, and each call takes 100 tokens. */
const model: Model = {
  name: "scripted",
  generate: async ({ run }) => ({
    text: "",
    calls: [{ name: "work", args: { name: `call ${asked.push(run.id)}` } }],
    usage: { inputTokens: 90, outputTokens: 10 },
  }),
};

type Declare = (name: string, body: () => Promise<void>) => void;

let rig: Rig;
const agents = new URL("./fixtures/family.ts", import.meta.url);
const tools = [implement(leaf, handlers), implement(middle, handlers)];

const job = (name: string, how: Job["how"] = "work") => ({ name, how });
const start = (plan: Plan["plan"], ...jobs: Job[]) =>
  rig.client.start(root, { input: { plan, jobs }, memo: { tenant: "t1" } });
const childOf = async (id: string) =>
  (await statusWhere(rig.client.get(id), ({ children }) => children.length > 0)).children[0]!;

/** A root, its child and its grandchild, once they all wait. */
async function startLine(how: Job["how"]) {
  const run = await start("deep", job("a", how));
  const status = await run.settled();
  const child = status.children[0]!;
  return { run, status, child, grandchild: await childOf(child) };
}

describe.each([
  ["with no rollover", undefined],
  ["with a rollover every 20 events", 20],
])("%s", (_title, rolloverAfter) => {
  beforeAll(async () => {
    rig = await startRig({ agents, models: { default: model }, tools, rolloverAfter });
  });
  afterAll(() => rig.close());

  // Most behaviour is tried in one of the two ways; `test` is for what takes another path in each.
  const [plain, rolled]: [Declare, Declare] = rolloverAfter ? [() => {}, test] : [test, () => {}];

  async function rollAll(...ids: string[]) {
    if (rolloverAfter) await Promise.all(ids.map((id) => rollOver(rig, id)));
  }

  describe.concurrent("children", () => {
    rolled("of named branches give their results by name, and their tools know the root and its memo", async () => {
      const run = await start("branches", job("a"), job("b"));
      expect(await run.result()).toEqual(["far: b done", "near: a done"]);
      expect(callsUnder(run.id).map(({ run }) => run.memo)).toEqual(range(3).map(() => ({ tenant: "t1" })));
      const ended = (await traceOf(run, "child")).filter(({ outcome }) => outcome === "completed");
      expect(ended.map(({ agent }) => agent).sort()).toEqual(["leaf", "middle"]);
    });

    plain("of no items give no results", async () => {
      expect(await (await start("each")).result()).toEqual([]);
    });

    rolled("run no more than `concurrency` at once, and their results keep the order of the inputs", async () => {
      const [slow, name] = [gate(), crypto.randomUUID()];
      holds.set(name, slow.opened);
      const run = await start("each", job(name), job("b"), job("c"), job("d"));
      await until(() => callsUnder(run.id).length === 4);
      slow.open();
      expect(await run.result()).toEqual([`${name} done`, "b done", "c done", "d done"]);
      let running = 0;
      const counts = (await traceOf(run, "child")).map(({ outcome }) => (running += outcome ? -1 : 1));
      expect(Math.max(...counts)).toBe(2);
    });

    plain("are cancelled when one fails, and the rest never start", async () => {
      const run = await start("each", job("a", "wait"), job("b", "fail"), job("c"));
      await expect(run.result()).rejects.toMatchObject({
        failure: { kind: "child", message: expect.stringContaining("It broke.") },
      });
      const outcomes = (await traceOf(run, "child")).map(({ outcome }) => outcome);
      expect(outcomes).toEqual([undefined, undefined, "failed", "cancelled"]);
    });

    plain("leave a gap where one fails under `allowFailures`", async () => {
      const run = await start("lenient", job("a"), job("b", "fail"), job("c"));
      expect(await run.result()).toEqual(["a done", null, "c done"]);
    });

    rolled("are cancelled and awaited before a time-out takes its edge", async () => {
      const run = await start("timed", job("a", "wait"));
      expect(await run.result()).toEqual(["too slow"]);
      expect((await traceOf(run, "child")).map(({ outcome }) => outcome)).toEqual([undefined, "cancelled"]);
    });

    rolled("at every depth end with a cancel of the root, which is not settled until they have", async () => {
      const { run, status, child, grandchild } = await startLine("gated");
      await rollAll(run.id, child, grandchild);
      await run.cancel();
      expect(await run.settled()).toMatchObject({ phase: "cancelled", approvals: [], children: [] });
      for (const id of [run.id, child, grandchild])
        await until(async () => (await temporalStatus(rig, id)) === "CANCELLED");
      expect(await traceOf(run, "closed")).toMatchObject([{ approval: status.approvals[0]!.id, outcome: "withdrawn" }]);
    });

    test("that are terminated fail their parent's state, and their approvals close", async () => {
      const { run, child, grandchild } = await startLine("gated");
      await rollAll(run.id, child);
      await rig.temporal.workflow.getHandle(grandchild).terminate();
      await expect(run.result()).rejects.toMatchObject({
        failure: { kind: "child", message: expect.stringMatching(/terminated/) },
      });
      expect(await traceOf(run, "closed")).toMatchObject([{ outcome: "withdrawn" }]);
    });

    rolled("that are terminated leave no decision without an answer", async () => {
      const run = await start("lenient", job("a", "gated"), job("b", "wait"));
      const [approval] = (await run.settled()).approvals;
      await rollAll(run.id);
      await rig.temporal.workflow.getHandle(approval!.run).terminate();
      await expect(run.decide(approval!.id, approve())).rejects.toMatchObject({ name: "RefusedError" });
      expect((await run.settled()).children).toHaveLength(1);
    });

    plain("go on, and can be answered directly, when their parent is terminated", async () => {
      const { status, child, grandchild } = await startLine("gated");
      await rig.temporal.workflow.getHandle(child).terminate();
      await rig.client.get(grandchild).decide(status.approvals[0]!.id, approve());
      expect(await rig.client.get(grandchild).result()).toBe("a done");
    });

    test("show a grandchild's approval at the root, with its path, and take the answer there", async () => {
      const { run, status, child, grandchild } = await startLine("gated");
      expect(status).toMatchObject({
        phase: "waiting_children",
        approvals: [{ run: grandchild, tool: "pay", subject: { name: "a" } }],
      });
      expect(grandchild.startsWith(`${child}/`) && child.startsWith(`${run.id}/`)).toBe(true);
      await rollAll(run.id, child, grandchild);
      const { id } = status.approvals[0]!;
      await expect(run.decide(id, { ...approve(), args: { name: 5 } })).rejects.toMatchObject({ code: "invalid" });
      await run.decide(id, approve());
      expect(await run.result()).toEqual(["a done"]);
      expect(callsUnder(run.id).map(({ tool }) => tool)).toEqual(["work", "pay"]);
    });

    rolled("show a grandchild's block at the root, and take the resolution there", async () => {
      const { run, status, child, grandchild } = await startLine("write");
      expect(status).toMatchObject({ phase: "blocked", blocked: { kind: "call", run: grandchild, tool: "mail" } });
      await rollAll(run.id, child, grandchild);
      await run.resolve((status.blocked as { call: string }).call, { result: "posted" });
      expect(await run.result()).toEqual(["a posted"]);
      expect(callsUnder(run.id).map(({ tool }) => tool)).toEqual(["work", "mail"]);
    });

    plain("call a tool once before they wait, as they do alone", async () => {
      const alone = await rig.client.start(leaf, { input: job("a", "wait") });
      const parent = await start("each", job("a", "wait"));
      const child = rig.client.get((await parent.settled()).children[0]!);
      await alone.settled();
      await Promise.all([alone.say("go"), child.say("go")]);
      expect([await alone.result(), await parent.result()]).toEqual(["a done", ["a done"]]);
      expect([callsUnder(alone.id).length, callsUnder(parent.id).length]).toEqual([1, 1]);
    });

    rolled("that start at once overshoot a budget by no more than one call each", async () => {
      const run = await start("lenient", ...range(8).map((index) => job(`${index}`, "think")));
      expect(await run.result()).toEqual(range(8).map(() => null));
      expect(asked.filter((id) => id.startsWith(run.id))).toHaveLength(8);
      const usage = { modelCalls: 8, inputTokens: 720, outputTokens: 80 };
      expect(await run.status()).toMatchObject({ usage, usageByState: { lenient: usage } });
    });

    rolled("pass their share of a budget down, and their usage up", async () => {
      const run = await start("deep", job("a", "think"));
      await expect(run.result()).rejects.toThrow(/its share of its parent's budget: 500 of 500 tokens/);
      expect((await run.status()).usage.modelCalls).toBe(5);
      const [id] = asked.filter((id) => id.startsWith(run.id));
      expect((await historiesOf(rig, id!)).length).toBeGreaterThan(1);
    });

    plain("cannot spend the share of a sibling that still waits", async () => {
      const run = await start("lenient", job("a", "wait"), job("b", "think"));
      const { usage } = await statusWhere(run, ({ settled, children }) => settled && children.length === 1);
      expect(usage.modelCalls).toBe(3);
    });
  });

  describe("after an outage", () => {
    plain("a child goes on from its wait, and its parent's earlier step is not repeated", async () => {
      const { run, grandchild } = await startLine("wait");
      await rig.startWorker();
      await rig.client.get(grandchild).say("go");
      expect(await run.result()).toEqual(["a done"]);
      expect(callsUnder(run.id).map(({ name }) => name)).toEqual(["prepare", "a"]);
    });

    rolled("a signal to the root counts only if it came before the deadline", async () => {
      const run = await start("deep", job("timely", "hurried"), job("late", "hurried"));
      const { approvals } = await statusWhere(run, ({ approvals }) => approvals.length === 2);
      const of = (subject: string) => approvals.find((approval) => approval.subject === subject)!;
      const vote = (subject: string) =>
        rig.temporal.workflow.getHandle(run.id).signal("decide", { approval: of(subject).id, ...approve() });
      await rig.stopWorker();
      await vote("timely");
      expect(Date.now()).toBeLessThan(Date.parse(of("timely").deadline!));
      await until(() => approvals.every(({ deadline }) => Date.now() > Date.parse(deadline!) + 1000));
      await vote("late");
      await rig.startWorker();
      expect(await run.result()).toEqual(["timely done", "late expired"]);
    });
  });
});
