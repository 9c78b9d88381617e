// One outage for all: the worker stops, inputs arrive before and after the deadlines, and a new worker starts.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { traceOf, until } from "../support/rig.js";
import { call } from "../support/scripts.js";
import { asker, clerk, rising, single, timed } from "./fixtures/office.js";
import { approve, firstApproval, GATES, openOffice, refusedSignals, verdictOn, type Gate } from "./office.js";

const office = await openOffice();
const { client, script, ask, paid, signal } = office;
afterAll(() => office.close());

const finance = approve("f1", "finance");
const yes = call("verdict", { answer: "yes" });
const vote = ({ run, id }: { run: { id: string }; id: string }, who = finance) =>
  signal(run, "decide", { approval: id, ...who });

async function named<T extends Record<string, Promise<unknown>>>(promises: T) {
  const values = await Promise.all(Object.values(promises));
  return Object.fromEntries(Object.keys(promises).map((key, index) => [key, values[index]])) as {
    [K in keyof T]: Awaited<T[K]>;
  };
}

const desksFor = (gate: Gate) =>
  named({
    timely: ask(timed, gate),
    late: ask(timed, gate),
    lateUpdate: ask(timed, gate),
    premature: ask(rising, gate),
    cancelled: ask(single, gate),
  });

async function question() {
  const run = await client.start(asker, { id: script.add(yes), input: {} });
  await run.send("go", null);
  return { run, id: (await firstApproval(run)).id };
}

async function task() {
  const run = await client.start(clerk, { id: script.add(call("pay", { amount: 7 })), input: { initial: "task" } });
  return { run, id: (await firstApproval(run)).id };
}

async function stage() {
  const unasked = await client.start(asker, { id: script.add(yes), input: {} });
  await unasked.settled();
  const [from, runs] = [
    Date.now(),
    await named({
      state: desksFor("state"),
      tool: desksFor("tool"),
      answered: question(),
      silent: question(),
      task: task(),
    }),
  ];
  const lastDeadline = Date.now() + 15_000;
  const both = [runs.state, runs.tool];
  await office.stopWorker();

  await Promise.all([
    ...both.flatMap(({ timely, premature, cancelled }) => [
      vote(timely),
      vote(premature, approve("c1", "cfo")),
      cancelled.run.cancel().then(() => vote(cancelled)),
    ]),
    signal(runs.answered.run, "message", { text: "Yes." }),
    signal(unasked, "event", { name: "go" }).then(() => signal(unasked, "message", { text: "Yes." })),
  ]);
  expect(Date.now(), "the timely inputs were sent in time").toBeLessThan(from + 15_000);

  await until(() => Date.now() > lastDeadline);
  const stillListed = [];
  for await (const { id } of client.approvals({ agent: timed })) stillListed.push(id);
  await Promise.all([
    ...both.map(({ late }) => vote(late)),
    vote(runs.task),
    signal(runs.silent.run, "message", { text: "Yes." }),
  ]);
  const updates = named({
    state: verdictOn(runs.state.lateUpdate.run.decide(runs.state.lateUpdate.id, finance)),
    tool: verdictOn(runs.tool.lateUpdate.run.decide(runs.tool.lateUpdate.id, finance)),
    // These move the clocks of the runs with a timely vote past their deadlines.
    others: Promise.all(both.map(({ timely }) => timely.run.retry())),
  });
  await office.startWorker();
  return { ...runs, unasked, stillListed, updates: await updates };
}

let staged: Awaited<ReturnType<typeof stage>>;
beforeAll(async () => void (staged = await stage()));

describe.each(GATES)("with no worker up as the deadline of a %s's approval passes", (gate) => {
  test("a signal sent in time counts", async () => {
    const { run } = staged[gate].timely;
    expect((await run.settled()).data.outcome).toBe("paid");
    expect(paid(run)).toEqual([200]);
  });

  test("a signal sent late is noted as expired, and nothing runs", async () => {
    const { run } = staged[gate].late;
    expect((await run.settled()).data.outcome).toBe("expired");
    expect([await refusedSignals(run), paid(run)]).toEqual([["expired"], []]);
  });

  test("an update sent late is refused as expired, and nothing runs", async () => {
    const { run } = staged[gate].lateUpdate;
    expect((await run.settled()).data.outcome).toBe("expired");
    expect([staged.updates[gate], paid(run)]).toEqual(["expired", []]);
  });

  test("it is no longer listed as open", () => {
    expect(staged.stillListed).not.toContain(staged[gate].late.id);
  });

  test("a vote sent before the escalation is judged by the roles of that time", async () => {
    const { run } = staged[gate].premature;
    expect((await run.settled()).approvals).toMatchObject([{ roles: ["finance", "cfo"], votes: [] }]);
    expect(await refusedSignals(run)).toEqual(["unentitled"]);
  });

  test("a vote sent after a cancel runs nothing", async () => {
    const { run } = staged[gate].cancelled;
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(paid(run)).toEqual([]);
  });
});

test("a vote sent after the timeout of the state that made the call is not counted", async () => {
  const { run } = staged.task;
  expect((await run.settled()).state).toBe("after");
  expect([await refusedSignals(run), await traceOf(run, "vote"), paid(run)]).toEqual([["expired"], [], []]);
});

test("the user's answer counts if it was sent in time, and not otherwise", async () => {
  expect([await staged.answered.run.result(), await staged.silent.run.result()]).toEqual(["paid", "silent"]);
});

test("a yes that was sent before the question neither answers nor hides it", async () => {
  expect((await staged.unasked.settled()).replies).toEqual(["Shall I pay 50?"]);
  expect([script.requestsOf(staged.unasked.id), paid(staged.unasked)]).toEqual([[], []]);
});
