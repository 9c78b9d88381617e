import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { cli, startCli } from "./cli.js";
import { traceOf, until } from "../support/rig.js";
import { NO_BROWSER, openBrowser } from "../support/browser.js";
import { AGENTS, decide, finish, PRIVATE, startClaims, stepOf, type Claims } from "../observe/claims.js";

const ODD_ID = `<img src=x onerror="document.title='hit'">`;
const folder = mkdtempSync(join(tmpdir(), "stateline-observe-"));
let claims: Claims;
let done: Awaited<ReturnType<Claims["open"]>>;
const run = (...args: string[]) => cli([...args, ...claims.flags]);

beforeAll(async () => {
  claims = await startClaims({ rolloverAfter: 30 });
  done = await finish(await claims.open({ amount: 250, note: "a \u001b[31mred kettle" }));
});
afterAll(async () => {
  await claims.close();
  rmSync(folder, { recursive: true });
});

test.skipIf(NO_BROWSER)("report counts the edges, paths, costs and waits of many runs on one page", async () => {
  await Promise.all([
    claims.open({ amount: 300 }).then(finish),
    claims.open({ amount: 400 }, ODD_ID),
    claims.open({ amount: -1 }).then((failed) => failed.result().catch(() => undefined)),
  ]);
  const query = `TaskQueue = "${claims.taskQueue}" AND WorkflowType = "claim" AND ExecutionStatus != "ContinuedAsNew"`;
  await until(async () => (await claims.temporal.workflow.count(query)).count === 4);
  const file = join(folder, "report.html");
  expect(await run("report", "claim", "--module", fileURLToPath(AGENTS), "--out", file)).toMatchObject({
    code: 0,
    stderr: "",
  });

  const { page, refused, close } = await openBrowser();
  try {
    await page.goto(pathToFileURL(file).href);
    if (process.env.SCREENSHOTS)
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/report.png`, fullPage: true });
    const rows = async (id: string) =>
      (await page.locator(`#${id} tbody tr`).allInnerTexts()).map((row) => row.split("\t"));
    expect(await rows("waiting")).toEqual([["sign_off", "approval", "1", expect.any(String), ODD_ID]]);
    const path = "assess → decide → sign_off → pay → ship → audit → paid";
    expect((await rows("paths"))[0]!.slice(0, 4)).toEqual(["2", "50%", path, "completed"]);
    expect(await rows("never")).toEqual([
      ["decide", "pay", "else"],
      ["sign_off", "refused", "rejected"],
      ["sign_off", "refused", "after 3d"],
    ]);
    const states = await rows("states");
    expect(states[0]!.toSpliced(3, 3)).toEqual(["assess", "model", "4", "7", "720", "0%", "$0.0120", "model ×1"]);
    expect(states.find(([name]) => name === "audit")![9]).toBe("$0.0040");
    const labels = (await page.locator("svg .label").allTextContents()).map((text) => text.trim());
    expect(labels).toEqual(expect.arrayContaining(["if amount > LIMIT ×3", "approved ×2", "on error ×1", "else"]));
    expect([await page.locator("img, script, link[href^=http]").count(), refused]).toEqual([0, []]);
  } finally {
    await close();
  }
});

test("trace shows states, calls and decisions with their time and cost, across rollovers and children", async () => {
  const { stdout } = await run("trace", done.id);
  if (process.env.SCREENSHOTS) console.log(stdout);
  const time = String.raw`[\d.]+m?s`;
  expect(stdout).toMatch(new RegExp(String.raw` 1 +${time} +\$0.0040  → assess \(start\)`));
  expect(stdout).toMatch(new RegExp(String.raw` 2 +${time} +\$0.0020    model scripted: 100 tokens in, 20 out`));
  expect(stdout).toMatch(new RegExp(String.raw`approved by u7\n.*${time} +approval closed: approved`));
  expect(stdout).toMatch(/│ → file \(next\)[^]*│ ■ completed[^]*→ paid/);
  expect(stdout).toContain("completed in paid: 3 model calls, 360 tokens, $0.0060");
  expect(stdout).toContain("a \\u001b[31mred kettle");
});

test("trace --follow --json gives each event of the run and of its child once, and ends with the run", async () => {
  const open = await claims.open({ amount: 5 });
  const following = startCli(["trace", open.id, "--follow", "--json", ...claims.flags]);
  await following.waitFor('"state":"ship"');
  await finish(open);
  const { code, stdout } = await following.done;
  const entries = stdout.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
  const [child] = await traceOf(open, "child");
  for (const id of [open.id, child!.run])
    expect(entries.filter(({ runId }) => runId === id)).toMatchObject(await traceOf(claims.client.get(id)));
  expect([code, entries.at(-1)]).toMatchObject([0, { runId: open.id, type: "ended" }]);
});

test("transcript gives the very request that the model had", async () => {
  const [first, last] = claims.requestsOf(done.id);
  expect(JSON.parse((await run("transcript", done.id, "--at", "2", "--json")).stdout)).toEqual([
    { step: 2, state: "assess", model: "scripted", request: first },
  ]);
  const { stdout } = await run("transcript", done.id);
  if (process.env.SCREENSHOTS) console.log(stdout);
  expect(stdout).toContain("Step 3: assess (scripted)\nsystem: You handle claims.");
  expect(stdout).toContain(
    `assistant calls lookUp {"name":"${PRIVATE}"}\nresult of lookUp: ${last!.messages[1]!.content}`,
  );
});

test("graph --run marks the path taken", async () => {
  const { stdout } = await run("graph", fileURLToPath(AGENTS), "--run", done.id);
  expect(stdout).toContain('s2 -->|"approved ×1"| s3\n  s2 -->|"rejected"| s7');
  expect(stdout).toContain("class s0,s1,s2,s3,s4,s5,s6 visited");
});

test("fork warns of the effects that could repeat, and starts the run", async () => {
  const id = `${done.id}-again`;
  const { stdout, stderr } = await run("fork", done.id, "--at", String(await stepOf(done, "pay")), "--id", id);
  expect(stderr).toMatch(
    /could repeat 2 effects.*\n {2}pay \(idempotent\) in pay: \{"amount":250\}\n {2}file \(once\)/,
  );
  expect(stderr).toMatch(/It asks a person first[^]*No approval carries over/);
  expect(stdout).toContain(`Started ${id} at step 6, in pay.`);
  expect(await decide(claims.client.get(id), "reject")).toMatchObject({ state: "refused" });
});
