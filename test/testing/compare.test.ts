import type { Agent } from "stateline";
import { ModelError, type Model, type Models } from "stateline/worker";
import { beforeAll, expect, it } from "vitest";
import { Comparer, passes, type Settings } from "../../src/cli/compare/compare.js";
import { pageOf } from "../../src/cli/compare/page.js";
import { summary } from "../../src/cli/compare/summary.js";
import type { Case } from "../../src/testing/cases/case.js";
import { selfAgreement, verdictOf } from "../../src/testing/compare/tally.js";
import { difference, shareOf } from "../../src/util/interval.js";
import { random } from "../support/random.js";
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
  return new Comparer(project, fileOf(...cases), { margin: 10, concurrency: 3, ...settings });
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
  expect([verdicts(all), asked.length]).toEqual([{ decide: "same" }, 40]);
});

it("finds the state that a prompt has changed, for under half of the calls, as it said it would, and with no write", async () => {
  const [{ model, asked }, { ledger, tools }] = [clerk(), till()];
  const mended = comparer(deskWith({ decide: STRICT }), { default: model }, {}, tools);
  expect([await mended.estimate(never), asked]).toMatchObject([
    { steps: 200, changed: 40, usage: { modelCalls: 40 }, baseline: { modelCalls: 40 } },
    [],
  ]);
  const comparison = await mended.compare(never);
  expect(verdicts(comparison)).toEqual({ decide: "differs", listen: "unchanged", probe: "unchanged" });
  expect(comparison.states[0]).toMatchObject({
    equal: { hits: 30, total: 40 },
    itself: { value: 1 },
    differing: { edge: 10 },
  });
  expect(comparison).toMatchObject({ spent: { modelCalls: 50 }, recordedCalls: 200, moved: { count: 0 } });
  expect([asked.length, ledger]).toEqual([50, []]);
  expect(passes(comparison)).toBe(false);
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
  expect([passes(few), passes(ignoring)]).toEqual([false, true]);
});

it("does not blame a prompt for what the unchanged model does too", async () => {
  const refusal = { calls: [{ name: "choose", args: { to: "refused", reason: "" } }] };
  const fickle = unlike("scripted", "decide", (reply, { id }) =>
    id.endsWith("3") || id.endsWith("7") ? refusal : reply,
  );
  const { states } = await comparer(deskWith({ decide: "Please decide." }), { default: fickle }).compare(never);
  expect(states[0]).toMatchObject({ verdict: "same", equal: { hits: 32 } });
  expect(states[0].differences.map(({ isUnsteady }) => isUnsteady)).toEqual(Array(8).fill(true));
});

it("does not let a model that has changed since the recording excuse a prompt that does harm elsewhere", async () => {
  const refusal = { calls: [{ name: "choose", args: { to: "refused", reason: "" } }] };
  // It now refuses 12 runs under either prompt, and the strict prompt refuses ten more.
  const drifted = unlike("scripted", "decide", (reply, { id }) => (/[157]$/.test(id) ? refusal : reply));
  const comparison = await comparer(deskWith({ decide: STRICT }), { default: drifted }, { margin: 20 }).compare(never);
  expect(comparison.states[0]).toMatchObject({ verdict: "differs", equal: { hits: 18 }, itself: { value: 0.7 } });
  expect(comparison.spent.modelCalls).toBe(80);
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
    /Only 24 of 40.*No credit/,
  );
  const again = comparer(agent, { default: model }, settings);
  expect(await again.estimate(never)).toMatchObject({ kept: 24, usage: { modelCalls: 16 } });
  expect((await again.compare(never)).states[0].equal.hits).toBe(30);
  expect(asked.length).toBe(50);

  // Another candidate that differs in the same steps gets the unchanged model's answers from the cache.
  const next = await comparer(deskWith({ decide: `${STRICT} Be fair.` }), { default: model }, settings).compare(never);
  expect(next).toMatchObject({ kept: 10, spent: { modelCalls: 40 } });
});

it("names the states that no case reaches", async () => {
  const options = { input: { cents: 500 }, models: { default: clerk().model } };
  const { found } = await record(desk, options, (run) => run.ask("Hello."));
  const project = { agents: [desk], options: { agents: new URL(import.meta.url), ...options } };
  const short = new Comparer(project, fileOf(found), { margin: 10, concurrency: 1 });
  expect(summary(await short.compare(never), "c")).toContain("No case has a step in: probe, decide.");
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
  const { interval } = difference(shareOf(56, 70), shareOf(48, 80));
  expect(interval.map((end) => end.toFixed(4))).toEqual(["0.0524", "0.3339"]);
  const verdict = (total: number, equal: number, against: number) =>
    verdictOf({ total, equal, against, alike: 0 }, 0.1);
  expect([verdict(500, 0, 0), verdict(34, 34, 0), verdict(35, 35, 0), verdict(35, 30, 5)]).toEqual([
    "unsteady",
    "too few",
    "same",
    "differs",
  ]);
});

it("measures a fickle model's agreement with itself, though it asks it only where the candidate differs", () => {
  const r = random(1);
  // The model takes its first way four times in five, so it agrees with itself in 68% of the steps.
  const comparisons = (candidateRate: number) =>
    Array.from({ length: 400 }, () => {
      const counts = { total: 200, equal: 0, against: 0, alike: 0 };
      for (let step = 0; step < counts.total; step++) {
        const [recorded, candidate] = [r.chance(0.8), r.chance(candidateRate)];
        counts[recorded === candidate ? "equal" : r.chance(0.8) === recorded ? "against" : "alike"]++;
      }
      const [low, high] = selfAgreement(counts).interval;
      return { differs: verdictOf(counts, 0.1) === "differs", covers: low <= 0.68 && 0.68 <= high };
    });
  const [unchanged, changed] = [comparisons(0.8), comparisons(0.4)];
  expect(unchanged.filter(({ differs }) => differs).length).toBeLessThan(20);
  expect(changed.filter(({ differs }) => differs).length).toBeGreaterThan(380);
  expect([...unchanged, ...changed].filter(({ covers }) => covers).length).toBeGreaterThan(740);
});
