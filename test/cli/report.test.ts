// Reading a rollout from `stateline report`. The model is scripted.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { TraceEvent } from "stateline/client";
import { simulate } from "stateline/testing";
import { expect, onTestFinished, test } from "vitest";
import { markup } from "../../src/cli/graph/markup.js";
import { figuresOf } from "../../src/cli/report/figures.js";
import { gather, type ReadRun } from "../../src/cli/report/gather.js";
import { describeGroups, groupsOf } from "../../src/cli/report/groups.js";
import { pageOf } from "../../src/cli/report/page.js";
import { definitionOf } from "../../src/machine/definition/definition.js";
import { diagramOf } from "../../src/present/diagram/diagram.js";
import { meanOf } from "../../src/util/interval.js";
import { build } from "../machine/build.js";
import { decide, finish, startClaims, stepOf } from "../observe/claims.js";
import { claim } from "../observe/fixtures/claim.js";
import { until } from "../support/rig.js";
import { scratch } from "../testing/fixtures/recorded.js";
import { cli } from "./cli.js";

/** `marks` are states, and versions such as "v1". */
function runOf(marks: string[], rest: Partial<ReadRun> = {}): ReadRun {
  const at = "2030-01-01T00:00:00.000Z";
  const events = marks.map((mark) =>
    /^v\d/.test(mark) ? { type: "version", version: mark, at } : { type: "entered", state: mark, at },
  );
  return { id: "run", events: events as TraceEvent[], outcome: "completed", ...rest };
}

const many = (count: number, run: ReadRun): ReadRun[] => Array(count).fill(run);

test("a tenth of the runs is set beside the rest, and only a clear difference is marked", () => {
  const arm = (name: string, paid: number, refused: number) => [
    ...many(paid, runOf(["ask", "paid"], { memo: { arm: name } })),
    ...many(refused, runOf(["ask", "refused"], { memo: { arm: name } })),
  ];
  const open = runOf(["ask"], { memo: { arm: "new" }, outcome: undefined });
  const { head, rows } = describeGroups(groupsOf([...arm("new", 70, 30), open, ...arm("old", 810, 90)], "memo.arm"));
  expect(head).toEqual(["", "old", "new", "against old"]);
  expect(rows.slice(0, 4)).toEqual([
    ["runs ended", "900 of 900", "100 of 101", ""],
    ["completed", "100% (100% to 100%)", "100% (96% to 100%)", "+0% (−4% to +0%)"],
    ["ended in paid", "90% (88% to 92%)", "70% (60% to 78%)", "−20% (−30% to −12%) *"],
    ["ended in refused", "10% (8% to 12%)", "30% (22% to 40%)", "+20% (+12% to +30%) *"],
  ]);
  const few = describeGroups(groupsOf([...arm("new", 3, 1), ...arm("old", 36, 4)], "memo.arm"));
  expect(few.rows.flat().filter((cell) => /\*|NaN|Infinity/.test(cell))).toEqual([]);
});

test("a run that a deploy has passed through counts for neither version", () => {
  const runs = [["v1", "ask"], ["v1", "ask"], ["v2", "ask"], ["v1", "ask", "v2", "paid"], ["ask", "v1"], ["ask"]];
  const { groups } = groupsOf(
    runs.map((marks) => runOf(marks)),
    "version",
  );
  expect(groups.map(({ name }) => name)).toEqual(["v1", "unlabelled", "unlabelled → v1", "v1 → v2", "v2"]);
});

test("a key with a value for each run gives only the first few groups", () => {
  const runs = Array.from({ length: 50 }, (_, index) => runOf(["ask"], { memo: { user: `u${index}` } }));
  expect(describeGroups(groupsOf(runs, "memo.user")).note).toContain("Left out: 44 smaller groups.");
});

test("a key that no run has is refused", () => {
  const runs = [runOf(["ask"], { memo: { user: "u" } }), runOf(["ask"], { memo: {} })];
  expect(groupsOf(runs, "memo.user").groups.map(({ name }) => name)).toEqual(["(none)", "u"]);
  expect(() => groupsOf(runs, "memo.constructor")).toThrow("Give --by one of: version, memo.user.");
});

