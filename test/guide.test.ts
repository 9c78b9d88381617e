// Runs the guide's own code, in the project that a reader has at the end of a page. Its models are scripted.
import { randomUUID } from "node:crypto";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "stateline/client";
import ts from "typescript";
import { expect, inject, it, onTestFinished } from "vitest";
import { cli, inRepo, launch, startCli } from "./cli/cli.js";
import { traceOf } from "./support/rig.js";

const GUIDE = inRepo("docs/guide");
const NAMED_BLOCK = /^```(ts|tsx|diff)\n\/\/ (\S+)\n([\s\S]*?)^```$/gm;

/** Makes each edit of a `diff` block. The edits are parted by `@@`, and each must fit exactly one place. */
function edited(code: string, diff: string) {
  for (const edit of diff.split("@@\n")) {
    const before = edit.replace(/^\+.*\n/gm, "").replace(/^./gm, "");
    const after = edit.replace(/^-.*\n/gm, "").replace(/^./gm, "");
    expect(code.split(before), before).toHaveLength(2);
    code = code.replace(before, () => after);
  }
  return code;
}

/** Writes the project inside the repository, where "stateline" resolves to the source. Returns its folder. The reader may stop at the words `upTo`. */
function projectAfter(page: number, upTo?: string) {
  const files = new Map<string, string>();
  for (const name of readdirSync(GUIDE).sort().slice(0, page)) {
    const text = readFileSync(join(GUIDE, name), "utf8");
    const read = upTo === undefined ? text : text.split(upTo)[0]!;
    for (const [, language, file = "", code = ""] of read.matchAll(NAMED_BLOCK)) {
      files.set(file, language === "diff" ? edited(files.get(file) ?? "", code) : code);
    }
  }
  mkdirSync(inRepo(".stateline"), { recursive: true });
  const folder = mkdtempSync(inRepo(".stateline/guide-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [file, code] of files) writeFileSync(join(folder, file), code);
  return folder;
}

it("page 3's agent pays once on a real server, and only what was approved", async () => {
  const cwd = projectAfter(3);
  const target = { address: inject("address"), namespace: inject("namespace"), taskQueue: `guide-${randomUUID()}` };
  const flags = ["--address", target.address, "--namespace", target.namespace, "--task-queue", target.taskQueue];
  const worker = startCli(["worker", "agent.ts", ...flags], { cwd });
  onTestFinished(async () => void (await worker.interrupt()));
  await worker.waitFor("Ready.");
  const client = await connect({ ...target, timeout: "60s" });
  onTestFinished(() => client.close());

  async function untilReview(orderId: string) {
    const run = await client.start("refund", { input: { orderId } });
    const { approvals } = await run.ask("The lamp arrived broken.");
    const approve = () => run.decide(approvals[0]!.id, { verdict: "approve", by: { id: "ana", roles: ["finance"] } });
    return { run, approve };
  }

  for (const { run, approve } of [await untilReview("1003"), await untilReview("1003")]) {
    await approve();
    expect(await run.result()).toEqual({ paid: true });
  }

  const repriced = await untilReview("1004");
  await repriced.run.send("repriced", { cents: 900_00 });
  await repriced.approve();
  expect((await repriced.run.settled()).approvals).toMatchObject([{ subject: { cents: 900_00 } }]);

  const objected = await untilReview("1005");
  await objected.run.say("Wait, no!");
  await expect(objected.approve()).rejects.toMatchObject({ code: "decided" });
  expect((await objected.run.settled()).approvals).toMatchObject([{ unread: ["Wait, no!"] }]);

  const payments = readdirSync(join(cwd, "payments")).map((key) => readFileSync(join(cwd, "payments", key), "utf8"));
  expect(payments).toEqual(["order 1003: 24000 cents\n"]);
  await Promise.all([repriced.run.cancel(), objected.run.cancel()]);
});

it("page 5's request counts once, however often it is run, and page 8's worker needs its key", async () => {
  const cwd = projectAfter(8);
  const target = { address: inject("address"), namespace: inject("namespace"), taskQueue: `guide-${randomUUID()}` };
  const env = { TEMPORAL_ADDRESS: target.address, TEMPORAL_NAMESPACE: target.namespace };
  const args = ["worker", "agent.ts", "--task-queue", target.taskQueue];
  const keyless = startCli(args, { cwd, env });
  onTestFinished(() => void keyless.child.kill());
  await expect(keyless.waitFor("Ready.")).rejects.toThrow("gpt-5-mini (models.default) has no API key");

  const worker = startCli(args, { cwd, env: { ...env, SCRIPTED: "1" } });
  onTestFinished(async () => void (await worker.interrupt()));
  await worker.waitFor("Ready.");
  const client = await connect({ ...target, timeout: "60s" });
  onTestFinished(() => client.close());
  const path = join(cwd, "client.ts");
  const own = `connect({ store, timeout: "60s", taskQueue: "${target.taskQueue}" })`;
  writeFileSync(path, readFileSync(path, "utf8").replace("connect({ store })", own));
  const orderId = String(Date.now());
  async function script(name: string, ...more: string[]) {
    const file = join(cwd, name).slice(inRepo("").length);
    const { code, stdout, stderr } = await launch(file, [orderId, ...more], { cwd, env }).done;
    expect(code, stderr).toBe(0);
    return stdout;
  }

  for (const _time of [1, 2]) expect(await script("request.ts")).toMatch(/^waiting_approval \[ 'Thank you/);
  expect(await traceOf(client.get(`refund-${orderId}`), "message")).toHaveLength(1);
  await script("approve.ts");
  expect(await script("request.ts")).toMatch(/^completed/);
  expect(await script("request.ts", "One more thing.")).toMatch(/^Not taken/);
});

it("page 7's tests pass", async () => {
  const cwd = projectAfter(7);
  const script = join(cwd, "agent.test.ts").slice(inRepo("").length);
  const { code, stdout, stderr } = await launch(script, [], { cwd }).done;
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/ pass 4\n/);
});

it("page 9's bad run fails as a test until the prompt is mended, and `compare` shows only that step, with no payment", async () => {
  const cwd = projectAfter(9, "Mend the prompt");
  const target = { address: inject("address"), namespace: inject("namespace"), taskQueue: `guide-${randomUUID()}` };
  const env = { TEMPORAL_ADDRESS: target.address, TEMPORAL_NAMESPACE: target.namespace, SCRIPTED: "1" };
  const worker = startCli(["worker", "agent.ts", "--task-queue", target.taskQueue], { cwd, env });
  onTestFinished(async () => void (await worker.interrupt()));
  await worker.waitFor("Ready.");
  const client = await connect({ ...target, timeout: "60s" });
  onTestFinished(() => client.close());
  const said = { 4001: "The lamp arrived broken.", 5001: "I want my money back.", 5002: "The shade is cracked." };
  for (const [orderId, message] of Object.entries(said)) {
    const run = await client.start("refund", { id: `refund-${orderId}`, input: { orderId }, message });
    const { approvals } = await run.settled();
    if (orderId === "5002") continue;
    await run.decide(approvals[0]!.id, { verdict: "approve", by: { id: "ana", roles: ["finance"] } });
    await run.result();
  }
  const ids = Object.keys(said).map((orderId) => `refund-${orderId}`);
  expect(await cli(["cases", ...ids, "--out", "cases.jsonl"], { cwd, env })).toMatchObject({ code: 0 });
  await client.get("refund-5002").cancel();
  // The ledger ignores a key that it has, so only an empty one would show a repeated payment.
  expect(readdirSync(join(cwd, "payments"))).toHaveLength(2);
  rmSync(join(cwd, "payments"), { recursive: true });

  const test = () => launch(join(cwd, "cases.test.ts").slice(inRepo("").length), [], { cwd, env }).done;
  expect(await test()).toMatchObject({ code: 1, stdout: expect.stringContaining('in the state "paid", not "listen"') });
  cpSync(projectAfter(9), cwd, { recursive: true });
  const [mended, compared] = await Promise.all([test(), cli(["compare", "agent.ts", "cases.jsonl"], { cwd, env })]);
  expect(mended.code, mended.stdout).toBe(0);
  const page = readFileSync(join(GUIDE, "09-changing-a-live-agent.md"), "utf8");
  expect(compared.stdout.split("\n\n")[0]).toBe(/```text\n(listen\n[^`]*)\n```/.exec(page)![1]);
  expect(compared).toMatchObject({ code: 1, stdout: expect.stringMatching(/listen +too few +3 +2\/3/) });
  const allowed = await cli(["compare", "agent.ts", "cases.jsonl", "--allow", "listen"], { cwd, env });
  expect([allowed.code, readdirSync(cwd).includes("payments")]).toEqual([0, false]);
});

// The test of the docs compiles the `ts` blocks, which leaves these two.
it("page 6's browser code compiles, and so does the agent after page 9's edits", () => {
  const folder = projectAfter(9);
  const { config } = ts.readConfigFile(inRepo("tsconfig.json"), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, inRepo(""));
  const files = ["page.tsx", "agent.ts"].map((name) => join(folder, name));
  const program = ts.createProgram(files, { ...options, jsx: ts.JsxEmit.ReactJSX, lib: ["lib.es2023.full.d.ts"] });
  const errors = files.flatMap((file) => ts.getPreEmitDiagnostics(program, program.getSourceFile(file)));
  expect(errors.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"))).toEqual([]);
});
