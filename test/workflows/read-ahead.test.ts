// A query that has waited for a worker, and is served with events that no workflow task has completed. The model is scripted.
// Temporal hands out a waiting query and a waiting task in either order, so each test plays until it meets its own.
import { Worker } from "@temporalio/worker";
import { connect } from "stateline/client";
import { expect, it, onTestFinished } from "vitest";
import { bundleOf } from "../support/bundles.js";
import { gate, historyText, until } from "../support/rig.js";
import { historiesOf } from "./helpers.js";
import { agents, countingConnection, startThrifty, use } from "./thrifty.js";

const TRIES = 40;
const SLOW = { timeout: 600_000 };

async function startStage() {
  let held = { thinking: gate(), answer: gate() };
  const { rig, start, calls } = await startThrifty(async (done) =>
    done > 0 ? { text: "Done." } : (held.thinking.open(), await held.answer.opened, use("pay", 1)),
  );
  const { connection, rpcs } = await countingConnection(rig.address);
  const client = await connect({ ...rig.target, connection, timeout: "2m" });
  onTestFinished(() => client.close().then(() => connection.close()));

  /** Leaves no worker, a `status` that waits, and a model's answer that came after it. */
  async function queryThenAnswer() {
    held = { thinking: gate(), answer: gate() };
    calls.length = 0;
    const run = await start();
    await held.thinking.opened;
    const stopping = rig.stopWorker();
    const handle = rig.temporal.workflow.getHandle(run.id);
    const isUnanswered = () =>
      rig.temporal
        .withDeadline(Date.now() + 500, () => handle.query("status"))
        .then(
          () => false,
          () => true,
        );
    await until(isUnanswered);
    rpcs.QueryWorkflow = 0;
    const status = client.get(run.id).status();
    status.catch(() => undefined);
    await until(() => rpcs.QueryWorkflow === 1);
    held.answer.open();
    await stopping;
    return { run, status };
  }

  async function expectSound(run) {
    await run.result();
    expect(calls).toEqual(["pay 1"]);
    const history = await rig.temporal.workflow.getHandle(run.id).fetchHistory();
    await Worker.runReplayHistory({ workflowBundle: await bundleOf({ agents }) }, history, run.id);
  }
  return { rig, rpcs, queryThenAnswer, expectSound };
}

it("answers from events that no task has begun, and does not let that copy of the run go on", SLOW, async () => {
  const { rig, queryThenAnswer, expectSound } = await startStage();
  let hasReadAhead = false;
  for (let tries = 0; tries < TRIES && !hasReadAhead; tries++) {
    const { run, status } = await queryThenAnswer();
    await rig.startWorker();
    expect((await status).id).toBe(run.id);
    await expectSound(run);
    hasReadAhead = (await historyText(rig, run.id)).includes("has read ahead");
  }
  expect(hasReadAhead).toBe(true);
});

it("drops a copy that has read into another worker's task, and the client asks again", SLOW, async () => {
  const { rig, rpcs, queryThenAnswer, expectSound } = await startStage();
  const { namespace, temporal } = rig;
  const poll = { namespace, identity: "lost", taskQueue: { name: rig.taskQueue, kind: 1 } };
  let hasAskedAgain = false;
  for (let tries = 0; tries < TRIES && !hasAskedAgain; tries++) {
    const { run, status } = await queryThenAnswer();
    // As a worker that takes the task and never completes it.
    const { query, taskToken } = await temporal.withDeadline(Date.now() + 60_000, () =>
      temporal.workflowService.pollWorkflowTaskQueue(poll),
    );
    await rig.startWorker();
    if (!query) {
      let isAnswered = false;
      void status.then(() => (isAnswered = true));
      await until(() => isAnswered || rpcs.QueryWorkflow! > 1);
      hasAskedAgain = !isAnswered;
      // On a slow machine the task has timed out already.
      await temporal.workflowService.respondWorkflowTaskFailed({ namespace, taskToken }).catch(() => undefined);
      expect((await status).id).toBe(run.id);
    }
    await expectSound(run);
  }
  expect(hasAskedAgain).toBe(true);
});

it("leaves an event after each task that decides, and fails no task of a copy that a query has only replayed", async () => {
  const slow = gate();
  const both = { text: "", calls: [...use("read", 1).calls, ...use("read", 2).calls] };
  const read = ({ page }) => (page === 2 ? slow.opened : undefined);
  const { rig, start } = await startThrifty((done) => (done > 0 ? { text: "Read." } : both), {}, { read });
  const run = await start("chat", { message: "Read both." });
  // The first result changes nothing that Temporal holds, since the run still waits for the second.
  const sinceFirstResult = await until(async () => {
    const events = (await historiesOf(rig, run.id)).flat();
    const results = events.filter((event) => event.activityTaskCompletedEventAttributes);
    const after = results.length === 2 ? events.slice(events.indexOf(results[1]!)) : [];
    return after.some((event) => event.workflowTaskCompletedEventAttributes) && after;
  });
  expect(sinceFirstResult.at(-1)!.workflowTaskCompletedEventAttributes).toBeFalsy();
  slow.open();
  await run.settled();

  await rig.startWorker();
  expect((await run.status()).replies).toEqual(["Read."]);
  await run.ask("Again.");
  const events = (await historiesOf(rig, run.id)).flat();
  expect(events.filter((event) => event.workflowTaskFailedEventAttributes)).toEqual([]);
});
