// From runs on Temporal to a file of cases, a test and a comparison.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { replay, scriptedModel } from "stateline/testing";
import { expect, it, onTestFinished } from "vitest";
import { gatherCases, type Filter } from "../../src/cli/cases/gather.js";
import { all, startRig, traceOf, until } from "../support/rig.js";
import { buyer } from "../testing/fixtures/agents.js";
import { desk as mended } from "../testing/fixtures/desk-strict.js";
import { desk } from "../testing/fixtures/desk.js";
import { models, till } from "../testing/fixtures/desk.setup.js";
import { fileOf, scratch } from "../testing/fixtures/recorded.js";
import { finance, shop } from "../testing/fixtures/tools.js";
import { cli, inRepo } from "./cli.js";

const fixture = (name: string) => inRepo(`test/testing/fixtures/${name}.ts`);
const urlOf = (name: string) => new URL(`../testing/fixtures/${name}.ts`, import.meta.url);

it("makes a bad run a failing test that a prompt mends, and shows that nothing else moved, with no write", async () => {
  const [{ ledger, tools }, cwd] = [till(), scratch()];
  const rig = await startRig({ agents: urlOf("desk"), models, tools });
  onTestFinished(() => rig.close());
  const memo = { suite: rig.taskQueue };
  const talk = async (name: string, texts: string[]) => {
    const run = await rig.client.start(desk, {
      id: `${name}-${rig.taskQueue}`,
      input: { cents: 500 },
      memo: { ...memo, name },
    });
    for (const text of texts) await run.ask(text);
    return run.id;
  };
  const [bad, good, open] = await Promise.all([
    talk("bad", ["Hello.", "A lamp.", "It is used. Ask kim@example.com"]),
    talk("good", ["Hello.", "A lamp.", "Broken."]),
    talk("open", ["Hello."]),
  ]);
  const idsOf = async (filter: Filter) =>
    (await all(gatherCases(rig.client, [], { agent: "desk", memo, ...filter })))
      .flatMap((found) => ("skipped" in found && found.skipped === "filtered" ? [] : found.id))
      .sort();
  await until(async () => (await idsOf({ outcome: ["completed"] })).length === 2 && (await idsOf({})).length === 3);
  await rig.stopWorker();
  expect(await idsOf({ outcome: ["open"] })).toEqual([open]);
  expect(await idsOf({ state: ["pay"] })).toEqual([bad, good]);
  expect(await all(gatherCases(rig.client, [open], { state: ["pay"] }))).toEqual([{ skipped: "filtered", id: open }]);
  expect(await idsOf({ memo: { ...memo, name: "good" } })).toEqual([good]);
  expect([await idsOf({ since: Date.now() }), await idsOf({ until: 0 })]).toEqual([[], []]);

  const flags = ["--address", rig.address, "--namespace", rig.namespace, "--redact", fixture("desk.setup")];
  const filters = ["--agent", "desk", "--since", "1d", "--memo", `suite=${memo.suite}`];
  const made = await cli(["cases", ...filters, "--out", "cases.jsonl", ...flags], { cwd });
  expect(made).toMatchObject({ code: 0, stderr: "Wrote 3 cases to cases.jsonl.\n" });
  const file = join(cwd, "cases.jsonl");
  expect(readFileSync(file, "utf8")).not.toContain("example.com");

  const test = { id: bad, models, tools, expect: { paid: false } };
  await expect(replay(desk, file, test)).rejects.toThrow('It gave {"paid":true}');
  await replay(mended, file, test);

  const compare = (...more: string[]) =>
    cli(["compare", fixture("desk-strict"), "cases.jsonl", "--setup", fixture("desk.setup"), ...more], { cwd });
  const dry = await compare("--dry-run");
  expect(dry.stdout).toMatch(/^In 3 cases, 2 of 11 steps have changed. Asking takes about 2 model calls/);
  expect([dry.code, readdirSync(cwd)]).toEqual([0, ["cases.jsonl"]]);
  const compared = await compare();
  expect(compared.stderr).toContain(dry.stdout);
  expect(compared.stdout).toMatch(/decide +too few +2 +1\/2 .* 100% [^]*listen +unchanged[^]*probe +unchanged/);
  expect(readFileSync(join(cwd, "compare.html"), "utf8")).toContain("goes to refused");
  expect([compared.code, ledger]).toEqual([1, [500, 500]]);
  // The model may have changed since, under the same name.
  expect((await compare("--dry-run")).stdout).toBe(dry.stdout);
});

it("follows a run through its children and its rollovers", async () => {
  const model = scriptedModel(["How much?", { call: "record", args: { amounts: [200, 3] } }]);
  const rig = await startRig({
    agents: urlOf("pair"),
    models: { default: model },
    tools: shop().tools,
    rolloverAfter: 30,
  });
  onTestFinished(() => rig.close());
  const run = await rig.client.start(buyer, { input: {} });
  for (const text of ["Hello.", "Two payments."]) await run.ask(text);
  await run.send("delivered", { at: "the door" });
  const [approval] = (await run.settled()).approvals;
  await run.decide(approval.id, finance);
  await run.result();
  const { events } = await rig.temporal.workflow.getHandle(run.id).fetchHistory();
  expect(events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId).toBeTruthy();

  const [found, child] = await all(gatherCases(rig.client, [run.id, approval.run], {}));
  expect(child).toEqual({ skipped: "child", id: approval.run });
  const played = await replay(buyer, fileOf(found as never));
  expect(played.output).toEqual(["r200", "r3"]);
  expect(played.trace.filter(({ type }) => type === "entered").map(({ state }) => state)).toEqual(
    (await traceOf(run, "entered")).map(({ state }) => state),
  );
});

it.each([
  ["would overwrite", ["eval", fixture("desk"), "cases.jsonl", "--record", "./cases.jsonl"]],
  ["each key once", ["cases", "--memo", "arm=a", "--memo", "arm=b"]],
])("refuses flags that would lose cases: %s", async (why, args) => {
  expect(await cli(args, { cwd: scratch() })).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
});
