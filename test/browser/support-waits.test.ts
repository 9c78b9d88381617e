// What the support example's staff see of a refund that waits. The model is scripted, and the customer is the client.
import { once } from "node:events";
import { serve } from "@hono/node-server";
import type { Run } from "stateline/client";
import { expect, it, onTestFinished } from "vitest";
import { claim } from "../../examples/support/agent.js";
import { createApp } from "../../examples/support/app.js";
import { openShops } from "../../examples/support/database.js";
import { scriptedModel } from "../../examples/support/scripted-model.js";
import { claimTools } from "../../examples/support/tools.js";
import { startPrivateTemporal } from "../../src/testing/temporal.js";
import { NO_BROWSER, openBrowser, photograph } from "../support/browser.js";
import { startRig, statusWhere, traceOf } from "../support/rig.js";

const memo = { tenant: "kitchen", shop: "The Kitchen Shop", user: "kitchen-customer" };
const by = { id: "manager" };

it.skipIf(NO_BROWSER)("shows an unread message, a hold, a block and a second asking, and pays once", async () => {
  const shops = openShops(":memory:");
  const agents = new URL("../../examples/support/agent.ts", import.meta.url);
  // On the shared server, another test's claims would be in the shop's inbox.
  const temporal = await startPrivateTemporal({});
  const { address, namespace } = temporal;
  const rig = await startRig({
    address,
    namespace,
    agents,
    models: { default: scriptedModel },
    tools: [claimTools(shops)],
  });
  const { fetch } = await createApp({ client: rig.client, shops, isScripted: true });
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  const { page, errors, close } = await openBrowser({ width: 1280, height: 900 });
  onTestFinished(async () => {
    await close();
    server.close();
    await rig.close();
    await temporal.stop();
  });
  const press = (name: string | RegExp, within = page) => within.getByRole("button", { name }).click();
  const tells = (name: string, text: string) => page.getByRole("region", { name }).getByText(text).waitFor();
  const needsYou = page.getByRole("region", { name: "Needs you" });
  async function confirmAndOpen(run: Run) {
    shops.prepare("INSERT INTO claims VALUES (?, ?, ?)").run(run.id, memo.tenant, memo.user);
    await statusWhere(run, ({ approvals }) => approvals[0]?.askUser);
    await run.say("Yes.");
    await press(/Waiting for approval/, needsYou);
  }

  await page.goto(`http://127.0.0.1:${server.address().port}/staff`);
  await press("The Kitchen Shop");
  const run = await rig.client.start(claim, { input: {}, memo });
  await run.say("My kettle is cracked. To my card.", { files: [{ data: "iVBORw0KGgo=", mediaType: "image/png" }] });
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
  await press("Approve");
  await tells("The refund is waiting", "The run is paused.");

  shops.exec("CREATE TRIGGER down BEFORE INSERT ON refunds BEGIN SELECT RAISE(ABORT, 'The bank is down.'); END");
  await run.resume({ by });
  await tells("Blocked", "The bank is down.");
  await needsYou.getByText("Blocked").waitFor();
  expect(await page.getByRole("button", { name: "Give it up" }).count()).toBe(0);
  await photograph(page, "support-blocked");
  shops.exec("DROP TRIGGER down");
  await press("Try again");
  expect(await run.result()).toEqual({ paidCents: 4000 });
  await needsYou.getByText("Nothing needs you now.").waitFor();

  const { step } = (await traceOf(run, "entered")).find(({ state }) => state === "confirm")!;
  const fork = rig.client.get((await rig.client.fork(run.id, { at: step })).id);
  await confirmAndOpen(fork);
  await tells("Asked again", "already called refund");
  await press("Approve");
  expect(await fork.result()).toEqual({ paidCents: 0 });
  expect([shops.prepare("SELECT cents FROM refunds").all(), errors]).toEqual([[{ cents: 4000 }], []]);
});
