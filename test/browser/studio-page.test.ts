// The studio's page with a slow network, a hasty user, a keyboard, and things that fail. The model is scripted.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Locator } from "playwright-core";
import { replay } from "stateline/testing";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { inRepo } from "../cli/cli.js";
import { NO_BROWSER, photograph } from "../support/browser.js";
import { gate, statusWhere, traceOf } from "../support/rig.js";
import { buggy, clerk, payer, pinger, team, teller } from "./clerk.fixture.js";
import { openStudio, type Studio } from "./studio.js";

describe.skipIf(NO_BROWSER)("the studio's page", () => {
  const cwd = mkdtempSync(join(tmpdir(), "stateline-"));
  let studio: Studio;
  let { page, client, card, press } = {} as Studio;
  beforeAll(async () => {
    studio = await openStudio(inRepo("test/browser/clerk.fixture.ts"), cwd);
    ({ page, client, card, press } = studio);
  });
  afterAll(async () => {
    await studio.close();
    rmSync(cwd, { recursive: true });
  });

  const reads = (text: string | RegExp) => page.getByRole("log").getByText(text).last().waitFor();
  const gone = (locator: Locator) => locator.waitFor({ state: "detached" });
  const hasFocus = (locator: Locator) => locator.and(page.locator(":focus")).waitFor();
  const box = () => page.getByLabel("Message", { exact: true });
  const texts = async (run: Awaited<ReturnType<typeof open>>, type: "message" | "reply") =>
    (await traceOf(run, type)).map((event) => "text" in event && event.text);

  /** A clerk that has heard these messages. */
  async function open(messages: string[] = [], memo?: Record<string, string>) {
    const run = await client.start(clerk, { input: {}, memo, stream: true });
    for (const text of messages) await run.ask(text);
    await studio.show(run.id);
    await reads("How much?");
    return run;
  }
  /** Makes something fail or wait, and returns what ends that. */
  function cause(trouble: string) {
    const mend = () => rmSync(join(cwd, trouble), { force: true });
    writeFileSync(join(cwd, trouble), "");
    onTestFinished(mend);
    return mend;
  }
  /** The next request of this name reaches the studio, and its answer is lost. */
  const loseAnswer = (name: string) =>
    page.route(`**/api/${name}`, (route) => route.fetch().then(() => route.abort()), { times: 1 });
  async function holdRequest(name: string) {
    const held = gate();
    await page.route(`**/api/${name}`, (route) => held.opened.then(() => route.continue()), { times: 1 });
    return held;
  }
  async function clickAgain(x: number, y: number) {
    await page.mouse.move(x, y);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  }
  async function middleOf(locator: Locator): Promise<[number, number]> {
    const { x, y, width, height } = (await locator.boundingBox())!;
    return [x + width / 2, y + height / 2];
  }
  async function openStep(name: RegExp) {
    await card("Steps").getByRole("button", { name }).last().click();
    const detail = card("Steps").locator("li:has([aria-expanded=true]) .detail");
    await detail.waitFor();
    return detail;
  }

  it("keeps what is typed during a send, and sends in order", async () => {
    const run = await open();
    const held = await holdRequest("act");
    await box().pressSequentially("One\nTwo\nThr");
    await reads("Sending…");
    held.open();
    await gone(page.getByRole("group", { name: "On its way" }).first());
    expect(await box().inputValue()).toBe("Thr");
    await run.settled();
    expect(await texts(run, "message")).toEqual(["One", "Two"]);
  });

  it("keeps a message that failed past the next, and sends it again", async () => {
    const run = await open();
    await page.route("**/api/act", (route) => route.abort(), { times: 1 });
    await box().pressSequentially("Lost\nNext\n");
    await reads("I hear you.");
    await photograph(page, "studio-unsent");
    const unsent = page.getByRole("group", { name: "On its way" }).filter({ hasText: "Lost" });
    expect(await unsent.getByRole("alert").innerText()).toContain("This may not have arrived.");
    expect(await unsent.getByRole("button").allInnerTexts()).toEqual(["Send again"]);
    await press("Send again");
    await gone(page.getByRole("group", { name: "On its way" }));
    expect(await texts(run, "message")).toEqual(["Next", "Lost"]);
    await hasFocus(box());
  });

  it("counts once a message, an event, a reply of staff and a start whose answers were lost", async () => {
    const run = await open();
    await loseAnswer("act");
    await box().pressSequentially("Hello?\n");
    await reads("I hear you.");
    expect(await page.getByRole("group", { name: "On its way" }).count()).toBe(0);

    await press("Send event");
    await page.getByRole("dialog").getByRole("combobox").selectOption("help");
    await loseAnswer("act");
    await press("Send", page.getByRole("dialog"));
    await page.getByRole("dialog").getByRole("alert").waitFor();
    await press("Send", page.getByRole("dialog"));
    await gone(page.getByRole("dialog"));
    expect(await traceOf(run, "event")).toHaveLength(1);

    await loseAnswer("act");
    await page.getByLabel("Reply as staff").pressSequentially("Hello.\nAnd");
    await press("Send again");
    await gone(page.getByRole("group", { name: "On its way" }));
    expect(await texts(run, "reply")).toEqual(["How much?", "I hear you.", "Hello."]);
    expect(await page.getByLabel("Reply as staff").inputValue()).toBe("And");
    await photograph(page, "studio-staff");

    await page.getByRole("link", { name: "New run" }).click();
    await loseAnswer("start");
    const lost = page.waitForRequest("**/api/start");
    await press("Start");
    await page.getByRole("alert").waitFor();
    await press("Start");
    await reads("How much?");
    expect(page.url()).toContain((await lost).postDataJSON().id);
  });

  it("does not stop the model on a second tap at Send, and drops a draft that ended while the network was down", async () => {
    const run = await open();
    const finish = cause("model-slow");
    await box().fill("Hello");
    const send = await middleOf(page.getByRole("button", { name: "Send", exact: true }));
    await page.mouse.click(...send);
    await reads("Let me see");
    await page.getByRole("button", { name: "Stop" }).waitFor();
    await page.mouse.click(...send);

    await page.route("**/api/watch", (route) => route.abort());
    await page.getByText("not connected").waitFor();
    finish();
    expect((await run.settled()).replies).toEqual(["I hear you."]);
    expect(await traceOf(run, "intervention")).toEqual([]);
    await page.unroute("**/api/watch");
    await reads("I hear you.");
    await page.getByText("watching your files").waitFor();
    expect(await page.getByText("Let me see").or(page.getByRole("alert")).count()).toBe(0);
  });

  it("takes a double click for one vote, refuses an edit that is no object, and reaches a quorum after an edit", async () => {
    const run = await open(["40"]);
    await run.send("go", { note: "Urgent" });
    await press("Approve");
    await reads("1 of 2 votes");
    await page.getByRole("button", { name: "Approve", disabled: false }).waitFor();
    await clickAgain(...(await middleOf(page.getByRole("button", { name: "Approve" }))));

    for (const [opener, label, submit] of [
      ["Amend", "Data", "Amend"],
      ["Edit", "Arguments", "Approve as edited"],
    ] as const) {
      await page.keyboard.press("Escape");
      await press(opener);
      for (const text of ["null", "[]", "0"]) {
        await page.getByRole("dialog").getByLabel(label).fill(text);
        await press(submit, page.getByRole("dialog"));
        await page.getByRole("dialog").getByText("must be a JSON object").waitFor();
      }
    }
    const { id, votes } = (await run.status()).approvals[0]!;
    const action = { do: "decide", approval: id, verdict: "approve", args: null };
    expect((await page.request.post(`${studio.url}/api/act`, { data: { run: run.id, action } })).status()).toBe(400);
    expect(votes).toHaveLength(1);

    await page.getByLabel("Arguments").fill('{ "amount": 12 }');
    await press("Approve as edited");
    await card("Approval").getByText('"amount": 12').waitFor();
    await gone(page.getByRole("dialog"));
    await press("Approve");
    await reads("The run has completed");
    expect(readFileSync(join(cwd, "ledger"), "utf8")).toBe("12\n");
    await hasFocus(page.getByRole("main"));
  });

  it("shows each change and call on the step that made it, and not on a side chat's", async () => {
    const run = await open(["40", "Make it 50", "Any news?"]);
    await run.send("go", { note: "Urgent" });
    const { approvals } = await run.ask("Thanks");
    for (const id of ["u1", "u2"])
      await run.decide(approvals[0]!.id, { verdict: "approve", by: { id, roles: ["finance"] } });
    await reads("The run has completed");

    const shown = [];
    await card("Steps")
      .getByRole("button", { name: /→ pay.*wire/ })
      .waitFor();
    for (const row of await card("Steps").locator(".row").allInnerTexts()) {
      const detail = await openStep(new RegExp(`^${parseInt(row)} `));
      const what = await detail.locator(".change code, h3:has-text('Call to')").allInnerTexts();
      if (what.length > 0) shown.push([/→ \w+|model/.exec(row)![0], ...what.map((it) => it.replace(/ \d.*/, ""))]);
    }
    expect(shown).toEqual([
      ["model", "amount"],
      ["model", "amount"],
      ["→ hold", "note"],
      ["→ pay", "receipt", "Call to wire"],
    ]);
    await (await openStep(/→ hold/)).getByText("on the event go").waitFor();
    await photograph(page, "studio-change");
  });

  it("says why a model and a tool are failing, for as long as they are", async () => {
    const run = await open();
    const mendModel = cause("model-down");
    await run.say("40");
    await card("Failing call").getByText("The provider is <b>overloaded</b>.").waitFor();
    await photograph(page, "studio-failing-model");
    mendModel();
    await gone(card("Failing call"));

    const mendBank = cause("bank-down");
    await statusWhere(run, ({ state }) => state === "hold");
    await run.send("go", { note: "" });
    const { approvals } = await run.settled();
    for (const id of ["u1", "u2"])
      await run.decide(approvals[0]!.id, { verdict: "approve", by: { id, roles: ["finance"] } });
    await card("Failing call").getByText("wire has failed").waitFor();
    mendBank();
    await gone(card("Failing call"));
  });

  it("shows the outbox's backlog until it has gone, even after the run, and marks a reply that was not delivered", async () => {
    const mend = cause("phone-down");
    const run = await open([], { phone: "555" });
    await card("Outbox").getByText("The gateway is down.").waitFor();
    await card("Outbox").getByText("1 for deliver").waitFor();
    await photograph(page, "studio-outbox");
    await run.cancel();
    await reads("The run has been cancelled");
    expect(await card("Outbox").count()).toBe(1);
    mend();
    await gone(card("Outbox"));

    await open([], { phone: "none" });
    await page.locator(".bubble", { hasText: "How much?" }).getByText("Not delivered: The run has no phone").waitFor();
    await card("Block").waitFor();
    await photograph(page, "studio-undelivered");
  });

  it("gives the file and line of an undefined name that blocks a run", async () => {
    await studio.show((await client.start(buggy, { input: {} })).id);
    const lines = readFileSync(inRepo("test/browser/clerk.fixture.ts"), "utf8").split("\n");
    const line = lines.findIndex((text) => text.includes("() => missing")) + 1;
    await card("Block").getByText("missing is not defined").waitFor();
    await card("Block").getByText(`clerk.fixture.ts:${line}:`).waitFor();
    await photograph(page, "studio-bug");
  });

  it("shows an open call, and answers it as the caller", async () => {
    const run = await client.start(pinger, { input: {} });
    await studio.show(run.id);
    await card("Open calls").getByText("ping waits for the caller").waitFor();
    await card("Open calls").getByText("<b>api</b>").waitFor();
    await photograph(page, "studio-open-calls");
    await press("Give its result");
    await page.getByLabel("Its result").fill("23");
    await press("Answer");
    await gone(card("Open calls"));
    expect(await traceOf(run, "result")).toMatchObject([{ result: 23 }]);
  });

  it("forks only once the warning has loaded, and shows the original's chat in a fork and in its fork", async () => {
    const run = await open(["40 please", "After the fork"]);
    await openStep(/→ hold/);
    const held = await holdRequest("fork");
    await press("Fork from here");
    await page.getByRole("button", { name: "Fork", exact: true, disabled: true }).click({ force: true });
    held.open();
    await page.getByText("A new run begins in hold").waitFor();
    expect(page.url()).toContain(`=${run.id}`);
    expect(page.url()).not.toContain("fork");
    await loseAnswer("fork");
    const lost = page.waitForRequest("**/api/fork");
    await press("Fork");
    await page.getByRole("dialog").getByRole("alert").waitFor();
    await press("Fork");
    await page.getByRole("log").locator(`a[title="${run.id}"]`).waitFor();
    await hasFocus(box());
    await box().pressSequentially("In the fork\n");
    await reads("I hear you.");
    await photograph(page, "studio-fork");

    const first: string = (await lost).postDataJSON().id;
    expect(page.url()).toContain(first);
    await client.get(first).send("go", { note: "" });
    await studio.show((await client.fork(first, { at: (await client.get(first).settled()).step })).id);
    await page.getByRole("log").locator(`a[title="${first}"]`).waitFor();
    expect(await page.locator(".bubble.message").allInnerTexts()).toEqual(["40 please", "In the fork"]);
  });

  it("asks a step again under an edited prompt, beside the recorded decision, and leaves the run as it was", async () => {
    const run = await open(["40"]);
    const before = await traceOf(run);
    await openStep(/model/);
    await press("Ask again");
    expect(await page.getByLabel("Prompt").inputValue()).toContain("Learn the amount.");
    await press("Ask");
    await page.getByText("It decides the same.").waitFor();
    await page.getByLabel("Prompt").fill("Learn the amount, in cents.");
    await press("Ask");
    await page.getByText("It decides otherwise.").waitFor();
    expect(await card("Recorded").innerText()).toContain('It sets {"amount":40}, goes to hold.');
    expect(await card("Asked again").innerText()).toContain('It sets {"amount":4000}, goes to hold.');
    await photograph(page, "studio-ask-again");
    expect(await traceOf(run)).toEqual(before);
  });

  it("runs no tool that a step calls when it is asked again", async () => {
    const run = await client.start(payer, { input: {} });
    await run.result();
    const ledger = readFileSync(join(cwd, "ledger"), "utf8");
    const data = { run: run.id, step: 4, prompt: "Tip in cents." };
    const { call } = await (await page.request.post(`${studio.url}/api/step`, { data })).json();
    expect(call).toMatchObject({ prompt: "Tip.", request: { system: expect.not.stringContaining("Tip.") } });
    expect(await (await page.request.post(`${studio.url}/api/askAgain`, { data })).json()).toMatchObject({
      recorded: { decision: 'calls wire {"amount":7}' },
      again: { decision: 'calls wire {"amount":700}' },
      isEqual: false,
    });
    expect(readFileSync(join(cwd, "ledger"), "utf8")).toBe(ledger);
  });

  it("asks a reader again, and says so when the model cannot be asked", async () => {
    const run = await client.start(teller, { input: {} });
    await run.send("go", null);
    await run.say("Thanks");
    await run.send("go", null);
    await run.result();
    await studio.show(run.id);
    await openStep(/model/);
    await press("Ask again");
    await page.getByLabel("Prompt").fill("Be wary.");
    await press("Ask");
    await card("Recorded").getByText('It reads the user as "none".').waitFor();
    await card("Asked again").getByText('It reads the user as "objects".').waitFor();

    cause("no-key");
    await press("Ask");
    await page.getByRole("dialog").getByRole("alert").getByText("The key is wrong.").waitFor();
    expect(await card("Asked again").count()).toBe(0);
  });

  it("saves a run as a case that replays, and replaces no file", async () => {
    const run = await open(["40", "Any news?"]);
    await press("Save as case");
    for (const [name, answer] of [
      ["../forty", "Give a name of"],
      ["forty", "Saved as cases/forty.jsonl"],
    ] as const) {
      await page.getByLabel("Name").fill(name);
      await press("Save");
      await page.getByRole("dialog").getByText(answer).waitFor();
    }
    await photograph(page, "studio-save-case");
    await press("Save");
    await page.getByRole("dialog").getByText("There is a file cases/forty.jsonl already.").waitFor();
    const { status } = await replay(clerk, join(cwd, "cases/forty.jsonl"));
    expect(status).toMatchObject({ state: "hold", data: { amount: 40 }, replies: ["I hear you."] });

    const data = { run: (await client.fork(run.id, { at: 3 })).id, name: "fork" };
    await client.get(data.run).settled();
    const refused = await page.request.post(`${studio.url}/api/saveCase`, { data });
    expect((await refused.json()).message).toContain("Take the original");
  });

  it("tells sibling children apart, and keeps the focus after Approve", async () => {
    const run = await client.start(team, { input: {} });
    await studio.show(run.id);
    await card("Approval").nth(1).waitFor();
    const names = await card("Approval").getByRole("link").allInnerTexts();
    expect(new Set(names).size).toBe(2);
    expect((await page.locator(".move a").allInnerTexts()).sort()).toEqual(names.toSorted());
    await photograph(page, "studio-children");
    await press("Approve", card("Approval").first());
    await hasFocus(box());

    await card("Approval").getByRole("link").click();
    await reads("a child of");
    for (const name of names) await page.getByRole("navigation").getByText(`${name} of`).waitFor();
  });

  it("keeps the focus after Pause, drops a refusal once the run has moved on, and has one tab stop for all runs", async () => {
    const run = await open();
    await page.getByRole("button", { name: "Pause" }).press("Enter");
    await page.getByRole("button", { name: "Resume", disabled: false }).waitFor();
    await hasFocus(page.getByRole("button", { name: "Resume" }));
    await page.route("**/api/act", (route) => route.abort(), { times: 1 });
    await page.keyboard.press("Enter");
    await page.getByRole("alert").waitFor();
    await run.resume({ by: { id: "u1" } });
    await gone(page.getByRole("alert"));

    const runs = page.getByRole("navigation").locator("li > a:first-child");
    const started = await Promise.all(Array.from({ length: 8 }, () => client.start(clerk, { input: {} })));
    await page.getByRole("link", { name: "New run" }).click();
    // Each new run moves the others down.
    for (const { id } of started) await runs.and(page.locator(`[href*="${id}"]`)).waitFor();
    for (const key of ["Tab", "Tab", "ArrowDown"]) await page.keyboard.press(key);
    await hasFocus(runs.nth(1));
    await page.keyboard.press("Tab");
    await hasFocus(page.getByRole("button", { name: "Start" }));
  });

  it.each(["dark", "light"] as const)(
    "draws untaken edges with a contrast of 3 to 1 in the %s",
    async (colorScheme) => {
      await open();
      await page.emulateMedia({ colorScheme });
      await page.locator("svg .current").waitFor();
      const contrasts = await page.evaluate<number[]>(CONTRASTS);
      expect(contrasts.length).toBeGreaterThan(3);
      expect(Math.min(...contrasts)).toBeGreaterThanOrEqual(3);
    },
  );

  it("says that it is not connected once `dev` has stopped", async () => {
    await open();
    await page.getByText("watching your files").waitFor();
    await studio.stopDev();
    await page.getByText("not connected").waitFor();
    expect(await page.getByText("watching your files").count()).toBe(0);
    await photograph(page, "studio-stopped");
  });
});

/** Paints each untaken edge over its panel as the page does, and gives WCAG's ratio. */
const CONTRASTS = `[...document.querySelectorAll("svg .edge:not(.taken)")].map((edge) => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d");
  const luminance = (fillStyle, more) => {
    Object.assign(paint, { fillStyle }, more).fillRect(0, 0, 1, 1);
    const linear = [...paint.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  };
  const [{ stroke, opacity }, { filter }] = [getComputedStyle(edge), getComputedStyle(edge.closest("svg"))];
  const both = [luminance(getComputedStyle(edge.closest(".panel")).backgroundColor), luminance(stroke, { filter, globalAlpha: opacity })];
  return Math.max(...both) / Math.min(...both);
})`;
