// Whole claims in Chromium over a bad network, with reloads and second tabs at random points. The model is scripted.
// NETWORK_SEEDS=4-40 runs other seeds. A seed fixes the story and the order of the faults, but not their timing.
import { setTimeout as sleep } from "node:timers/promises";
import type { Locator, Page } from "playwright-core";
import { afterAll, describe, expect, it, onTestFailed, onTestFinished } from "vitest";
import { claim } from "../../examples/support/agent.js";
import { NO_BROWSER } from "../support/browser.js";
import { random } from "../support/random.js";
import { traceOf, until } from "../support/rig.js";
import { startBadNetwork } from "./bad-network.js";
import { startSupport } from "./support-app.js";

const [first, last = first] = (process.env.NETWORK_SEEDS ?? "1-3").split("-").map(Number);
if (!(first <= last)) throw new Error("NETWORK_SEEDS is a number, or a range such as 4-40.");
const SEEDS = Array.from({ length: last - first + 1 }, (_, index) => first + index);
const ENDINGS = ["withdrawn", "paid", "paid", "refused", "paid"];
const REPLY = "I will see to it.";

describe.skipIf(NO_BROWSER)("over a bad network", async () => {
  if (NO_BROWSER) return void it("needs a browser");
  const { rig, context, origin, errors, signIn, reset, ledger } = await startSupport(afterAll);

  it.each(SEEDS)("the pages come back to the run, and the ledger has what was approved: seed %i", async (seed) => {
    const [story, hands] = [random(seed), random(seed + 1e6)];
    const network = await startBadNetwork(origin, random(seed + 2e6));
    const log = network.faults;
    onTestFinished(() => reset().then(network.close));
    onTestFailed(() => console.log(log.join("\n")));
    const tabs = [await signIn("customer", "", network.origin)];
    const staff = await signIn("staff", "", network.origin);
    let page = tabs[0];
    network.isBad = true;

    async function disturb(acted: Page) {
      await sleep(hands.int(300));
      const what = hands.pick(["reloads", "changes tab", ...Array(5).fill("")]);
      if (what) log.push(`someone ${what}`);
      if (what === "reloads") await acted.reload();
      if (what !== "changes tab" || !page.url().includes("#claim")) return;
      if (tabs.length === 1) await (tabs[1] = await context.newPage()).goto(page.url());
      page = tabs[1 - tabs.indexOf(page)];
    }
    /** Presses a button if it can be pressed now. It may go while the click is on its way. */
    async function tries(button: Locator) {
      if (!(await button.isVisible()) || !(await button.isEnabled({ timeout: 1000 }).catch(() => false))) return false;
      await button.click({ timeout: 2000 }).catch(() => undefined);
      await disturb(button.page());
      return true;
    }
    const button = (on: Page, name: string | RegExp) => on.getByRole("button", { name }).first();
    /** As a patient person does, who keeps at it until it has worked. */
    async function reach(name: string, isDone: () => unknown, act: () => Promise<unknown>) {
      log.push(`next: ${name}`);
      await until(async () => (await isDone()) || void (await act()), 120_000);
    }

    const hash = () => new URL(page.url()).hash.slice(1);
    await reach("a claim", hash, () => tries(button(page, "Make a new claim")));
    const run = rig.client.get(claim, hash());
    const isIn = (state: string) => async () => (await run.status({ recorded: true })).state === state;
    const textsOf = async (...types: string[]) =>
      (await traceOf(run)).flatMap((event) => (types.includes(event.type) ? event.text : []));

    const typed: string[] = [];
    /** It is written again only if a reload or another tab shows no sign of it. */
    async function say(
      text: string,
      write = () =>
        page
          .getByLabel("Message")
          .fill(text)
          .then(() => button(page, /^Send$/)),
    ) {
      await reach(
        text,
        async () => (await textsOf("message")).includes(text),
        async () => {
          const own = page.locator(".message", { has: page.getByText(text, { exact: true }) });
          if (await own.count()) return tries(own.getByRole("button", { name: "Try again" }).first());
          if ((await page.getByLabel("Message").isVisible()) && (await tries(await write()))) typed.push(text);
        },
      );
      await run.settled();
    }
    const confirm = () => reach("a yes", isIn("review"), () => tries(button(page, "Yes, make the claim")));

    let payout = story.pick(["card", "voucher"]);
    async function correct() {
      payout = payout === "card" ? "voucher" : "card";
      await say(`Make it ${payout}, I say for the ${typed.length}th time.`);
    }
    await say(`My kettle is cracked. By ${payout}, please.`);
    if (story.chance(0.5)) await say("How long does a refund take?");
    await say("Here is a sample photo.", async () => button(page, "Here is a sample photo."));
    if (story.chance(0.5)) await correct();
    await confirm();

    const cents = 100 + story.int(4000);
    await staff.goto(`${network.origin}/staff#${run.id}`);
    await staff.getByLabel("Amount").fill(String(cents / 100));
    const isTakenOver = story.chance(0.7);
    if (isTakenOver) {
      await reach("a take-over", isIn("desk"), () => tries(button(staff, "Take over")));
      await correct();
      const box = staff.getByLabel("Reply");
      await box.fill(REPLY);
      await reach(
        "a reply",
        async () => (await box.inputValue()) === "",
        () => tries(button(staff, /^Send$/)),
      );
      await reach("a hand-back", isIn("confirm"), () => tries(button(staff, "Hand back")));
      await confirm();
    }

    const ending = ENDINGS[seed % ENDINGS.length];
    await reach(ending, isIn(ending), async () => {
      if (ending === "paid") return tries(button(staff, /^Approve/));
      if (ending === "withdrawn")
        return (await tries(button(page, "Yes, withdraw it"))) || tries(button(page, /^Withdraw$/));
      if (await tries(button(staff, "Reject…"))) return;
      await staff
        .getByLabel("Reason")
        .fill("Too old.", { timeout: 1000 })
        .catch(() => undefined);
      return tries(button(staff, "Reject the claim"));
    });
    await run.result();
    network.isBad = false;
    await Promise.all(network.stragglers);

    const said = await textsOf("message", "reply");
    for (const tab of [...tabs, staff]) {
      const shown = () =>
        tab
          .locator(".log > .bubble, .message:not(.failed) .bubble")
          .evaluateAll((bubbles) =>
            bubbles.flatMap(({ lastChild }) => (lastChild.nodeType === Node.TEXT_NODE ? lastChild.textContent : [])),
          );
      await expect.poll(shown, { timeout: 60_000 }).toEqual(said);
      await tab.locator(`.summary .badge.${ending}`).waitFor();
      await expect.poll(() => tab.locator(".typing, .sending, main > .problem").count(), { timeout: 60_000 }).toBe(0);
    }
    expect(ledger()).toEqual(ending === "paid" ? [{ item: "kettle", cents, payout }] : []);
    const count = (texts: string[], text: string) => texts.filter((it) => it === text).length;
    for (const text of await textsOf("message"))
      expect(count(said, text), text).toBeLessThanOrEqual(count(typed, text));
    expect([count(said, REPLY), errors, log.some((line) => line.includes(" /api/"))]).toEqual([+isTakenOver, [], true]);
  });
});
