// `stateline dev`, with its studio open in Chromium.
import type { Locator, Page } from "playwright-core";
import { connect } from "stateline/client";
import { expect } from "vitest";
import { freePort } from "../../src/testing/temporal-process.js";
import { startCli } from "../cli/cli.js";
import { openBrowser } from "../support/browser.js";

export type Studio = Awaited<ReturnType<typeof openStudio>>;

export async function openStudio(module: string, cwd: string) {
  const [port, uiPort, studioPort] = [await freePort(), await freePort(), await freePort()];
  const ports = ["--port", port, "--ui-port", uiPort, "--studio-port", studioPort].map(String);
  const dev = startCli(["dev", module, ...ports], { cwd });
  const browser = await openBrowser({ width: 1360, height: 820 });
  const url = /Studio +(\S+)/.exec(await dev.waitFor("Ready."))![1]!;
  const address = `127.0.0.1:${port}`;
  const client = await connect({ address, timeout: "60s" });
  const { page } = browser;
  let stopped: typeof dev.done | undefined;
  const stopDev = () => (stopped ??= client.close().then(() => dev.interrupt()));
  return {
    ...{ url, address, client, page, stopDev },
    card: (name: string) => page.getByRole("region", { name, exact: true }),
    press: (name: string | RegExp, within: Page | Locator = page) =>
      within.getByRole("button", { name, exact: true }).click(),
    async show(run: string) {
      await page.goto(`${url}/#${new URLSearchParams({ run })}`);
      await page.reload();
    },
    async close() {
      await browser.close();
      const { code, stderr } = await stopDev();
      expect([code, browser.errors, browser.refused]).toEqual([0, [], []]);
      expect(stderr).not.toMatch(/no workflows/i);
    },
  };
}