test("each state has the share of its input that a cache served", async () => {
  const think = (next: string) => ({ kind: "model", prompt: "Think.", next });
  const agent = build({ cold: think("warm"), warm: think("end") });
  const cached = [0, 150];
  const generate = async () => ({
    text: "Done.",
    usage: { inputTokens: 200, outputTokens: 50, cachedInputTokens: cached.shift() },
  });
  const run = simulate(agent, { input: {}, models: { default: { name: "scripted", generate } } });
  await run.result();
  const runs = [runOf([], { events: await run.trace() })];
  const { figures } = figuresOf({ diagram: diagramOf(definitionOf(agent)), runs, unread: 0, more: false }, new Date());
  const text = pageOf(figures, markup``).replace(/<[^>]*>/g, " ");
  expect(text).toMatch(/Input cached[^]*cold[^%]* 0%[^]*warm[^%]* 75%/);
});

test("a mean has Student's interval", () => {
  // For 1 to 10, t is 2.262 and the standard error 0.957.
  const [low, high] = meanOf([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]).interval;
  expect([low.toFixed(2), high.toFixed(2)]).toEqual(["3.34", "7.66"]);
});

test("report takes a period, leaves out forks and their children, and needs no worker", async () => {
  const [claims, cwd] = [await startClaims(), scratch()];
  onTestFinished(() => claims.close());
  const start = async (arm: string, amount: number) => {
    const run = await claims.client.start(claim, { input: { amount }, memo: { arm } });
    await run.settled();
    return run;
  };
  const old = await start("old", 5).then(finish);
  const since = Date.now();
  const failed = await start("<b>new", -1);
  const { id: forkId } = await claims.client.fork(old.id, { at: await stepOf(old, "assess") });
  const fork = claims.client.get(forkId);
  // A fork asks before its payment, and again before its child.
  await decide(fork, "approve");
  await fork.send("shipped", {});
  await decide(fork, "approve");
  await fork.result();
  expect((await old.status()).memo).toEqual({ arm: "old" });
  expect((await cli(["status", old.id, ...claims.flags])).stdout).toMatch(/memo +{"arm":"old"}/);
  await claims.stopWorker();
  expect((await cli(["status", old.id, "--recorded", ...claims.flags])).stdout).toMatch(/memo +{"arm":"old"}/);

  const read = (agent: string, period = {}) =>
    gather(claims.client, agent, { limit: 10, taskQueue: claims.taskQueue, ...period }, () => undefined);
  await until(async () => (await read("audit").catch(() => undefined))?.forks === 1);
  await until(async () => (await read("claim")).forks === 1 && (await read("claim")).runs.length === 2);
  expect((await read("audit")).runs).toHaveLength(1);
  expect((await read("claim", { since })).runs).toMatchObject([{ id: failed.id, memo: { arm: "<b>new" } }]);
  expect((await read("claim", { until: since })).runs).toMatchObject([{ id: old.id }]);
  await expect(read("claim", { until: 0 })).rejects.toThrow("in that period");

  const listed = [];
  for await (const run of claims.client.list({ agent: "claim" })) listed.push(run);
  expect(listed.find(({ id }) => id === forkId)).toMatchObject({ forkOf: old.id, memo: { arm: "old" } });
  expect(listed.find(({ id }) => id === old.id)!.memo).toEqual({ arm: "old" });

  const { stdout, stderr } = await cli(["report", "claim", "--since", "1d", "--by", "memo.arm", ...claims.flags], {
    cwd,
  });
  expect(stdout, stderr).toMatch(/<b>new +old +against <b>new[^]*\nfailed +100% \(21% to 100%\) +0% /);
  const page = readFileSync(join(cwd, "claim-report.html"), "utf8");
  expect(page).toMatch(/Left out: 1 run of forks[^]*By memo.arm[^]*&#60;b&#62;new/);
  expect(page).not.toContain("Every edge has been taken");
  expect((await cli(["report", "claim", "--by", "arm"])).stderr).toContain("as in memo.arm");
});
