import { agent } from "stateline";
import { explore, replay, scriptedModel, standIn } from "stateline/testing";
import { describe, expect, it, vi } from "vitest";
import { trip } from "../../examples/trip/agent.js";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { readCases } from "../../src/testing/cases/file.js";
import { play } from "../../src/testing/cases/play.js";
import { caseOf, withStoredFiles, type Decided } from "../../src/testing/cases/record.js";
import { redacted } from "../../src/testing/cases/redact.js";
import { World, type WorldOptions } from "../../src/testing/world/world.js";
import { equal } from "../../src/util/json.js";
import { operator } from "../open-calls/operator.fixture.js";
import { approve, done, model as planner, theirTools } from "../open-calls/setup.js";
import { buyer, maze } from "./fixtures/agents.js";
import { desk, deskWith, STRICT } from "./fixtures/desk.js";
import { clerk, till } from "./fixtures/desk.setup.js";
import { fileOf, record } from "./fixtures/recorded.js";
import { finance, shop } from "./fixtures/tools.js";

async function refund(fault: string) {
  const options = { input: { cents: 500 }, models: { default: clerk().model }, tools: till().tools };
  const { found } = await record(desk, options, async (run) => {
    for (const text of ["Hello.", "A lamp.", fault]) await run.ask(text);
  });
  return found;
}

const records = (amounts: number[]) => ({ call: "record", args: { amounts } });

async function purchase() {
  const model = scriptedModel([{ call: "quote", args: { item: "tea" } }, records([200, 300])]);
  const options = { input: {}, memo: { tenant: "acme" }, models: { default: model }, tools: shop().tools };
  return record(buyer, options, async (run) => {
    await run.ask("Two payments.", { timeZone: "Europe/Oslo" });
    await run.advance("2d");
    await run.send("delivered", { at: "the door" });
    const [first, second] = (await run.settled()).approvals;
    await run.decide(second.id, finance);
    await run.decide(first.id, { ...finance, verdict: "reject" });
    await run.result();
  });
}

describe("a recorded case", () => {
  it("has what came from outside, the time between, and the results and replies of the run and its children", async () => {
    const { found } = await purchase();
    expect(found).toMatchObject({
      agent: "buyer",
      memo: { tenant: "acme" },
      expect: [null, "r300"],
    });
    expect(found.timeline).toMatchObject([
      { type: "input", name: "message", body: { text: "Two payments.", timeZone: "Europe/Oslo" } },
      { type: "model", state: "chat", outcome: { answer: { calls: [{ name: "quote" }] } } },
      { type: "tool", tool: "quote", outcome: { result: { amount: 40 } } },
      { type: "model" },
      { type: "input", name: "event", after: 2 * 86_400_000 + 1 },
      { type: "input", name: "decide", target: { subject: { amount: 300 } } },
      { type: "tool", run: "payer#2", tool: "pay" },
      { type: "tool", run: "payer#2", tool: "mail" },
      { type: "input", name: "decide", body: { verdict: "reject" } },
      { type: "end", state: "done", outcome: "completed" },
    ]);
  });

  it("grows in step with its run, though each request holds all the earlier ones", async () => {
    const sizeAt = async (turns: number) => {
      const models = { default: scriptedModel(Array(turns).fill("Go on.")) };
      const { found } = await record(buyer, { input: {}, models }, async (run) => {
        for (let turn = 0; turn < turns; turn++) await run.ask(`${turn} ${"word ".repeat(100)}`);
      });
      return JSON.stringify(found).length;
    };
    expect((await sizeAt(100)) / (await sizeAt(10))).toBeLessThan(10);
  });

  it("keeps the files that were in a store", async () => {
    const options = { input: {}, models: { default: scriptedModel(["I see."]) }, store: {} as never };
    const files = [{ data: Buffer.from("A receipt."), mediaType: "text/plain" }];
    const { found, run } = await record(buyer, options, (run) => run.ask("Look.", { files }));
    const model = scriptedModel(["I see."]);
    await replay(buyer, fileOf(await withStoredFiles(found, run.loadFile)), { models: { default: model } });
    const sent = model.requests[0].messages.flatMap((message) => ("files" in message ? message.files : []));
    expect(sent.map(({ data }) => Buffer.from(data).toString())).toEqual(["A receipt."]);
  });

  it("is redacted everywhere, and still plays", async () => {
    const found = redacted(await refund("Write to kim@example.com."), (text) => text.replace(/\S+@\S+/g, "[mail]"));
    expect(JSON.stringify(found)).not.toContain("example.com");
    expect((await replay(desk, fileOf(found))).status.data.fault).toBe("Write to [mail]");
    expect(() => redacted(found, (async () => "") as never)).toThrow("must return a string");
  });

  it.each([
    ["maze", maze],
    ["trip", trip],
  ])("plays each hostile walk through %s to the very same trace", async (_name, agent) => {
    const walks: Decided[][] = [];
    const { start } = World.prototype;
    const spy = vi.spyOn(World.prototype, "start").mockImplementation(function (
      this: { options: WorldOptions },
      ...args
    ) {
      const [{ onDecision }, decisions] = [this.options, (walks[walks.length] = [] as Decided[])];
      this.options.onDecision = (event, decision, run) => {
        decisions.push({ event, decision, state: run.state });
        onDecision(event, decision, run);
      };
      return start.apply(this, args);
    });
    await explore(agent, { walks: 40, moves: 60 });
    spy.mockRestore();

    const cases = [
      ...readCases(fileOf(...walks.map((walk, index) => ({ ...caseOf(walk), meta: index, id: `${index}` }))), () => []),
    ];
    expect(cases.length).toBeGreaterThanOrEqual(40);
    for (const [index, found] of cases.entries()) {
      const { id } = walks[index][0].state.snapshot.self;
      const { played } = await play(agent, { ...found, id }, {});
      const trace = walks[index].flatMap(
        ({ decision, state }) => (state.snapshot.self.id === id && decision.trace) || [],
      );
      expect.soft(played.left, `walk ${index}`).toBeUndefined();
      const at = trace.findIndex((event, at) => !equal(event, played.trace[at]));
      if (!played.left) expect.soft(played.trace.at(at), `walk ${index}`).toEqual(trace.at(at));
    }
  });
});

