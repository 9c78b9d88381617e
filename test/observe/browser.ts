// Debian's Chromium, kept to loopback.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const executablePath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

/** Under CI a missing browser is a failure. */
export const NO_BROWSER = !executablePath && !process.env.CI;
if (NO_BROWSER) console.warn("Skipping the browser tests: there is no chromium on PATH.");

export async function openBrowser(viewport = { width: 1280, height: 900 }) {
  if (!executablePath) throw new Error("The browser tests need chromium on PATH.");
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath, args });
  const context = await browser.newContext({ viewport, timezoneId: "UTC", locale: "en-US", serviceWorkers: "block" });
  context.setDefaultTimeout(60_000);
  /** What pages asked of other hosts, and were refused. */
  const refused: string[] = [];
  await context.route(
    (url) => url.protocol !== "file:" && url.hostname !== "127.0.0.1",
    (route) => (refused.push(route.request().url()), route.abort()),
  );
  return { page: await context.newPage(), refused, close: () => browser.close() };
}
