// The support example in Chromium, on a real Temporal server. The model is scripted.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { serve } from "@hono/node-server";
import { generateId } from "ai";
import fc from "fast-check";
import { connect, folderStore } from "stateline/client";
import { describe, expect, inject, it, onTestFinished } from "vitest";
import { createApp } from "../../examples/support/app.js";
import { openShops } from "../../examples/support/database.js";
import { inRepo, launch } from "../cli/cli.js";
import { hostile, HOSTILE_IN_URLS } from "../http/hostile.js";
import { NO_BROWSER, openBrowser, photograph } from "../support/browser.js";
import { until } from "../support/rig.js";
import { spawnWorker } from "../support/worker-process.js";

const MARKUP = '<img src=x onerror="document.title=1"> **hello**';

describe.skipIf(NO_BROWSER)("in a browser", () => {
  it("takes a claim from its first word to its refund, through a reload, a killed worker and staff", async () => {
    const folder = mkdtempSync(join(tmpdir(), "support-"));
    const target = { address: inject("address"), namespace: inject("namespace"), taskQueue: crypto.randomUUID() };
    const shops = openShops(join(folder, "shops.db"));
    const startWorker = (STALL: string) =>
      spawnWorker(new URL("./support-worker.fixture.ts", import.meta.url), target, { FOLDER: folder, STALL });
    const client = await connect({ ...target, store: folderStore(join(folder, "files")), timeout: "60s" });
    const [app, browser, first] = await Promise.all([
      createApp({ client, shops, isScripted: true }),
      openBrowser({ width: 375, height: 740 }),
      startWorker("1"),
    ]);
    let worker = first;
    const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
    await once(server, "listening");
    onTestFinished(async () => {
      await browser.close();
      server.close();
      await Promise.all([worker.kill(), client.close()]);
      rmSync(folder, { recursive: true });
    });
    const { page } = browser;
    const origin = `http://127.0.0.1:${server.address().port}`;
    const press = (on, name: string | RegExp) => on.getByRole("button", { name }).click();
    const sees = (on, text: string | RegExp) => on.getByRole("log").getByText(text).last().waitFor();
    const showsPhoto = (on) =>
      until(() =>
        on
          .locator(".photo img")
          .last()
          .evaluate((image) => image.naturalWidth),
      );
    async function type(text: string) {
      await page.getByRole("button", { name: "Send" }).waitFor();
      await page.getByLabel("Message").fill(text);
      await page.keyboard.press("Enter");
    }

    await page.goto(origin);
    await page.getByText("sample accounts").waitFor();
    await photograph(page, "support-sign-in");
    await press(page, "The Kitchen Shop");
    await press(page, "Make a new claim");
    await page.getByText("Scripted model").waitFor();
    await sees(page, "Welcome to The Kitchen Shop.");
    await press(page, "My kettle arrived cracked.");
    await sees(page, "or as a voucher?");
    await press(page, "To my card, please.");
    await sees(page, "Please send a photo");

    // A side question is stopped. Asked again, it outlasts a reload and its worker.
    await press(page, "How long");
    await sees(page, "Let me think");
    await press(page, "Stop");
    await press(page, "How long");
    await page.getByText("Let me think").nth(1).waitFor();
    await page.reload();
    await page.getByText("Let me think").nth(1).waitFor();
    await worker.kill();
    worker = await startWorker("");
    await sees(page, "for a whole year.");
    expect(await page.getByText("Let me think").count()).toBe(1);

    await press(page, "Here is a sample photo.");
    await sees(page, "$45.00 for your kettle, paid back by card?");
    await press(page, "Actually, by voucher.");
    await sees(page, "paid back by voucher?");
    await page.reload();
    await page.getByRole("button", { name: "Yes, make the claim" }).waitFor();
    await showsPhoto(page);
    await photograph(page, "support-chat");
    await press(page, "Yes, make the claim");
    await sees(page, "A colleague will look at your claim");
    expect(await page.content()).not.toContain("cannot see the photos");

    const staff = await browser.context.newPage();
    await staff.setViewportSize({ width: 1280, height: 760 });
    await staff.goto(`${origin}/staff`);
    await press(staff, "The Cycle Shop");
    await staff.getByText("Nothing needs you now.").waitFor();
    await press(staff, "Sign out");
    await press(staff, "The Kitchen Shop");
    const needsYou = staff.getByRole("region", { name: "Needs you" });
    await needsYou.getByRole("link", { name: "kettle · $45.00" }).click();
    await press(staff, "Take over");
    await sees(page, "A colleague will write to you here.");
    await type(MARKUP);
    await staff.getByRole("region", { name: "Unread" }).getByText(MARKUP).waitFor();
    await photograph(staff, "support-take-over");
    await staff.getByLabel("Reply").fill("The lid is whole, so we can offer $40.");
    await staff.keyboard.press("Enter");
    await sees(page, "we can offer $40.");
    await press(staff, "Hand back");
    await sees(page, "I am a script");
    await staff.getByLabel("Amount").fill("400");
    await press(staff, "Approve");
    await staff.getByRole("alert").getByText("more than the price").waitFor();
    await staff.getByLabel("Amount").fill("40");
    await showsPhoto(staff);
    await photograph(staff, "support-staff");
    await press(staff, "Approve");
    await sees(page, "We have refunded $40.00 by voucher.");
    expect(shops.prepare("SELECT item, cents, payout FROM refunds").all()).toEqual([
      { item: "kettle", cents: 4000, payout: "voucher" },
    ]);

    // The next claim knows how they like to be paid, and staff reject it.
    await press(page, "Make a new claim");
    await sees(page, "Last time we refunded your kettle by voucher.");
    await press(page, "My teapot arrived cracked.");
    await sees(page, "Please send a photo");
    await page.locator("[type=file]").setInputFiles(inRepo("docs/images/temporal-ui.png"));
    await page.getByText("Attached:").waitFor();
    await type("");
    await sees(page, "$28.00 for your teapot, paid back by voucher?");
    await page.route("**/messages", (route) => route.abort(), { times: 1 });
    await type("Yes.");
    await page.getByRole("alert").waitFor();
    await photograph(page, "support-error");
    await press(page, "Try again");
    await sees(page, "A colleague will look at your claim");
    await needsYou.getByRole("link", { name: "teapot · $28.00" }).click();
    await press(staff, "Reject…");
    await staff.getByLabel("Reason").fill("That is no teapot.");
    await photograph(staff, "support-reject");
    await press(staff, "Reject the claim");
    await sees(page, "Sorry, we cannot refund this. That is no teapot.");
    expect([await page.title(), await staff.title(), browser.errors, browser.refused]).toEqual([
      "Support",
      "Support",
      [],
      [],
    ]);
  });
});

