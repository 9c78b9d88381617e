import type { Agent } from "stateline";
import { ModelError, type Model, type Models } from "stateline/worker";
import { beforeAll, expect, it } from "vitest";
import { Comparer, type Settings } from "../../src/cli/compare/compare.js";
import { pageOf } from "../../src/cli/compare/page.js";
import { summary } from "../../src/cli/compare/summary.js";
import type { Case } from "../../src/testing/cases/case.js";
import { verdictOf } from "../../src/testing/compare/tally.js";
import { difference } from "../../src/util/interval.js";
import { desk, deskWith, STRICT } from "./fixtures/desk.js";
import { clerk, till } from "./fixtures/desk.setup.js";
import { fileOf, record, scratch } from "./fixtures/recorded.js";

const never = new AbortController().signal;
const cases: Case[] = [];

beforeAll(async () => {
  for (let index = 0; index < 40; index++) {
    const options = { id: `r${index}`, input: { cents: 500 }, models: { default: clerk().model }, tools: till().tools };
    const { found } = await record(desk, options, async (run) => {
      for (const text of ["Hello.", "A lamp.", index % 4 ? "Broken." : "<b>used</b>"]) await run.ask(text);
    });
    // What a case expects is for `eval` and `replay`.
    cases.push({ ...found, expect: "edited" });
  }
});

function comparer(agent: Agent, models: Models, settings: Partial<Settings> = {}, tools = till().tools) {
  const project = { agents: [agent], options: { agents: new URL(import.meta.url), models, tools } };
  return new Comparer(project, fileOf(...cases), { margin: 10, cache: false, concurrency: 3, ...settings });
}

const verdicts = ({ states }) => Object.fromEntries(states.map(({ state, verdict }) => [state, verdict]));

/** The clerk, with its answers in one state changed. */
function unlike(name: string, state: string, change: (reply, run) => object): Model {
  const { model } = clerk(name, 100);
  const generate = async (request, context) => {
    const reply = await model.generate(request, context);
    return request.run.state === state && reply.calls ? { ...reply, ...change(reply, request.run) } : reply;
  };
  return { ...model, generate };
}

it("asks nothing where nothing has changed, unless told to", async () => {
  const { model, asked } = clerk();
  const comparison = await comparer(desk, { default: model }).compare(never);
  expect([verdicts(comparison), asked]).toEqual([{ decide: "unchanged", listen: "unchanged", probe: "unchanged" }, []]);
  const all = await comparer(desk, { default: model }, { all: true, state: ["decide"] }).compare(never);
  expect([verdicts(all), asked.length]).toEqual([{ decide: "same" }, 80]);
});

it("finds the state that a prompt has changed, for under half of the calls, as it said it would, and with no write", async () => {
  const [{ model, asked }, { ledger, tools }] = [clerk(), till()];
  const mended = comparer(deskWith({ decide: STRICT }), { default: model }, {}, tools);
  expect([await mended.estimate(never), asked]).toMatchObject([
    { steps: 200, changed: 40, usage: { modelCalls: 80 } },
    [],
  ]);
  const comparison = await mended.compare(never);
  expect(verdicts(comparison)).toEqual({ decide: "differs", listen: "unchanged", probe: "unchanged" });
  expect(comparison.states[0]).toMatchObject({
    equal: { hits: 30, total: 40 },
    itself: { hits: 40 },
    differing: { edge: 10 },
  });
  expect(comparison).toMatchObject({ spent: { modelCalls: 80 }, recordedCalls: 200, moved: { count: 0 } });
  expect([asked.length, ledger]).toEqual([80, []]);
  expect(summary(comparison, "c")).toMatch(
    /after "<b>used<\/b>"\n +recorded: +goes to pay\n +candidate: goes to refused/,
  );
  expect(pageOf(comparison, "c")).toContain("decide: 10 of the 10 steps that differ");
});

it("says which states can take a cheaper model, and what that saves", async () => {
  const cheap = unlike("scripted-small", "probe", () => ({ calls: [{ name: "record", args: { fault: "<i>?" } }] }));
  const models = { default: clerk().model, cheap: () => cheap };
  const comparison = await comparer(desk, models, { model: [{ key: "cheap" }] }).compare(never);
  expect(verdicts(comparison)).toEqual({ decide: "same", listen: "same", probe: "differs" });
  expect(summary(comparison, "c")).toContain("listen can take scripted-small, which saves $0.7200 (90%)");
  expect(pageOf(comparison, "c")).not.toMatch(/<i>|<b>/);

  const ignoring = await comparer(desk, models, {
    model: [{ key: "cheap", states: ["probe"] }],
    ignore: ["fault"],
  }).compare(never);
  expect(verdicts(ignoring)).toEqual({ decide: "unchanged", listen: "unchanged", probe: "same" });
  const few = await comparer(desk, models, { model: [{ key: "cheap", states: ["decide"] }], limit: 5 }).compare(never);
  expect(summary(few, "c")).toContain("The sample is too small to tell in: decide.");
});

it("does not blame a prompt for what the unchanged model does too", async () => {
  const refusal = { calls: [{ name: "choose", args: { to: "refused", reason: "" } }] };
  const fickle = unlike("scripted", "decide", (reply, { id }) =>
    id.endsWith("3") || id.endsWith("7") ? refusal : reply,
  );
  const { states } = await comparer(deskWith({ decide: "Please decide." }), { default: fickle }).compare(never);
  expect(states[0]).toMatchObject({ verdict: "too few", equal: { hits: 32 }, itself: { hits: 32 } });
  expect(states[0].differences.map(({ isUnsteady }) => isUnsteady)).toEqual(Array(8).fill(true));
});

it("resumes from its cache after a failure", async () => {
  const { model, asked } = clerk();
  const refusing: Model = {
    ...model,
    generate: (...args) =>
      asked.length < 30 ? model.generate(...args) : Promise.reject(new ModelError("setup", "No credit.")),
  };
  const [agent, settings] = [deskWith({ decide: STRICT }), { cache: scratch(), concurrency: 1 }];
  expect((await comparer(agent, { default: refusing }, settings).compare(never)).stopped).toMatch(
    /Only 15 of 40.*No credit/,
  );
  const again = comparer(agent, { default: model }, settings);
  expect(await again.estimate(never)).toMatchObject({ kept: 30, usage: { modelCalls: 50 } });
  expect((await again.compare(never)).states[0].equal.hits).toBe(30);
  expect(asked.length).toBe(80);
});

it("reports the cases that changed code takes another way", async () => {
  const { moved } = await comparer(deskWith({ fee: 1 }), { default: clerk().model }).compare(never);
  expect([moved.count, moved.examples[0].problem]).toEqual([40, expect.stringContaining('calls pay {"cents":499}')]);
});

it("names a wrong state or model before it begins", () => {
  const models = { default: clerk().model };
  expect(() => comparer(desk, models, { allow: ["decid"] })).toThrow('--allow: there is no state "decid"');
  expect(() => comparer(desk, models, { model: [{ key: "cheap" }] })).toThrow("It has: default");
});

it("judges by Newcombe's interval", () => {
  const of = (hits: number, total: number) => ({ hits, total });
  expect(difference(of(56, 70), of(48, 80)).map((end) => end.toFixed(4))).toEqual(["0.0524", "0.3339"]);
  expect(verdictOf(of(0, 500), of(0, 500), 0.1)).toBe("unsteady");
  expect([of(34, 34), of(35, 35), of(30, 35)].map((share) => verdictOf(share, undefined, 0.1))).toEqual([
    "too few",
    "same",
    "differs",
  ]);
});
