// What is recorded. Each scenario checks that its run did what its name says. The model is scripted.
import { equal, ok, rejects } from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client as TemporalClient } from "@temporalio/client";
import type { Client, Run, Status } from "stateline/client";
import type { ModelReply, WorkerOptions } from "stateline/worker";

export interface Stage {
  /** The scenario's name, which is the id of its run. */
  id: string;
  client: Client;
  temporal: TemporalClient;
  /** The model's next replies. With none left, it waits to be aborted. */
  replies: Partial<ModelReply>[];
  /** The tools that throw, and "notify" or "model" if that does. */
  failing: Set<string>;
  startWorker(options?: Partial<WorkerOptions>, otherHandlers?: object): Promise<void>;
  stopWorker(): Promise<void>;
}

/** The name of another team's activity, workflow and task queue. No worker serves them. */
export const THEIRS = "theirs";
const PATIENCE_MS = 90_000;
const approve = { verdict: "approve", by: { id: "u1", roles: ["chief"] } } as const;
const calls = (...names: string[]) => ({ calls: names.map((name) => ({ name, args: { amount: 10 } })) });
const start = ({ client, id }: Stage, agent: string) => client.start(agent, { id, input: {} });

async function until<T>(find: () => Promise<T | undefined | false>) {
  for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(100)) {
    const found = await find();
    if (found) return found;
  }
  throw new Error(`Waited in vain for ${String(find)}`);
}

const when = <T>(run: Run, find: (status: Status) => T | undefined | false) =>
  until(async () => find(await run.status()));
const approvalOf = (run: Run) => when(run, ({ approvals }) => approvals[0]?.id);
const blockedCall = (run: Run) => when(run, ({ blocked }) => blocked?.kind === "call" && blocked.call);

/** Sends events, which wait in the inbox, until the run has rolled over once more. */
async function rollOver({ temporal }: Stage, run: Run) {
  const execution = async () => (await temporal.workflow.getHandle(run.id).describe()).runId;
  const before = await execution();
  await until(async () => (await run.send("go", null), (await execution()) !== before));
}