it("starts by one command, keeps customers and shops apart, and blames no bad request on itself", async () => {
  const app = launch("examples/support/main.ts", [], { env: { PORT: "0", TEMPORAL_ADDRESS: inject("address") } });
  onTestFinished(async () => expect(await app.interrupt()).toMatchObject({ code: 0 }));
  const output = await app.waitFor("Ctrl-C");
  expect(output).toContain("SCRIPTED");
  const origin = /http:\S+/.exec(output)![0];
  async function signIn(tenant: string, area: string) {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${origin}/api/session/${area}/${tenant}-${area}`, { method: "POST", headers });
    const cookie = response.headers.get("set-cookie")!.split(";")[0]!;
    const send = (path: string, body?: object, as = cookie) =>
      fetch(`${origin}/api${path}`, {
        method: body ? "POST" : "GET",
        body: JSON.stringify(body),
        headers: { ...headers, cookie: as },
      });
    return Object.assign(send, { cookie });
  }
  const [owner, stranger, staff, rival] = await Promise.all([
    signIn("kitchen", "customer"),
    signIn("cycle", "customer"),
    signIn("kitchen", "staff"),
    signIn("cycle", "staff"),
  ]);
  const statuses = (...sent: Promise<Response>[]) => Promise.all(sent.map(async (it) => (await it).status));
  const id = `claim-${generateId()}`;
  expect(await statuses(owner(`/claims/${id}`, {}), owner(`/claims/${id}`, {}))).toEqual([204, 204]);
  expect(await (await owner("/claims")).json()).toMatchObject([{ id }]);
  expect(await statuses(stranger(`/claims/${id}`, {}), stranger(`/claims/${id}/withdraw`, {}))).toEqual([404, 404]);
  const [chat, claim] = [`/chat/${id}`, `/staff/claims/${id}`];
  expect(await statuses(owner(chat), stranger(chat), staff(chat))).toEqual([200, 404, 401]);
  expect(await statuses(staff(claim), rival(claim), rival(claim, { do: "takeOver" }), owner(claim))).toEqual([
    200, 404, 404, 401,
  ]);
  expect(await statuses(owner(claim, undefined, owner.cookie.replace("customer=", "staff=")))).toEqual([401]);

  expect(await statuses(staff(`${claim}?after=1.5`))).toEqual([400]);
  expect((await staff(claim)).headers.get("cache-control")).toContain("no-transform");
  const file = { type: "file", mediaType: "image/png", filename: "mug \ud83d", url: "data:,png" };
  await (await owner("/chat", { id, messages: [{ id: "m", role: "user", parts: [file] }] })).text();
  const { hash } = (await (await staff(claim)).json()).messages.find(({ files }) => files).files[0];
  expect(await (await staff(`${claim}/files/${hash}`)).text()).toBe("png");

  const actions = [
    { do: "approve", approval: "a", refund: { order: "1", item: "kettle", cents: 1, payout: "card" } },
    { do: "reject", approval: "a", reason: "No." },
    { do: "giveUp", call: "c" },
    { do: "reply", id: "r", text: "Hello." },
  ];
  for (const action of fc.sample(fc.oneof(...actions.map(hostile)), { seed: 28, numRuns: 60 }))
    expect((await staff(claim, action || {})).status, JSON.stringify(action)).toBeLessThan(500);
  for (const it of HOSTILE_IN_URLS) {
    const sent = [
      ...[`${claim}?after=${it}`, `${claim}/files/${it}`, `/staff/claims/${it}`].map((path) => staff(path)),
      ...[`/chat/${it}`, `${chat}?after=${it}`, `/session/${it}`].map((path) => owner(path)),
      ...[`/session/${it}/${it}`, `/claims/${it}`, `/claims/${it}/withdraw`].map((path) => owner(path, {})),
      owner("/claims", undefined, `customer=${it}`),
    ];
    expect(Math.max(...(await statuses(...sent))), it).toBeLessThan(500);
  }
});
