// The support example, whole, in one process and in front of Chromium. Its model is scripted.
import { once } from "node:events";
import { serve } from "@hono/node-server";
import type { Locator, Page } from "playwright-core";
import { localBus } from "stateline/client";
import type { Model } from "stateline/worker";
import { claim } from "../../examples/support/agent.js";
import { createApp } from "../../examples/support/app.js";
import { openShops } from "../../examples/support/database.js";
import { scriptedModel } from "../../examples/support/scripted-model.js";
import { claimTools } from "../../examples/support/tools.js";
import { openBrowser } from "../support/browser.js";
import { startRig } from "../support/rig.js";

const memo = { tenant: "kitchen", shop: "The Kitchen Shop", user: "kitchen-customer" };

export const press = (on: Page | Locator, name: string | RegExp) => on.getByRole("button", { name }).click();
export const sees = (on: Page, text: string | RegExp) => on.getByRole("log").getByText(text).last().waitFor();

export async function startSupport(whenDone: (close: () => Promise<void>) => void, model: Model = scriptedModel) {
  const [shops, bus] = [openShops(":memory:"), localBus()];
  const agents = new URL("../../examples/support/agent.ts", import.meta.url);
  const [rig, { context, errors, close }] = await Promise.all([
    startRig({ agents, models: { default: model }, tools: [claimTools(shops)], bus, client: { bus } }),
    openBrowser(),
  ]);
  const app = await createApp({ client: rig.client, shops, isScripted: true });
  async function fetch(request: Request) {
    const response = await app.fetch(request);
    if (response.status === 500) errors.push(`500 for ${request.url}`);
    return response;
  }
  const server = serve({ fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  whenDone(async () => {
    await close();
    server.close();
    await rig.close();
  });

  const register = (id: string) =>
    shops.prepare("INSERT INTO claims (id, tenant, user) VALUES (?, ?, ?)").run(id, memo.tenant, memo.user);

  /** A plain picture, as a PNG. */
  async function photoOf(colour: string) {
    const page = await context.newPage();
    await page.setContent(`<body style="background: ${colour}">`);
    return page.screenshot({ clip: { x: 0, y: 0, width: 120, height: 80 } }).finally(() => page.close());
  }
  const photo = await photoOf("steelblue");

  /** A claim for the kettle, brought this far by the client. */
  async function claimAt(state: "photo" | "confirm" | "review") {
    const run = await rig.client.start(claim, { input: {}, memo, stream: true });
    await run.settled();
    register(run.id);
    const files = state === "photo" ? [] : [{ data: photo, mediaType: "image/png" }];
    const { approvals } = await run.ask("My kettle is cracked. To my card.", { files });
    if (state === "review") await run.decide(approvals[0].id, { verdict: "approve", by: { id: "user" } });
    await run.settled();
    return run;
  }

  /** Opens a tab, at a claim if one is given. */
  async function signIn(area: "customer" | "staff", id = "", at = origin) {
    const page = await context.newPage();
    await page.goto(`${at}/${area === "staff" ? "staff" : ""}#${id}`);
    const button = page.getByRole("button", { name: "The Kitchen Shop" });
    await button.or(page.getByRole("main")).waitFor();
    if (await button.isVisible()) await button.click();
    await page.getByRole("main").waitFor();
    return page;
  }

  /** Readies the app for another test. */
  async function reset() {
    await Promise.all(context.pages().map((page) => page.close()));
    shops.exec("DELETE FROM refunds; DELETE FROM claims");
  }
  const ledger = () => shops.prepare("SELECT item, cents, payout FROM refunds").all();
  return { rig, shops, context, origin, errors, register, photoOf, claimAt, signIn, reset, ledger };
}