export const SCENARIOS: Record<string, (stage: Stage) => Promise<void>> = {
  async "every-kind"(stage) {
    stage.replies.push(calls("look", "look", "hold"), calls("finish"), { text: "yes" });
    const run = await start(stage, "tour");
    await stage.temporal.workflow.getHandle(run.id).signal("event", { name: "go" });
    await when(run, ({ state }) => state === "ask");
    await run.say("Yes, please.");
    await run.decide(await when(run, ({ approvals: [it] }) => it?.roles.includes("chief") && it.id), approve);
    // The approvals cover one errand. Each later batch is a repeat, so both are asked for again.
    await until(async () => {
      const { phase, approvals } = await run.settled();
      for (const { id, askUser } of approvals)
        await run.decide(id, askUser ? { ...approve, by: { id: "user" } } : approve);
      return phase === "completed";
    });
  },

  async "child-approval-edited-and-write-resolved"(stage) {
    stage.failing.add("pay");
    const run = await start(stage, "parent");
    await run.decide(await approvalOf(run), { ...approve, args: { amount: 5 } });
    await run.resolve(await blockedCall(run), { result: { amount: 5 } });
    await run.result();
  },

  async "notifications-handed-over"(stage) {
    stage.failing.add("notify");
    const run = await start(stage, "payer");
    await run.decide(await approvalOf(run), approve);
    await run.result();
    stage.failing.clear();
  },

  async "late-signal"(stage) {
    const run = await start(stage, "hurried");
    const { id: approval, deadline } = await when(run, ({ approvals }) => approvals[0]);
    await stage.stopWorker();
    await until(async () => Date.now() > Date.parse(deadline!));
    await stage.temporal.workflow.getHandle(run.id).signal("decide", { ...approve, approval });
    await stage.startWorker();
    await rejects(run.result(), { outcome: "cancelled" });
  },

  async "blocked-bug"(stage) {
    const run = await start(stage, "faulty");
    await run.send("go", null);
    equal((await run.settled()).blocked?.kind, "bug");
    await run.retry();
    await rejects(run.say("Is anybody there?"), { code: "unheard" });
    const handle = stage.temporal.workflow.getHandle(run.id);
    await until(async () => (await handle.fetchHistory()).events?.some((event) => event.timerFiredEventAttributes));
    await run.cancel();
    await rejects(run.result(), { outcome: "cancelled" });
  },

  async undo(stage) {
    stage.failing.add("free");
    const run = await start(stage, "payer");
    await run.decide(await approvalOf(run), { ...approve, verdict: "reject" });
    const call = await blockedCall(run);
    stage.failing.clear();
    await run.resolve(call, { retry: true });
    await rejects(run.result(), { outcome: "failed" });
  },

  async "cancel-with-child"(stage) {
    const run = await start(stage, "parent");
    await approvalOf(run);
    await run.cancel();
    await rejects(run.result(), { outcome: "cancelled" });
  },

  async "cancel-in-model-call"(stage) {
    const run = await start(stage, "desk");
    await run.say("Hello.");
    await when(run, ({ phase }) => phase === "thinking");
    await run.cancel();
    await rejects(run.result(), { outcome: "cancelled" });
  },

  /** Its last snapshot holds a transcript, an open approval, a call to undo, a message's id and an inbox. */
  async rollover(stage) {
    await stage.startWorker({ rolloverAfter: 30 });
    stage.replies.push(calls("hold"), calls("pay"), calls("finish"));
    const run = await start(stage, "desk");
    await run.say("Please pay ten.", { id: "first" });
    const approval = await approvalOf(run);
    await run.send("go", null);
    await rollOver(stage, run);
    await run.decide(approval, approve);
    await run.result();
    await stage.startWorker();
  },

  /** Decisions in activities, an inline read, `ask`, a file, a memo, an audit and a compressed transcript. */
  async "shortcuts-and-audit"(stage) {
    await stage.startWorker({ rolloverAfter: 60, audit: () => undefined });
    stage.replies.push(calls("look"), calls("look", "hold"), { text: "Seen." }, calls("finish"));
    const run = await stage.client.start("glancer", { id: stage.id, input: {}, memo: { tenant: "t1" } });
    const files = [{ data: Buffer.from("A note."), mediaType: "text/plain" }];
    equal((await run.ask("Look. ".repeat(5500), { files })).replies[0], "Seen.");
    await rollOver(stage, run);
    equal((await run.ask("Finish.")).phase, "completed");
    await run.result();
    await stage.startWorker();
  },

  /** Guardrails, an outage, a stop, a group, a side chat, a correction, a detour to staff, a pause and two cancels. */
  async listening(stage) {
    const by = { id: "u1" };
    const record = (amount: number) => ({ calls: [{ name: "record", args: { amount } }] });
    stage.failing.add("model");
    const run = await stage.client.start("listener", { id: stage.id, input: {}, message: "Hello." });
    await when(run, ({ blocked }) => blocked?.kind === "model");
    stage.failing.clear();
    await run.retry({ by });
    await when(run, ({ phase }) => phase === "thinking");
    await run.stop({ by });
    await run.settled();

    stage.replies.push({ text: "How much?" }, record(10), { text: "Soon." }, record(20));
    for (const text of ["A claim.", "It is 10.", "When?", "No, 20."]) await run.ask(text);
    equal((await run.status()).data.amount, 20);
    await run.send("go", null);
    await run.send("alarm", null, { by });
    await run.reply("All is well.", { by });
    await run.release({ by });
    await run.pause({ by });
    await run.amend({ data: { amount: 30 }, by, reason: "More." });
    await run.resume({ by });
    equal((await run.settled()).state, "signOff.review");
    await run.cancel({ by });
    await when(run, ({ state }) => state === "linger");
    await run.cancel();
    await rejects(run.result(), { outcome: "cancelled" });
  },

  /** Calls go to a worker's own queue, and then that worker is replaced. */
  async "own-queue"(stage) {
    // A reply of this size brings no decision with it, which makes the worker take to its own queue.
    stage.replies.push({ text: "Long. ".repeat(20_000) }, calls("hold"), { text: "Held." }, calls("finish"));
    const run = await start(stage, "glancer");
    for (const text of ["Talk.", "Hold."]) await run.ask(text);
    await stage.startWorker();
    equal((await run.ask("Finish.")).phase, "completed");
    const history = JSON.stringify(await stage.temporal.workflow.getHandle(run.id).fetchHistory());
    ok(history.includes("stateline@"));
  },

  /** A call is cut off on its model's queue, which the next worker does not have. */
  async "dropped-queue"(stage) {
    await stage.startWorker({ modelQueues: { default: {} }, failover: "1s", temporal: { shutdownGraceTime: 1 } });
    const run = await start(stage, "glancer");
    await run.say("Finish.");
    const handle = stage.temporal.workflow.getHandle(run.id);
    await until(async () => Boolean((await handle.describe()).raw.pendingActivities?.[0]?.lastHeartbeatTime));
    await stage.startWorker();
    stage.replies.push(calls("finish"));
    await run.result();
    ok(JSON.stringify(await handle.fetchHistory()).includes("stateline@model:default"));
  },

  /** A write is taken back from their activity, and goes to their workflow, which is terminated after a rollover. */
  async "their-code"(stage) {
    const { temporal } = stage;
    const theirs = { taskQueue: THEIRS, args: () => [] };
    await stage.startWorker({}, { pay: { ...theirs, activity: THEIRS } });
    const run = await start(stage, "payer");
    await run.decide(await approvalOf(run), approve);
    await until(async () => {
      const { pendingActivities } = (await temporal.workflow.getHandle(run.id).describe()).raw;
      return pendingActivities?.some(({ activityType }) => activityType?.name === THEIRS);
    });
    await run.pause({ by: approve.by });
    await when(run, ({ held }) => held);
    await stage.startWorker({ rolloverAfter: 80 }, { pay: { ...theirs, workflow: THEIRS } });
    await run.resume({ by: approve.by });
    const workflow = await when(run, ({ openCalls }) => openCalls?.[0]?.id);
    await rollOver(stage, run);
    await temporal.workflow.getHandle(workflow).terminate();
    await rejects(run.result(), /before any worker took it/);
    await stage.startWorker();
  },

  async "rollover-then-child-terminated"(stage) {
    await stage.startWorker({ rolloverAfter: 30 });
    const run = await start(stage, "parent");
    await approvalOf(run);
    await rollOver(stage, run);
    const [child] = (await run.status()).children;
    ok(child);
    await stage.temporal.workflow.getHandle(child).terminate();
    await rejects(run.result(), /terminated/);
    await stage.startWorker();
  },
};
