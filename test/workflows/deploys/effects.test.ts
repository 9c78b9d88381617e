import { randomUUID } from "node:crypto";
import type { Run } from "stateline/client";
import { implement, ToolError, type ToolContext } from "stateline/worker";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { cli } from "../../cli/cli.js";
import { gate, startRig, statusWhere, traceOf, until, type Rig } from "../../support/rig.js";
import { spawnWorker } from "../../support/worker-process.js";
import { agency, trip } from "./fixtures/trip.js";

type Faults = Record<string, () => unknown>;
const faults = new Map<string, Faults>();
const calls: { root: string; call: string; key: string }[] = [];
const callsOf = ({ id }: { id: string }) => calls.filter(({ root }) => root === id).map(({ call }) => call);
const BOOKED = ["flight", "hotel", "car"];

async function perform<T>(call: string, result: T, { run, idempotencyKey: key }: ToolContext) {
  calls.push({ root: run.rootId, call, key });
  await faults.get(run.rootId)?.[call]?.();
  return result;
}
const lineDown = () => Promise.reject(new Error("The line went dead."));
const refuse = () => Promise.reject(new ToolError("Not possible."));

let rig: Rig;
beforeAll(async () => {
  rig = await startRig({
    agents: new URL("./fixtures/trip.ts", import.meta.url),
    models: {},
    tools: [
      implement(trip, {
        flight: (_args, context) => perform("flight", { booking: "flight" }, context),
        hotel: (_args, context) => perform("hotel", { booking: "hotel" }, context),
        car: (_args, context) => perform("car", { booking: "car" }, context),
        unbook: ({ booking }, context) => perform(`unbook ${booking}`, null, context),
      }),
    ],
  });
});
afterAll(() => rig.close());

function start(agent: typeof trip | typeof agency, its: Faults = {}, memo = {}) {
  const id = `trip-${randomUUID()}`;
  faults.set(id, its);
  return rig.client.start(agent.contract.name, { id, input: {}, memo });
}

async function blockedCall(run: Run) {
  const { blocked } = await statusWhere(run, ({ blocked, settled }) => blocked && settled);
  if (blocked?.kind !== "call") throw new Error(`Not blocked on a call: ${blocked?.message}`);
  return blocked;
}

const booked = (run: Run) => statusWhere(run, ({ state }) => state === "booked");

function stateline(...args: string[]) {
  return cli([...args, "--address", rig.address, "--namespace", rig.namespace, "--task-queue", rig.taskQueue]);
}

describe("a write of unknown outcome", () => {
  test("in a child blocks the root, and takes its result from `stateline resolve` there", async () => {
    const run = await start(agency, { hotel: lineDown });
    const blocked = await blockedCall(run);
    const { phase, children } = await run.status();
    expect(phase).toBe("blocked");
    expect(blocked).toMatchObject({ run: children[0], tool: "hotel", message: expect.stringContaining("went dead") });

    const retried = await stateline("retry", run.id);
    expect(retried).toMatchObject({ code: 1, stderr: expect.stringContaining(blocked.call) });
    await expect(run.resolve(blocked.call, { result: { booking: 7 } })).rejects.toMatchObject({ code: "invalid" });
    expect(await stateline("resolve", run.id, blocked.call, "--result", '{"booking":"H7"}')).toMatchObject({ code: 0 });
    await expect(run.resolve(blocked.call, { retry: true })).rejects.toMatchObject({ code: "decided" });

    await rig.client.get(children[0]!).send("confirm", null);
    expect(await run.result()).toBe("H7");
    expect(callsOf(run)).toEqual(BOOKED);
  });

  test("in a child runs again under the same key when the root is told so", async () => {
    const its: Faults = { flight: lineDown };
    const run = await start(agency, its);
    const { call, run: child } = await blockedCall(run);
    delete its.flight;
    await run.resolve(call, { retry: true });
    await rig.client.get(child).send("confirm", null);
    expect(await run.result()).toBe("hotel");
    const keys = calls.filter((it) => it.root === run.id && it.call === "flight").map(({ key }) => key);
    expect(keys).toEqual([keys[0], keys[0], keys[0]]);
  });

  test("outlasts a cancel, and is undone if it turns out to have taken effect", async () => {
    const run = await start(trip, { hotel: lineDown });
    const { call } = await blockedCall(run);
    await run.cancel();
    await run.resolve(call, { result: { booking: "H7" } });
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(callsOf(run)).toEqual(["flight", "hotel", "unbook H7", "unbook flight"]);
  });

  test("is not undone if it turns out to have had no effect", async () => {
    const run = await start(trip, { hotel: lineDown });
    await run.resolve((await blockedCall(run)).call, { error: "The hotel has no record of it." });
    await expect(run.result()).rejects.toThrow("The hotel has no record of it.");
    expect(callsOf(run)).toEqual(["flight", "hotel", "unbook flight"]);
  });
});

