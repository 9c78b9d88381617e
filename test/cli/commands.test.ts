// One `stateline dev`, with a scripted model behind it, serves every other command.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, type Client } from "stateline/client";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { freePort, isFree } from "../../src/testing/temporal-process.js";
import { startModelServer, type Turn } from "../support/model-server.js";
import { cli, inRepo, startCli } from "./cli.js";
import { desk } from "./fixtures/desk.js";

const cwd = mkdtempSync(join(tmpdir(), "stateline-"));
const [port, uiPort] = [await freePort(), await freePort()];
const address = `127.0.0.1:${port}`;
const devArgs = ["dev", inRepo("test/cli/fixtures/desk.ts"), "--port", `${port}`, "--ui-port", `${uiPort}`];
const SLOW = { timeout: 30_000 };

let model: (() => Turn) | undefined;
const models = await startModelServer(() => model?.());
let dev: ReturnType<typeof startCli>;
let client: Client;

async function startDev() {
  dev = startCli(devArgs, { cwd, env: { OPENAI_BASE_URL: models.url, OPENAI_MODEL: "scripted" } });
  await dev.waitFor("Ready.");
}

// With addons off, a client command that loaded the worker's native module would fail.
const env = { NODE_OPTIONS: "--no-addons" };
const run = (args: string[], input?: string) => cli([...args, "--address", address], { cwd, env, input });
const runJson = async (...args: string[]) => JSON.parse((await run([...args, "--json"])).stdout);

async function awaitingApproval(id: string, amount: number, note = "Rent") {
  const started = await client.start(desk, { id, input: { amount } });
  await started.say(note);
  return { started, approval: (await started.settled()).approvals[0]!.id };
}

beforeAll(async () => {
  await startDev();
  client = await connect({ address });
});

afterAll(async () => {
  await client?.close();
  dev.child.kill("SIGTERM");
  await dev.done;
  await models.close();
  rmSync(cwd, { recursive: true, force: true });
});

describe("run", () => {
  it("plays piped lines in turn, showing states, the approval and the call", async () => {
    const input = '/send raise {"amount": 7}\nRent\ny: fine\n';
    const { code, stdout } = await run(["run", "desk", "--input", '{"amount": 5}', "--as", "u1"], input);
    expect(stdout).toMatch(/→ listen\nagent: What is it for\?\n.*user: Rent\n→ pay\n/s);
    expect(stdout).toMatch(/wire {"amount":7}.*Approve as u1 \(finance\)\? \[y\/n\]\n {2}approved by u1: fine\n/s);
    expect(stdout).toMatch(/result {"sent":7}\n→ done\nCompleted {"sent":7}\n$/);
    expect(code).toBe(0);
  });

  it("takes no sentence for a decision, and says why a run failed", async () => {
    const { started } = await awaitingApproval("unclear", 5);
    expect(await run(["run", "--id", "unclear"], "yes but only half\n")).toMatchObject({ code: 1 });
    expect((await started.status()).approvals[0]?.votes).toEqual([]);
    const { code, stdout } = await run(["run", "--id", "unclear"], "n\n");
    expect(stdout).toMatch(/Failed in \w+: Finance said no/);
    expect(code).toBe(1);
  });

  it("streams drafts, and leaves the run open on Ctrl-C", async () => {
    const chat = startCli(["run", "talk", "--id", "draft", "--json", "--address", address], { cwd });
    async function* text() {
      yield "Hello";
      await chat.waitFor('"text":"Hello"');
      yield " there";
    }
    model = () => ({ text: text() });
    chat.child.stdin.write("Hi\n");
    await chat.waitFor('"type":"reply"');
    const { code, stdout, stderr } = await chat.interrupt();
    const items = stdout.split("\n").flatMap((item) => (item ? [JSON.parse(item)] : []));
    expect(items).toContainEqual({ type: "draft", state: "chat", text: "Hello" });
    expect(stderr).toContain("stateline run --id draft");
    expect(code).toBe(130);
    expect(await client.get("draft").status()).toMatchObject({ phase: "waiting_input", replies: ["Hello there"] });
  });

  it("goes on when someone else decides", async () => {
    const { started, approval } = await awaitingApproval("elsewhere", 5);
    const chat = startCli(["run", "--id", "elsewhere", "--address", address], { cwd });
    await chat.waitFor("[y/n]");
    await started.decide(approval, { verdict: "approve", by: { id: "u2", roles: ["finance"] } });
    expect(await chat.done).toMatchObject({ code: 0, stdout: expect.stringContaining("Completed") });
  });

  it("names the field of a bad input", async () => {
    const { code, stdout, stderr } = await run(["run", "desk", "--input", '{"amount": "five"}']);
    expect(stdout + stderr).toContain("amount");
    expect(code).toBe(1);
  });
});

