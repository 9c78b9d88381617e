// Erasure, on a real server and a real store. The model is scripted.
import { join } from "node:path";
import { connect, folderStore } from "stateline/client";
import { expect, it, onTestFinished } from "vitest";
import { cli } from "../cli/cli.js";
import { photo } from "../support/files.js";
import { all, until } from "../support/rig.js";
import { marker, serverText, staff, startClaims } from "./claims.js";

async function claimed(start, secret: string, how = {}) {
  const run = await start({}, how);
  for (let turn = 0; turn < 3; turn++) await run.say(`Hello ${secret}.`).then(() => run.settled());
  await run.say(`${secret} is broken.`, { files: [photo(secret)] });
  const { approvals, step } = await run.settled();
  return { run, step, approve: () => run.decide(approvals[0].id, staff()).then(() => run.result()) };
}

it("refuses while the audit has not all arrived", async () => {
  let isDown = true;
  const { rig, start } = await startClaims({ audit: () => (isDown ? Promise.reject(new Error("Down.")) : undefined) });
  const run = await start({});
  await run.send("close", null);
  await run.result();
  await expect(rig.client.erase(run.id, { dryRun: true })).rejects.toThrow("The audit of");
  expect((await cli(["status", run.id, "--address", rig.address])).stdout).toMatch(/outbox.*\d+ for audit/);
  isDown = false;
  await until(async () => !(await run.status()).outbox);
  expect((await rig.client.erase(run.id, { dryRun: true })).runs[0]!.id).toBe(run.id);
});

it("gives the command that gives an audit up, which needs no worker", async () => {
  const { rig, start } = await startClaims({ audit: () => Promise.reject(new Error("Down.")) });
  const run = await start({});
  await run.send("close", null);
  await run.result();
  const stateline = (...args: string[]) => cli([...args, "--address", rig.address]);
  const [, courier = ""] = /stateline cancel (\S+)/.exec((await stateline("erase", run.id)).stderr) ?? [];
  expect((await stateline("status", run.id)).stdout).toContain(courier);
  for (const misuse of [rig.client.get(courier).status, () => rig.client.get(courier).say("Hello.")])
    await expect(misuse()).rejects.toThrow(`is not a run, but a courier of the run "${run.id}"`);

  await rig.stopWorker();
  expect(await stateline("cancel", courier)).toMatchObject({ code: 0, stdout: expect.stringContaining("has ended") });
  expect((await rig.client.erase(run.id, { dryRun: true })).runs[0]!.id).toBe(run.id);
});

it("deletes a run with its rollovers, children, forks, couriers and stored values, and nothing else", async () => {
  const notify = () => Promise.reject(new Error("The pager is down."));
  const { rig, folder, start, stored } = await startClaims({ rolloverAfter: 30, notify });
  const [secret, another] = [marker(), marker()];
  const { run, step, approve } = await claimed(start, secret, { id: `claim "${marker()}"` });
  await claimed(start, another, { id: `${run.id}/other` });
  await expect(rig.client.erase(run.id)).rejects.toMatchObject({ name: "RefusedError", code: "open" });

  const fork = rig.client.get((await rig.client.fork(run.id, { at: step, id: marker() })).id);
  await approve();
  await until(async () =>
    (await all(rig.client.list({ agent: "claim", open: true }))).some(({ id }) => id === fork.id),
  );
  await expect(rig.client.erase(run.id)).rejects.toThrow(`The fork "${fork.id}" of`);
  await fork.send("close", null);
  await fork.result();

  const planned = await rig.client.erase(run.id, { dryRun: true });
  const child = planned.runs.find(({ relation }) => relation === "child")!;
  await expect(rig.client.erase(child.id)).rejects.toThrow("is a child");
  for (const store of [undefined, folderStore(join(folder, "another"))]) {
    const mistaken = await connect({ ...rig.target, store });
    onTestFinished(() => mistaken.close());
    await expect(mistaken.erase(run.id)).rejects.toThrow("has values in a store");
  }
  const everything = async () => (await serverText(rig)) + Buffer.concat(stored());
  expect(await serverText(rig)).toContain(secret);

  await rig.stopWorker();
  const { runs } = await rig.client.erase(run.id);
  expect(runs).toEqual(planned.runs);
  expect(runs[0]).toMatchObject({
    id: run.id,
    relation: "run",
    executions: expect.toSatisfy((count) => count > 1),
    values: 1,
  });
  expect(new Set(runs.map(({ relation }) => relation))).toEqual(new Set(["run", "child", "fork", "courier"]));
  expect((await everything()).includes(secret)).toBe(false);
  expect((await serverText(rig)).includes(another) && Buffer.concat(stored()).includes(another)).toBe(true);
  await expect(rig.client.erase(run.id)).rejects.toMatchObject({ name: "RunNotFoundError" });
  await expect(run.say("Late.", { files: [photo(secret)] })).rejects.toMatchObject({ name: "RunNotFoundError" });
  expect(Buffer.concat(stored()).includes(secret)).toBe(false);
});

it("deletes from the command line what is left of a run that Temporal has forgotten", async () => {
  const { rig, folder, start, stored } = await startClaims();
  const secret = marker();
  const { run, approve } = await claimed(start, secret);
  await approve();
  await rig.temporal.workflowService.deleteWorkflowExecution({
    namespace: rig.namespace,
    workflowExecution: { workflowId: run.id },
  });
  await until(() =>
    run.status().then(
      () => false,
      ({ name }) => name === "RunNotFoundError",
    ),
  );

  const { stdout, stderr } = await cli(["erase", run.id, "--address", rig.address, "--store", folder]);
  expect(stdout + stderr).toMatch(/run +0 +1 [^]*child +1 +1 [^]*These have been deleted/);
  expect(stored()).toEqual([]);
  expect((await serverText(rig)).includes(secret)).toBe(false);
});
