import { describe, expect, test } from "vitest";
import { build } from "./build.js";
import { Driver } from "./driver.js";

const boom = () => {
  throw new Error("Boom.");
};
const call = (tool: string, next: string) => ({ kind: "action", tool, args: () => ({ n: 1 }), next });
const wait = { kind: "wait", on: { pong: "end" } };
const policies = { write: { undo: { tool: "fire", args: ({ args }) => args } } };
const cancel = (run: Driver) => (run.feed({ type: "cancel" }), run);
const paidThenWaiting = (states: object, settings: object = { policies, onCancel: "after" }) =>
  new Driver(build({ pay: call("write", "wait"), wait, ...states }, settings)).tool({ result: null });

describe("a second cancel", () => {
  test.each([
    ["a chat", { kind: "model", chat: true, prompt: "Talk." }, "waiting_input"],
    ["a state that throws", { kind: "action", update: boom, next: "end" }, "blocked"],
  ])("ends a run that `onCancel` has led to %s, with its undo", (_what, after, phase) => {
    const run = cancel(paidThenWaiting({ after }));
    expect(run.status).toMatchObject({ state: "after", phase });
    expect(cancel(run).tool({ result: null }).status).toMatchObject({
      phase: "cancelled",
      reason: "The run was cancelled.",
    });
    expect(run.ran.map(([tool]) => tool)).toEqual(["write", "fire"]);
  });

  test("lets the work of `onCancel` finish first", () => {
    const run = cancel(cancel(paidThenWaiting({ after: call("read", "end") })));
    expect(run.commands.map(({ type }) => type)).not.toContain("abort");
    expect(run.tool({ result: null }).status.phase).toBe("completed");
  });

  test("says that it does nothing to a run that is already undoing", () => {
    const run = cancel(cancel(paidThenWaiting({}, { policies })));
    expect(run.trace.at(-1)).toMatchObject({ type: "ignored", reason: expect.stringContaining("already ending") });
  });
});

test("an `onCancel` that could not run is shown as skipped, with the cause", () => {
  const run = paidThenWaiting({ after: wait }, { onCancel: "after" });
  run.agent = build({ after: wait }, { onCancel: "after" });
  expect(cancel(run).wake().status).toMatchObject({
    phase: "cancelled",
    reason: expect.stringMatching(/`onCancel` was skipped.*"wait" is gone/),
  });
});

test("a write that was made before its tool had an `undo` is shown as not undone", () => {
  const run = paidThenWaiting({}, {});
  run.agent = build({ pay: call("write", "wait"), wait }, { policies });
  expect(cancel(run).status).toMatchObject({
    phase: "cancelled",
    error: { code: "not-undone", message: expect.stringContaining("A call to write was not undone") },
  });
});

test("a withdrawn write counts as not run, unless an earlier attempt is in doubt", () => {
  const start = () => new Driver(build({ pay: call("fire", "end") }));
  expect(cancel(start()).tool({ attempts: 0, aborted: true }).status.phase).toBe("cancelled");

  const doubted = start().tool({ unknown: "It timed out." });
  doubted.input("resolve", { call: doubted.status.blocked!.call, retry: true });
  expect(cancel(doubted).tool({ attempts: 0, aborted: true }).status.phase).toBe("blocked");
});

test("each block of a call has its own id, and takes one answer", () => {
  const run = new Driver(build({ pay: call("fire", "end") })).tool({ unknown: "It timed out." });
  const first = run.status.blocked!.call;
  expect(run.input("resolve", { call: first, retry: true })).toBeUndefined();
  const second = run.tool({ unknown: "It timed out." }).status.blocked!.call;
  for (const answer of [{ retry: true }, { error: "Not paid." }, { result: null }])
    expect(run.input("resolve", { call: first, ...answer })).toMatchObject({ code: "decided" });
  expect(run.input("resolve", { call: second, result: null })).toBeUndefined();
  expect([run.ran.length, run.status.phase]).toEqual([2, "completed"]);
});

test("the status shows a cancel that waits for a write or an undo", () => {
  const run = new Driver(build({ pay: call("write", "wait"), wait }, { policies }));
  expect(run.status.cancelling).toBeUndefined();
  expect(cancel(run).status.cancelling).toBe(true);
  expect(run.tool({ result: null }).status).toMatchObject({ phase: "calling_tool", cancelling: true });
  expect(run.tool({ result: null }).status.cancelling).toBeUndefined();
});