describe("undo", () => {
  test("reverses the successful calls of a run that fails, latest first and free of policies", async () => {
    const run = await start(trip, { car: refuse });
    await expect(run.result()).rejects.toMatchObject({ outcome: "failed", failure: { kind: "tool", state: "car" } });
    expect(callsOf(run)).toEqual([...BOOKED, "unbook hotel", "unbook flight"]);
    const [flight, hotel, , ...undos] = await traceOf(run, "call");
    expect(undos.map(({ undoes }) => undoes)).toEqual([hotel!.call, flight!.call]);
  });

  test("leaves a run that completes alone", async () => {
    const run = await start(trip);
    await run.send("confirm", null);
    await run.result();
    expect(callsOf(run)).toEqual(BOOKED);
  });

  test("on a cancel covers the write that was under way, and starts each only after the one before", async () => {
    const [writing, undoing] = [gate(), gate()];
    const run = await start(trip, { hotel: () => writing.opened, "unbook hotel": () => undoing.opened });
    await until(() => callsOf(run).includes("hotel"));
    await run.cancel();
    writing.open();
    await until(() => callsOf(run).includes("unbook hotel"));
    expect((await traceOf(run, "call")).map(({ tool }) => tool)).toEqual(["flight", "hotel", "unbook"]);
    undoing.open();
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(callsOf(run)).toEqual(["flight", "hotel", "unbook hotel", "unbook flight"]);
  });

  test("that fails in a cancelled child blocks the root, and goes on when it is run again", async () => {
    const its: Faults = { "unbook hotel": refuse };
    const run = await start(agency, its);
    await until(() => callsOf(run).includes("car"));
    await run.cancel();
    const blocked = await blockedCall(run);
    expect(blocked).toMatchObject({ tool: "unbook", args: { booking: "hotel" } });
    expect(blocked.message).toMatch(/could not undo .* Not possible/);
    expect(callsOf(run)).toEqual([...BOOKED, "unbook hotel"]);

    delete its["unbook hotel"];
    await run.resolve(blocked.call, { retry: true });
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(callsOf(run)).toEqual([...BOOKED, "unbook hotel", "unbook hotel", "unbook flight"]);
  });

  test("that a person gives up shows in the run's failure, and the earlier calls are still undone", async () => {
    const run = await start(trip, { "unbook hotel": lineDown });
    await run.send("abandon", null);
    await run.resolve((await blockedCall(run)).call, { error: "The room is lost." });
    await expect(run.result()).rejects.toThrow(/The traveller gave up\. Call \w+ was not undone .* The room is lost/);
    expect(callsOf(run).at(-1)).toBe("unbook flight");
  });

  test("that a person gives up shows in the status of a cancelled run", async () => {
    const run = await start(trip, { "unbook flight": refuse });
    await booked(run);
    await run.cancel();
    await run.resolve((await blockedCall(run)).call, { error: "The seat is lost." });
    await expect(run.result()).rejects.toMatchObject({ outcome: "cancelled" });
    const error = { code: "not-undone", message: expect.stringContaining("The seat is lost.") };
    expect(await run.status()).toMatchObject({ error });
    expect(await traceOf(run, "error")).toMatchObject([{ error }]);
  });
});

test("after SIGKILL a `once` write blocks and is not repeated, and an undo goes on where it was", async () => {
  await rig.stopWorker();
  const doomed = await spawnWorker(new URL("./fixtures/trip.setup.ts", import.meta.url), rig.target);
  const writing = await start(trip, {}, { hang: "hotel" });
  const undoing = await start(trip, {}, { hang: "unbook flight" });
  let key: string;
  try {
    await undoing.send("abandon", null);
    await until(() => doomed.log().includes(`${writing.id} hotel`));
    key = await until(() => new RegExp(`${undoing.id} unbook flight (.+)\n`).exec(doomed.log())?.[1]);
    expect(doomed.log()).toContain(`${undoing.id} unbook hotel`);
  } finally {
    await doomed.kill();
    await rig.startWorker();
  }

  await expect(undoing.result()).rejects.toThrow("The traveller gave up.");
  expect(calls.filter(({ root }) => root === undoing.id)).toMatchObject([{ call: "unbook flight", key }]);
  expect(await blockedCall(writing)).toMatchObject({ tool: "hotel", message: expect.stringContaining("worker") });
  expect(callsOf(writing)).toEqual([]);
});
