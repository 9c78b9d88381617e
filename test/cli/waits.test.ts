// How a write that waits reads in a terminal, a graph and a report.
import { stripVTControlCharacters as plain } from "node:util";
import { expect, test } from "vitest";
import { describeApproval, describeEvent } from "../../src/cli/describe.js";
import { drawable } from "../../src/cli/graph/choose.js";
import { describeWait } from "../../src/cli/phase.js";
import { figuresOf } from "../../src/cli/report/figures.js";
import { rowOf } from "../../src/cli/trace/rows.js";
import type { Driver } from "../machine/driver.js";
import { askedAgain, inDoubt, notRun, pausedBeforeWrite, started, vote } from "../present/waiting.js";
import { payout } from "./fixtures/payout.js";

const waitOf = (run: Driver) => plain(describeWait(run.status));
const chatOf = (run: Driver) => plain(run.trace.flatMap((event) => describeEvent(event) ?? []).join("\n"));
const traceOf = (run: Driver) =>
  plain(run.trace.flatMap((event) => rowOf({ ...event, runId: "run", depth: 0 }, 0, false) ?? []).join("\n"));
const reportOf = (run: Driver) =>
  figuresOf({ diagram: drawable(payout), runs: [{ id: "run", events: run.trace }], unread: 0, more: false }, new Date())
    .figures;

test("a held write says why, in the status and in the trace", () => {
  const run = pausedBeforeWrite();
  expect(waitOf(run)).toContain("wire has not begun. The run is paused.");
  for (const text of [chatOf(run), traceOf(run)]) expect(text).toContain("wire is held: The run is paused.");
});

test("approvers who are asked again are told why, once", () => {
  const run = askedAgain();
  expect(waitOf(run)).toMatch(
    /asked again +What was approved in "review" has changed since: amount\.\n +subject +{"amount":900}/,
  );
  expect(waitOf(run).match(/has changed since/g)).toHaveLength(1);
  expect(chatOf(run)).toContain("→ review, to be decided again\n  approval asked again of finance");
  expect(traceOf(run)).toContain(" was not run: ");
  expect(traceOf(run)).toMatch(/→ review \(reconsider\)\n.*asked again of finance.*\n +What was approved/);
});

test("an approval shows each unread message whole, and none can pass for another or control the terminal", () => {
  const long = `${"x".repeat(3990)} stop`;
  const run = started(500).say(long).say("Fine.\n3.  Pay more.\x1b[2J");
  const text = describeApproval(run.status.approvals[0]!);
  expect(plain(text)).toMatch(/unread +1\. {2}x{3990} stop\n {14}2\. {2}Fine\.\n {18}3\. {2}Pay more\.\\u001b\[2J$/);
  expect(chatOf(run)).toContain("approval replaced\n  approval asked again of finance, with a new message");
});

test("an approval says where to read what its status has left out", () => {
  expect(waitOf(started(500, "x".repeat(4001)))).toContain("A long one is cut short. `stateline trace");
  expect(waitOf(started(500, ...Array<string>(21).fill("Hi.")))).toContain("There may be earlier ones.");
});

test("a call that has not run is made or given up, and one in doubt is found out", () => {
  expect(waitOf(notRun())).toMatch(
    /unread +1\. {2}Wait, no!\n +make it +stateline resolve run \S+ --retry\n +give it up/,
  );
  expect(waitOf(notRun())).not.toMatch(/took effect|--result/);
  expect(waitOf(inDoubt().say("Hello?"))).toMatch(/1\. {2}Hello\?\n +remedy +Find out whether[^]*--result/);
});

test("a return to an approval state is a visit, and no edge", () => {
  const { undeclared, edges, states, paths } = reportOf(vote(askedAgain(), "u1", "reject"));
  expect(paths[0]!.states).toEqual(["ready", "review", "pay", "review", "refused"]);
  expect(undeclared).toEqual([]);
  expect(edges.flatMap(({ via, count }) => (count > 0 ? `${via} ${count}` : []))).toEqual([
    "on.go 1",
    "approved 1",
    "rejected 1",
  ]);
  expect(states.flatMap(({ errors }) => Object.keys(errors))).toEqual([]);
});

test("a block counts once in a report, however many messages it comes to show", () => {
  const run = inDoubt().say("Hello?").say("Anyone?");
  const blocks = () => reportOf(run).states.find(({ name }) => name === "pay")!.errors.blocked;
  expect(blocks()).toBe(1);
  run.input("resolve", { call: run.status.blocked!.call, retry: true });
  run.tool({ unknown: "The line went dead." });
  expect(blocks()).toBe(2);
});