describe("replay", () => {
  it("needs no model and no tool", async () => {
    const { found, run } = await purchase();
    const played = await replay(buyer, fileOf(found));
    expect(played.trace).toEqual(await run.trace());
    expect(played.calls.map(({ source }) => source)).toEqual(["recording", "recording", "recording"]);
  });

  it("says where today's code leaves the recording", async () => {
    await expect(replay(deskWith({ fee: 1 }), fileOf(await refund("Broken.")))).rejects.toMatchObject({
      code: "case-failed",
      message: expect.stringContaining(
        'timeline[8], in the state "pay": The run calls pay {"cents":499}, where the recording has a call to pay {"cents":500}',
      ),
    });
  });

  it("says so where only the end differs, and fails on an `expect` that was edited", async () => {
    const found = await refund("Broken.");
    const timeline = found.timeline.with(-1, { type: "end", after: 0, state: "paid", outcome: "completed", output: 1 });
    await expect(replay(desk, fileOf({ ...found, timeline }))).rejects.toThrow(
      'the recorded one was completed in "paid" with 1',
    );
    await expect(replay(desk, fileOf({ ...found, expect: 1 }))).rejects.toThrow('It gave {"paid":true}, not 1.');
  });

  it("makes a bad run a failing test, which a prompt mends, with no write", async () => {
    const [file, { ledger, tools }] = [fileOf(await refund("I have used it.")), till()];
    const options = { models: { default: clerk().model }, tools, expect: { paid: false } };
    await expect(replay(desk, file, options)).rejects.toThrow('It gave {"paid":true}, not {"paid":false}.');
    const { left } = await replay(deskWith({ decide: STRICT }), file, options);
    expect(left).toMatchObject({
      state: "decide",
      message: "The model goes to refused. In the recording it goes to pay.",
    });
    expect(ledger).toEqual([]);
  });

  it("goes on after leaving the recording, with its later inputs and results, and stops at a new write", async () => {
    const [file, { effects, tools }] = [fileOf((await purchase()).found), shop()];
    const played = await replay(buyer, file, { models: { default: scriptedModel([records([200, 300])]) }, tools });
    expect(played).toMatchObject({ left: { entry: 1 }, output: [null, "r300"] });

    const other = () => ({ models: { default: scriptedModel([records([200, 300, 7])]) }, tools });
    await expect(replay(buyer, file, other())).rejects.toThrow('before the write pay {"amount":7}');
    expect(effects).toEqual([]);
    await replay(buyer, file, { ...other(), writes: true, expect: [null, "r300", "r7"] });
    expect(effects).toEqual(["paid 7", "mailed Paid."]);
  });

  it("serves the recorded results of another team's activity and workflow, with the days that they took", async () => {
    const written: string[] = [];
    const write = ({ name }: { name: string }) => (written.push(name), { done: name });
    const theirs = standIn(operator, {
      charge: write,
      rollBack: async (args, { sleep }) => (await sleep("3d"), write(args)),
    });
    const input = {
      plan: [
        ["charge", "card"],
        ["rollBack", "v41"],
      ],
    };
    const options = { models: { default: planner }, tools: [theirTools("theirs"), theirs] };
    const { found, run } = await record(operator, { input, ...options }, async (run) => {
      for (const { id } of (await run.settled()).approvals) await run.decide(id, approve);
      await run.ask("Well?");
      await run.advance("3d");
    });
    expect(found.expect).toEqual([done("card"), done("v41")]);
    expect(found.timeline.map(({ type }) => type)).toContain("opened");
    expect((await replay(operator, fileOf(found))).trace).toEqual(await run.trace());
    expect((await replay(operator, fileOf(found), options)).left).toBeUndefined();
    // Off its recording, the run gets the same results.
    const timeline = found.timeline.filter(({ type }) => type !== "model");
    expect((await replay(operator, fileOf({ ...found, timeline }), options)).left).toBeDefined();
    expect(written).toEqual(["card", "v41"]);
  });

  it("follows `renamed`, and holds the run to the `ends` that it is given", async () => {
    const { contract, ...machine } = definitionOf(desk);
    const { listen, probe, ...others } = machine.states;
    const states = { ...others, listen: { ...listen, next: "ask" }, ask: probe };
    const renamed = agent(contract).machine({ ...machine, states, renamed: { probe: "ask" } });
    const file = fileOf(await refund("Broken."));
    expect((await replay(renamed, file, { ends: { state: "paid" } })).status.path).toContain("ask");
    await expect(replay(renamed, file, { ends: { state: "refused" } })).rejects.toThrow('"paid", not "refused"');
  });

  it("asks which case of several is meant", async () => {
    const found = await refund("Broken.");
    const file = fileOf({ ...found, id: "a", expect: 1 }, { ...found, id: "b" });
    await expect(replay(desk, file)).rejects.toThrow("has 2 cases. Name one with `id`");
    expect((await replay(desk, file, { id: "b" })).output).toEqual({ paid: true });
  });
});
