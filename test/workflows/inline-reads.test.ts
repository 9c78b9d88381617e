// An `inline` read, after something has reached the run during the model's call. The model is scripted.
import { status as grpc } from "@grpc/grpc-js";
import { Context } from "@temporalio/activity";
import { expect, it, vi } from "vitest";
import { gate, traceOf, until } from "../support/rig.js";
import { historiesOf } from "./helpers.js";
import { startThrifty, use } from "./thrifty.js";

const by = { id: "u1" };

/** Starts a run, and holds its model just before it asks for the read. `places` says in which activity each read ran. */
async function startThinking(options = {}, beforeAnswer = () => undefined as unknown) {
  const [thinking, answer] = [gate(), gate()];
  const places: string[] = [];
  const think = async (done: number) =>
    done > 0 ? { text: "Done." } : (thinking.open(), await answer.opened, beforeAnswer(), use("peek", 1));
  const peek = () => void places.push(/model/i.test(Context.current().info.activityType) ? "inline" : "its own");
  const { rig, start } = await startThrifty(think, options, { peek });
  const run = await start();
  await thinking.opened;
  const history = async () => (await historiesOf(rig, run.id)).flat();
  return { rig, run, places, history, answer: answer.open, handle: rig.temporal.workflow.getHandle(run.id) };
}

it("runs inline where nothing has come but queries and an update that was refused", async () => {
  const { run, places, answer, handle } = await startThinking();
  await run.status();
  await expect(handle.executeUpdate("event", { args: [{ name: "unknown" }] })).rejects.toThrow();
  answer();
  await run.result();
  expect(places).toEqual(["inline"]);
});

it("runs inline where only an audit has been delivered meanwhile", async () => {
  const delivered = gate();
  const { run, places, answer, history } = await startThinking({ audit: () => delivered.opened });
  delivered.open();
  await until(async () => {
    const events = await history();
    return (
      events.some((it) => it.activityTaskCompletedEventAttributes) &&
      events.at(-1)!.workflowTaskCompletedEventAttributes
    );
  });
  answer();
  await run.result();
  expect(places).toEqual(["inline"]);
});

it.each(["update", "signal"])("waits out a pause that came by %s", async (via) => {
  const { run, places, answer, handle } = await startThinking();
  await (via === "update" ? run.pause({ by }) : handle.signal("pause", { by }));
  answer();
  await until(async () => (await traceOf(run, "model")).length > 0);
  expect([(await run.settled()).phase, places]).toEqual(["paused", []]);
  await run.resume({ by });
  await run.result();
  expect(places).toEqual(["its own"]);
});

it("waits out a pause that another worker has handled", async () => {
  // Temporal picks the worker, so this is set up until it has picked the other.
  const { run, places, answer } = await until(async () => {
    const thinking = await startThinking({ temporal: { maxConcurrentWorkflowTaskPolls: 2 } });
    const { rig, run, history } = thinking;
    await startThrifty(() => ({ text: "Done." }), { ...rig.target, temporal: { identity: "other" } });
    const execution = { workflowId: run.id };
    await rig.temporal.workflowService.resetStickyTaskQueue({ namespace: rig.namespace, execution });
    // This uses up the first worker's poll, which has waited longest.
    await run.status();
    await run.pause({ by });
    const task = (await history()).findLast((it) => it.workflowTaskCompletedEventAttributes);
    return task.workflowTaskCompletedEventAttributes.identity === "other" ? thinking : void thinking.answer();
  });
  answer();
  await until(async () => (await traceOf(run, "model")).length > 0);
  expect([(await run.settled()).phase, places]).toEqual(["paused", []]);
});

it("waits out a pause that Temporal keeps out of history while a workflow task is under way", async () => {
  const [auditing, delivered, inTask, answered] = [gate(), gate(), gate(), gate()];
  let isSlow = false;
  // Holds up the workflow task that follows the audit, until the model's activity hands in its outcome.
  const codec = {
    decode: async (payloads) => (isSlow && (inTask.open(), await answered.opened), payloads),
    async encode(payloads) {
      if (payloads.some(({ data }) => Buffer.from(data ?? "").includes('"decided"'))) answered.open();
      return payloads;
    },
  };
  const { run, places, answer, handle } = await startThinking({
    audit: () => (auditing.open(), delivered.opened),
    temporal: { dataConverter: { payloadCodecs: [codec] } },
  });
  await auditing.opened;
  isSlow = true;
  delivered.open();
  await inTask.opened;
  await handle.signal("pause", { by });
  answer();
  await until(async () => (await traceOf(run, "model")).length > 0);
  expect([(await run.settled()).phase, places]).toEqual(["paused", []]);
});

it("never runs after a cancel", async () => {
  const { run, places, answer, handle } = await startThinking();
  await handle.cancel();
  answer();
  await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
  expect(places).toEqual([]);
});

it("is an activity of its own where Temporal does not say what has come", async () => {
  const refuse = () =>
    vi
      .spyOn(Context.current().client.workflowService, "getWorkflowExecutionHistoryReverse")
      .mockRejectedValue(Object.assign(new Error("Denied."), { code: grpc.PERMISSION_DENIED }));
  const { run, places, answer } = await startThinking({}, refuse);
  answer();
  await run.result();
  expect(places).toEqual(["its own"]);
});
