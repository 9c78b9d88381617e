// Writes that wait, as the studio and `stateline status` show them.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { cli, inRepo } from "../cli/cli.js";
import { restarter } from "../client/fixtures/operations.js";
import { openStudio, type Studio } from "./studio.js";
import { payout } from "./waits.fixture.js";
import { NO_BROWSER, photograph } from "../support/browser.js";
import { gate, statusWhere, traceOf } from "../support/rig.js";

const MARKUP = '<img src=x onerror="document.title=1"> Wait, **no**!\nI gave the wrong account.';
const BY = { id: "u1", roles: ["finance"] };

describe.skipIf(NO_BROWSER)("a write that waits, in the studio", () => {
  const cwd = mkdtempSync(join(tmpdir(), "stateline-"));
  let studio: Studio;
  let { address, client, page, card, press } = {} as Studio;
  async function open(amount: number, message?: string) {
    const run = await client.start(payout, { input: { amount } });
    if (message) await run.say(message);
    await run.send("go", null);
    await studio.show(run.id);
    return run;
  }

  beforeAll(async () => {
    studio = await openStudio(inRepo("test/browser/waits.fixture.ts"), cwd);
    ({ address, client, page, card, press } = studio);
  });
  afterAll(async () => {
    await studio.close();
    rmSync(cwd, { recursive: true });
  });

  /** Presses a button, and has a message reach the run before the page's request does. */
  async function pressTooLate(name: string, run: Awaited<ReturnType<typeof open>>, text: string) {
    const said = gate();
    await page.route("**/api/act", (route) => said.opened.then(() => route.continue()), { times: 1 });
    await press(name);
    await run.say(text);
    await card("Unread").getByText(text).waitFor();
    said.open();
  }

  it("refuses a vote that a message overtook, shows the new approval with its votes, and takes a late rejection", async () => {
    const run = await open(500);
    await press("Approve");
    await card("Approval").getByText("1 of 2 votes").waitFor();
    await pressTooLate("Approve", run, MARKUP);
    await page.getByRole("alert").getByText("was replaced").waitFor();
    expect(await card("Approval").innerText()).toContain("1 of 2 votes");
    expect(await card("Approval").locator("img").count()).toBe(0);
    await photograph(page, "studio-replaced");
    await pressTooLate("Reject", run, "Are you there?");
    await page.getByText("Nothing was paid.").waitFor();
  });

  it("says that a pause holds a write, and why its approvers are asked again", async () => {
    const run = await open(500);
    const { approvals } = await run.settled();
    await run.pause({ by: BY });
    for (const id of ["u1", "u2"]) await run.decide(approvals[0]!.id, { verdict: "approve", by: { ...BY, id } });
    await card("Held").getByText("wire has not begun. The run is paused.").waitFor();
    await photograph(page, "studio-held");
    expect((await cli(["status", run.id, "--address", address])).stdout).toMatch(/held +wire has not begun/);
    await run.amend({ data: { amount: 900 }, reason: "A typo.", by: BY });
    await press("Resume");
    await card("Approval").getByText("has changed since").waitFor();
    await page.locator('svg .current:has(> title:text-is("review"))').waitFor();
    expect(await card("Held").count()).toBe(0);
    await photograph(page, "studio-again");
  });

  it("allows a tool for the rest of the run, and revokes that", async () => {
    const run = await client.start(restarter, { input: { hosts: ["a", "b", "c"] } });
    await run.send("go", null);
    await studio.show(run.id);
    await press("Allow for the run");
    await card("Standing approval").getByText("Allowed by studio").waitFor();
    await run.settled();
    await run.send("go", null);
    expect((await run.settled()).data.hosts).toEqual(["c"]);
    await press("Revoke");
    await page.getByText("as it was revoked").waitFor();
    await run.send("go", null);
    await card("Approval").getByText("Restart it?").waitFor();
  });

  it("shows a long tool's progress as text, until the call ends", async () => {
    const run = await client.start("stoppable", { input: {} });
    await studio.show(run.id);
    await page.getByText("<b>500</b> rows copied").waitFor();
    expect(await page.getByRole("progressbar", { name: "copy" }).getAttribute("value")).toBe("0.25");
    await photograph(page, "studio-progress");
    await run.cancel();
    await page.getByRole("progressbar").waitFor({ state: "detached" });
  });

  it("offers to make a call that has not run, or to give it up", async () => {
    const made = await open(5, MARKUP);
    await card("Block").getByText(MARKUP).waitFor();
    expect(await card("Block").getByRole("button").allInnerTexts()).toEqual(["Make the call", "Give it up"]);
    await photograph(page, "studio-not-run");
    await press("Make the call");
    expect(await statusWhere(made, ({ phase }) => phase === "completed")).toMatchObject({ state: "done" });

    const dropped = await open(5, "Wait, no!");
    await press("Give it up");
    await page.getByLabel("The reason").fill("The user said no.");
    await press("Give up");
    await page.getByText("Nothing was paid.").waitFor();
    expect(await traceOf(dropped, "result")).toMatchObject([{ attempts: 0 }]);
  });
});
