// What the support example's staff see of a refund that waits. The model is scripted, and the customer is the client.
import type { Run } from "stateline/client";
import { expect, it, onTestFinished } from "vitest";
import { NO_BROWSER, photograph } from "../support/browser.js";
import { statusWhere, traceOf } from "../support/rig.js";
import { press, startSupport } from "./support-app.js";

const by = { id: "manager" };

it.skipIf(NO_BROWSER)("shows an unread message, a hold, a block and a second asking, and pays once", async () => {
  const { rig, shops, register, claimAt, signIn, errors } = await startSupport(onTestFinished);
  const page = await signIn("staff");
  const tells = (name: string, text: string) => page.getByRole("region", { name }).getByText(text).waitFor();
  const needsYou = page.getByRole("region", { name: "Needs you" });
  async function confirmAndOpen(run: Run) {
    await statusWhere(run, ({ approvals }) => approvals[0]?.askUser);
    await run.say("Yes.");
    await needsYou.getByRole("link", { name: "Waiting for approval" }).click();
  }

  const run = await claimAt("confirm");
  await confirmAndOpen(run);

  // In a pause no side chat reads the message. The amount that was typed outlasts it.
  await page.getByLabel("Amount").fill("40");
  await run.pause({ by });
  await run.say("<b>Thanks</b>");
  await tells("Unread", "<b>Thanks</b>");
  await page.getByLabel("I have read").check();
  await run.say("How long does a refund take?");
  await tells("Unread", "How long");
  expect(await page.locator("form:invalid").count()).toBe(1);
  await photograph(page, "support-unread");
  await page.getByLabel("I have read").check();
  await press(page, "Approve");
  await tells("The refund is waiting", "The claim has been paused.");

  shops.exec("CREATE TRIGGER down BEFORE INSERT ON refunds BEGIN SELECT RAISE(ABORT, 'The bank is down.'); END");
  await run.resume({ by });
  await tells("Blocked", "cannot tell whether the refund was paid");
  await needsYou.getByText("Blocked").waitFor();
  expect(await page.getByRole("button", { name: "Give it up" }).count()).toBe(0);
  await photograph(page, "support-blocked");
  shops.exec("DROP TRIGGER down");
  await press(page, "Try again");
  expect(await run.result()).toEqual({ paidCents: 4000 });
  await needsYou.getByText("Nothing needs you now.").waitFor();

  const { step } = (await traceOf(run, "entered")).find(({ state }) => state === "confirm")!;
  const fork = rig.client.get((await rig.client.fork(run.id, { at: step })).id);
  await fork.settled();
  register(fork.id);
  await confirmAndOpen(fork);
  await tells("Asked again", "may have been paid before");
  await press(page, "Approve");
  expect(await fork.result()).toEqual({ paidCents: 0 });
  await page.getByLabel("Evidence").getByText("Your kettle has already been refunded.").waitFor();
  expect([shops.prepare("SELECT cents FROM refunds").all(), errors]).toEqual([[{ cents: 4000 }], []]);
});
