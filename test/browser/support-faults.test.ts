// The support example where people slip, change their minds, or have a small screen. The model is scripted.
import type { Page } from "playwright-core";
import { ModelError, type Model } from "stateline/worker";
import { afterAll, afterEach, describe, expect, it } from "vitest";
import { scriptedModel } from "../../examples/support/scripted-model.js";
import { NO_BROWSER, photograph } from "../support/browser.js";
import { gate, traceOf, until } from "../support/rig.js";
import { press, sees, startSupport } from "./support-app.js";

describe.skipIf(NO_BROWSER)("the support app", async () => {
  if (NO_BROWSER) return void it("needs a browser");
  let trouble: Model["generate"] | undefined;
  const model = { ...scriptedModel, generate: (...args) => (trouble ?? scriptedModel.generate)(...args) };
  const { claimAt, signIn, reset, ledger, photoOf, context, errors } = await startSupport(afterAll, model);
  afterEach(async () => {
    trouble = undefined;
    await reset();
    expect(errors).toEqual([]);
  });

  async function type(page: Page, text: string, label = "Message") {
    await page.getByLabel(label).fill(text);
    await page.getByLabel(label).press("Enter");
  }
  const alertOf = (page: Page) => page.getByRole("alert").innerText();
  const textsOf = async (run, type) => (await traceOf(run, type)).map(({ text }) => text);

  it("keeps a failed yes and a failed message, and follows the run to its payment meanwhile", async () => {
    const run = await claimAt("confirm");
    const page = await signIn("customer", run.id);
    await page.setViewportSize({ width: 320, height: 568 });
    await type(page, "How long does a refund take?");
    await sees(page, "for a whole year.");
    await page.route("**/confirmations", (route) => route.abort(), { times: 1 });
    await press(page, "Yes, make the claim");
    expect(await alertOf(page)).toBe(
      "Your answer may not have arrived. We cannot reach the shop. Check your connection.",
    );
    await photograph(page, "support-320-failed-yes");
    await press(page, "Yes, make the claim");
    await sees(page, "A colleague will look");
    expect(await page.getByText("You confirmed this").count()).toBe(1);

    await page.route("**/messages", (route) => route.abort(), { times: 1 });
    await type(page, "Lost.");
    await page.getByRole("button", { name: "Try again" }).waitFor();
    expect(await page.getByRole("button", { name: "Remove" }).count()).toBe(0);
    await type(page, "Thanks.");
    await sees(page, "I am a script");
    await photograph(page, "support-320-failed-message");
    await press(await signIn("staff", run.id), "Approve $45.00 by card");
    await sees(page, "We have refunded $45.00");
    expect(await page.locator(".message.failed .bubble").allInnerTexts()).toEqual(["Lost."]);
  });

  it("sends once on a double tap, stops nothing, and keeps what is typed during a send", async () => {
    const run = await claimAt("photo");
    const page = await signIn("customer", run.id);
    const slow = gate();
    await page.route("**/messages", (route) => slow.opened.then(() => route.continue()));
    await page.getByLabel("Message").fill("How long does a refund take?");
    await page.getByRole("button", { name: "Send" }).dblclick();
    await sees(page, "Sending…");
    await page.getByLabel("Message").fill("And then");
    slow.open();
    await sees(page, "for a whole year.");
    expect(await page.getByLabel("Message").inputValue()).toBe("And then");
    expect([(await textsOf(run, "message")).length, await traceOf(run, "intervention")]).toEqual([2, []]);
  });

  it("sends staff's reply once, keeps what they type meanwhile, and counts seven unread as seven", async () => {
    const run = await claimAt("review");
    const staff = await signIn("staff", run.id);
    await press(staff, "Take over");
    await staff.getByLabel("Reply").waitFor();
    for (let count = 1; count <= 7; count++) await run.say(`Hello ${count}`);
    await staff.getByText("7 unread").waitFor();
    expect(await staff.getByRole("region", { name: "Unread" }).locator("p").count()).toBe(7);

    const [url, slow] = [`**/claims/${run.id}`, gate()];
    await staff.route(url, (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await type(staff, "One moment.", "Reply");
    expect(await alertOf(staff)).toContain("may not have arrived");
    const refusal = { status: 429, json: { code: "rate-limited" } };
    await staff.route(url, (route) => route.fulfill(refusal), { times: 1 });
    await Promise.all([staff.waitForResponse((it) => it.status() === 429), press(staff, "Send")]);
    await until(async () => !(await alertOf(staff)).includes("connection"));
    expect(await alertOf(staff)).toContain("may not have arrived");
    await staff.route(url, (route) => slow.opened.then(() => route.continue()));
    await staff.getByRole("button", { name: "Send" }).dblclick();
    await staff.getByLabel("Reply").press("End");
    await staff.getByLabel("Reply").pressSequentially(" So");
    slow.open();
    await until(async () => (await staff.getByLabel("Reply").inputValue()) === "So");
    expect((await textsOf(run, "reply")).filter((text) => text === "One moment.")).toHaveLength(1);
  });

  it("pays the amount and the way that staff chose, after a take-over, a correction, a photo and a reload", async () => {
    const run = await claimAt("review");
    const [page, staff] = [await signIn("customer", run.id), await signIn("staff", run.id)];
    await staff.getByLabel("Amount").fill("12");
    await press(staff, "Take over");
    await sees(page, "A colleague will write");
    await type(page, "Sorry, it was the teapot.");
    await sees(staff, "it was the teapot");
    await type(staff, "I will change that.", "Reply");
    await sees(page, "I will change that.");
    await press(staff, "Hand back");
    await sees(page, "You are back with the assistant");
    await sees(page, "$28.00 for your teapot");
    await press(page, "Yes, make the claim");
    await staff.getByRole("button", { name: "Approve $12.00 by card" }).waitFor();

    const picker = page.locator("[type=file]");
    await picker.setInputFiles({ name: "note.png", mimeType: "image/png", buffer: Buffer.from("Only text.") });
    expect(await alertOf(page)).toContain("not a photo");
    await picker.setInputFiles({ name: "second.png", mimeType: "image/png", buffer: await photoOf("tan") });
    await page.getByText("Attached:").waitFor();
    await press(page, "Send");
    await sees(page, "Our staff will see your photo.");
    await staff.reload();
    await staff.getByLabel("Evidence").getByAltText("second.png").waitFor();
    await staff.getByLabel("Pay back by").selectOption("voucher");
    await photograph(staff, "support-staff-edited");
    await press(staff, "Approve $12.00 by voucher");
    await sees(page, "We have refunded $12.00 by voucher.");
    expect(ledger()).toEqual([{ item: "teapot", cents: 1200, payout: "voucher" }]);

    const inbox = await signIn("staff");
    await inbox.getByRole("region", { name: "Closed" }).getByRole("link", { name: "teapot · $12.00" }).click();
    await sees(inbox, "We have refunded $12.00");
  });

  it("lists every claim, closes none on a no, and withdraws one after asking", async () => {
    const [first] = [await claimAt("confirm"), await claimAt("photo")];
    const page = await signIn("customer");
    await page.setViewportSize({ width: 320, height: 568 });
    await page.getByRole("link", { name: "Waiting for a photo" }).waitFor();
    await photograph(page, "support-320-list");
    await page.getByRole("link", { name: "To be confirmed" }).click();
    await press(page, "No, change it");
    await sees(page, "What would you like to change?");
    await press(page, /^Withdraw$/);
    await photograph(page, "support-320-withdraw");
    expect((await first.status()).state).toBe("declined");
    await press(page, "Yes, withdraw it");
    await sees(page, "Your claim is closed");
  });

  it("says in its own words that another clerk has decided, where a phone shows it", async () => {
    const run = await claimAt("review");
    const [staff, other] = [await signIn("staff", run.id), await signIn("staff", run.id)];
    await staff.setViewportSize({ width: 320, height: 568 });
    await staff.getByLabel("Amount").waitFor();
    await photograph(staff, "support-320-staff");
    // The request that is waiting brings this message, and the page hears nothing after that.
    const isDeaf = gate();
    await staff.route("**/claims/*?after=*", () => isDeaf.open());
    await run.ask("Thanks.");
    await isDeaf.opened;
    await sees(other, "I am a script");
    await press(other, "Approve");
    await run.result();
    // It may have been left showing the message as unread.
    for (const tick of await staff.getByLabel("I have read").all()) await tick.check();
    await press(staff, "Approve");
    expect(await alertOf(staff)).toBe("This claim is already closed.");
    const { y, height } = await staff.getByRole("alert").boundingBox();
    expect([y >= 0, Math.floor(y + height) <= 568]).toEqual([true, true]);
    await photograph(staff, "support-320-staff-error");
  });

  it("tells the customer of a side chat's failure, and lets staff retry a claim that is blocked on its model", async () => {
    const run = await claimAt("review");
    const [page, staff] = [await signIn("customer", run.id), await signIn("staff")];
    trouble = async () => ({ text: "" });
    await type(page, "Any news?");
    await sees(page, "Sorry, I could not read that");
    trouble = () => Promise.reject(new ModelError("setup", "The key sk-1 is wrong."));
    await type(page, "How long does a refund take?");
    await sees(page, "We are having trouble");
    await staff.getByRole("region", { name: "Needs you" }).getByRole("link", { name: "Blocked" }).click();
    await staff.getByText("The assistant's model is not answering.").waitFor();
    await photograph(staff, "support-model-blocked");
    trouble = undefined;
    await press(staff, "Try again");
    await sees(page, "for a whole year.");
  });

  it.each([
    [320, 568, 400],
    [568, 320, 170],
  ])("leaves most of a screen of %i by %i to the conversation", async (width, height, least) => {
    const page = await signIn("customer", (await claimAt("confirm")).id);
    await page.setViewportSize({ width, height });
    await page.getByRole("button", { name: "Yes, make the claim" }).waitFor();
    await page.getByText("Scripted model").waitFor();
    await photograph(page, `support-${width}-chat`);
    expect((await page.locator(".scroller").boundingBox()).height).toBeGreaterThan(least);
    const staff = await signIn("staff", new URL(page.url()).hash.slice(1));
    await staff.setViewportSize({ width, height });
    await sees(staff, "Shall I claim");
    await photograph(staff, `support-${width}-staff-chat`);
    expect((await staff.locator(".scroller").boundingBox()).height).toBeGreaterThan(least - 40);
  });

  it("shows a tab nothing more once another has signed out, and no shop under another's name", async () => {
    const run = await claimAt("review");
    await run.send("takeOver", null);
    const [page, staff] = [await signIn("customer", run.id), await signIn("staff", run.id)];
    await Promise.all([sees(page, "A colleague will write"), sees(staff, "A colleague will write")]);
    const told: Promise<string>[] = [];
    context.on("response", (response) => told.push(response.text().catch(() => "")));
    for (const area of ["customer", "staff"] as const) {
      const other = await signIn(area);
      await press(other, "Sign out");
      await press(other, "The Cycle Shop");
      await other.getByRole("heading", { name: "The Cycle Shop" }).waitFor();
    }
    await run.reply("The news.", { by: { id: "clerk", roles: ["kitchen:staff"] } });
    for (const tab of [page, staff]) {
      await tab.getByRole("heading", { name: "The Kitchen Shop" }).waitFor({ state: "hidden" });
      expect(await tab.getByRole("log").count()).toBe(0);
    }
    expect((await Promise.all(told)).join()).not.toContain("The news.");
  });
});