describe("answering a run", () => {
  it("sends an event and a message, and refuses a bad payload", async () => {
    const started = await client.start(desk, { id: "inputs", input: { amount: 1 } });
    expect(await run(["send", "inputs", "raise", '{"amount": "x"}'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/refused \(invalid\).*amount/s),
    });
    expect(await runJson("send", "inputs", "raise", '{"amount": 2}')).toEqual({ run: "inputs", accepted: true });
    expect(await run(["say", "inputs", "Tea", "--wait"])).toMatchObject({
      code: 0,
      stdout: "agent: Noted: Tea\n",
      stderr: expect.stringMatching(/The run waits in pay for approval.*decided by +finance/s),
    });
    expect((await started.status()).data).toEqual({ amount: 2, note: "Tea" });
  });

  it("refuses an approver without the role, and runs edited arguments", async () => {
    const { started, approval } = await awaitingApproval("edit", 50);
    const refused = await run(["approve", "edit", approval, "--json"]);
    expect([refused.code, JSON.parse(refused.stdout).error.code]).toEqual([1, "unentitled"]);
    await run(["approve", "edit", approval, "--role", "finance", "--args", '{"amount": 40}']);
    expect(await started.result()).toEqual({ sent: 40 });
  });

  it("rejects, and cancels", async () => {
    const [first, second] = [await awaitingApproval("no", 5), await awaitingApproval("stop", 5)];
    await Promise.all([run(["reject", "no", first.approval, "--role", "finance"]), run(["cancel", "stop"])]);
    await expect(first.started.result()).rejects.toMatchObject({ outcome: "failed" });
    await expect(second.started.result()).rejects.toMatchObject({ outcome: "cancelled" });
    expect(await run(["cancel", "no"])).toMatchObject({ code: 1, stderr: expect.stringContaining("already ended") });
  });

  it("resolves a call of unknown outcome with the command that status prints", async () => {
    const { started, approval } = await awaitingApproval("dead", 13);
    await started.decide(approval, { verdict: "approve", by: { id: "u1", roles: ["finance"] } });
    const { stdout } = await run(["status", "dead", "--wait"]);
    const [, call = ""] = /stateline resolve dead '?([^ ']+)/.exec(stdout) ?? [];
    expect(await run(["resolve", "dead", call, "--result", '{"sent": 12}'])).toMatchObject({ code: 0 });
    expect(await started.result()).toEqual({ sent: 12 });
  });

  it("retries a run that a wrong key has blocked", async () => {
    model = () => ({ status: 401, body: { error: { message: "Wrong key." } } });
    const { code, stdout } = await run(["run", "talk", "--id", "key"], "Hi\n");
    expect(code).toBe(1);
    expect(stdout).toContain("stateline retry key");
    model = () => ({ text: "Back." });
    expect(await run(["retry", "key"])).toMatchObject({ code: 0 });
    expect((await client.get("key").settled()).replies).toEqual(["Back."]);
    expect(await run(["retry", "key"])).toMatchObject({ code: 1, stderr: expect.stringContaining("not blocked") });
  });

  it("names a run that does not exist", async () => {
    expect(await run(["status", "absent"])).toMatchObject({ code: 1, stderr: expect.stringContaining("absent") });
  });
});

describe("finding work", () => {
  it("lists runs and approvals, and lets no user's text control the terminal", async () => {
    const note = "\x1b[2J\x9b31m\u202eRent";
    const { approval } = await awaitingApproval("listed", 5, note);
    await expect
      .poll(() => runJson("inbox", "--role", "finance"), SLOW)
      .toContainEqual(expect.objectContaining({ id: approval, run: "listed", reason: `For: ${note}` }));
    expect(await runJson("inbox", "--role", "legal")).toEqual([]);
    expect((await run(["runs", "--waiting", "approval"])).stdout).toMatch(/^listed +desk +pay +waiting for approval/m);

    for (const args of [["inbox"], ["status", "listed"], ["status", "listed", "--json"], ["run", "--id", "listed"]]) {
      const { stdout } = await run(args);
      expect(stdout).toContain("\\u001b[2J\\u009b31m\\u202eRent");
      expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    }
  });

  it("lists the open runs that new code would strand", async () => {
    await (await client.start(desk, { id: "stranded", input: { amount: 1 } })).settled();
    const check = (module: string) =>
      cli(["check", inRepo(`test/cli/fixtures/${module}`), "--live", "--address", address], { cwd });
    await expect
      .poll(() => check("desk-next.ts"), SLOW)
      .toMatchObject({ code: 1, stdout: expect.stringContaining("✗ run stranded (desk, in listen)") });
    expect(await check("desk.ts")).toMatchObject({ code: 0, stdout: expect.stringContaining("0 would be stranded") });
  });
});

describe("dev", () => {
  it("leaves no server after Ctrl-C, says what a missing model needs, and keeps its runs", async () => {
    await awaitingApproval("kept", 9);
    expect((await fetch(`http://127.0.0.1:${uiPort}`)).status).toBe(200);
    expect(await dev.interrupt()).toMatchObject({ code: 0 });
    expect([await isFree(port), await isFree(uiPort)]).toEqual([true, true]);

    expect(await cli(devArgs, { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining("OPENAI_API_KEY") });
    expect(await isFree(port)).toBe(true);

    await startDev();
    expect((await run(["run", "--id", "kept"], "y\n")).stdout).toContain('Completed {"sent":9}');
  });
});
