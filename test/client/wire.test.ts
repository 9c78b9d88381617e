// A backend with no Stateline code: every input and every look at the run goes through the `temporal` command.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { scriptedModel } from "../../examples/refund/scripted-model.js";
import { readLedger } from "../../examples/refund/shop.js";
import { refundTools } from "../../examples/refund/tools.js";
import { temporalBinary } from "../../src/testing/temporal-binary.js";
import { startRig, until } from "../support/rig.js";

const folder = mkdtempSync(join(tmpdir(), "wire-"));
const database = join(folder, "shop.db");
const binary = await temporalBinary();
const rig = await startRig({
  agents: new URL("../../examples/refund/agent.ts", import.meta.url),
  models: { default: scriptedModel },
  tools: [refundTools(database)],
});
afterAll(async () => {
  await rig.close();
  rmSync(folder, { recursive: true, force: true });
});

function workflow(id: string, words: string, input?: unknown) {
  const args = ["workflow", ...words.split(" "), "--workflow-id", id, "--output", "json"];
  args.push("--address", rig.address, "--namespace", rig.namespace);
  if (input !== undefined) args.push("--input", JSON.stringify(input));
  return new Promise<string>((resolve, reject) =>
    execFile(binary, args, (error, out, err) => (error ? reject(new Error(out + err)) : resolve(out))),
  );
}

const start = (id: string, input: unknown) => workflow(id, `start --type refund --task-queue ${rig.taskQueue}`, input);

test("the temporal command alone drives a refund from its start to its result", async () => {
  const id = `refund-${randomUUID()}`;
  const query = async (name: string, input?: unknown) =>
    JSON.parse(await workflow(id, `query --name ${name}`, input)).queryResult[0];

  await start(id, { orderId: "1042" });
  await workflow(id, "signal --name message", { text: "The water tank arrived cracked.", id: "m1" });
  await workflow(id, "update execute --name event", { name: "documents", payload: { text: "Photo: a crack." } });
  // The command prints an empty list as null.
  const approval = await until(async () => (await query("status")).approvals?.[0]?.id);

  const decide = (role: string) =>
    workflow(id, "update execute --name decide", { approval, verdict: "approve", by: { id: "u7", roles: [role] } });
  await expect(decide("sales")).rejects.toThrow(/none of the roles that may decide.*unentitled/s);
  expect(readLedger(database)).toEqual([]);
  await decide("finance");

  expect(JSON.parse(await workflow(id, "result")).result).toEqual({ refunded: true, cents: 24900, receipt: "R-1" });
  expect(readLedger(database)).toHaveLength(1);
  const trace = await query("trace");
  expect(trace.at(-1)).toMatchObject({ type: "ended", outcome: "completed" });
  expect(await query("trace", { after: trace.length })).toBeNull();
  expect(await query("trace", { after: trace.length - 2 })).toEqual(trace.slice(-2));
});

test("a bad input fails the run, and says what is wrong", async () => {
  const id = `refund-${randomUUID()}`;
  await start(id, { orderId: 1042 });
  await expect(workflow(id, "result")).rejects.toThrow(/input\.orderId.*"type": "input"/s);
});
