// `stateline dev` on a copy of the refund example, driven through its studio in Chromium. The model is scripted.
import { cpSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { once } from "node:events";
import { request } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { inRepo } from "../cli/cli.js";
import { hostile } from "../http/hostile.js";
import { NO_BROWSER, photograph } from "../support/browser.js";
import { openStudio, type Studio } from "./studio.js";

/** The model stalls in its first story, and the first payment is lost. */
const SETUP = `
import { existsSync, writeFileSync } from "node:fs";
import { implement } from "stateline/worker";
import { refund } from "./agent.js";
import { scriptedModel } from "./scripted-model.js";

const isFirst = (what) => !existsSync(what) && (writeFileSync(what, ""), true);
async function generate(request, context) {
  if (!request.messages.findLast(({ note }) => !note)?.content.includes("story")) return { ...(await scriptedModel.generate(request, context)), usage: { inputTokens: 400, outputTokens: 20 } };
  context.onText("Once upon");
  return isFirst("story") ? new Promise(() => {}) : { text: "Once upon a <b>time</b>." };
}
export const failover = "3s";
export const models = { default: { name: "scripted", generate, price: { input: 1, output: 5 } } };
export const tools = [implement(refund, {
  getOrder: () => ({ item: "Espresso machine", cents: 24900, daysSinceDelivery: 5, refunded: false }),
  pay: () => (isFirst("payment") ? Promise.reject(new Error("The bank hung up.")) : { receipt: "R-2" }),
})];
`;

describe.skipIf(NO_BROWSER)("the studio", () => {
  let folder: string;
  let studio: Studio;
  let { url, page, press } = {} as Studio;
  const isIn = (state: string) => page.locator(`svg .current:has(> title:text-is("${state}"))`).waitFor();
  const reads = (text: string | RegExp) => page.getByRole("log").getByText(text).last().waitFor();
  const tells = (text: string | RegExp) => page.getByRole("region", { name: "Reload" }).getByText(text).waitFor();
  async function say(text: string) {
    await page.getByLabel("Message").fill(text);
    await page.keyboard.press("Enter");
    await page.getByRole("group", { name: "On its way" }).waitFor({ state: "detached" });
  }
  async function submit(opener: string, fields: Record<string, string>, button: string) {
    await press(opener);
    const dialog = page.getByRole("dialog");
    for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
    await press(button, dialog);
    await dialog.waitFor({ state: "detached" });
  }
  /** As an editor that puts a new file in the old one's place. */
  function edit(...changes: [string, string][]) {
    const path = join(folder, "agent.ts");
    writeFileSync(
      `${path}~`,
      changes.reduce((text, [from, to]) => text.replace(from, () => to), readFileSync(path, "utf8")),
    );
    renameSync(`${path}~`, path);
  }

  beforeAll(async () => {
    // Inside the checkout, so that its packages are found.
    mkdirSync(inRepo(".stateline"), { recursive: true });
    folder = mkdtempSync(inRepo(".stateline/studio-"));
    for (const name of ["agent.ts", "scripted-model.ts"]) cpSync(inRepo(`examples/refund/${name}`), join(folder, name));
    writeFileSync(join(folder, "setup.ts"), SETUP);
    edit(['effect: "idempotent"', 'effect: "once"']);
    studio = await openStudio("agent.ts", folder);
    ({ url, page, press } = studio);
  });
  afterAll(async () => {
    await studio.close();
    rmSync(folder, { recursive: true });
  });

  it("refuses another origin, another host and a form", async () => {
    const statusOf = async (headers: object) => {
      const sent = request(`${url}/api/runs`, {
        method: "POST",
        headers: { "content-type": "application/json", ...headers },
      });
      return (await once(sent.end('{"agent":"refund"}'), "response"))[0].resume().statusCode;
    };
    const { port } = new URL(url);
    const tries = [
      { origin: url },
      { origin: "http://127.0.0.1:1" },
      { origin: "null" },
      { host: `other.test:${port}` },
      { "content-type": "text/plain" },
    ];
    expect(await Promise.all(tries.map(statusOf))).toEqual([200, 403, 403, 403, 415]);
  });

  it("starts a run from a form, chats, and goes on when the worker is killed in mid-answer", async () => {
    await page.goto(url);
    await page.getByText("No runs yet.").waitFor();
    await page.locator("svg .state").first().waitFor();
    await photograph(page, "studio-empty");
    await page.getByLabel("orderId").fill("1042");
    await page.keyboard.press("Enter");
    await isIn("receive");
    await say("The water tank arrived cracked.");
    await isIn("documents");
    await say("Tell me a story.");
    await reads("Once upon");
    const watched = await fetch(`${url}/api/watch`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: "{}",
    });
    process.kill((await watched.json()).project.pid, "SIGKILL");
    await tells("starting again");
    await reads("Once upon a <b>time</b>.");
  });

  it("shows a step's change, request and reply, and lists the run by its state with a link to Temporal UI", async () => {
    const steps = page.getByRole("region", { name: "Steps" });
    await steps.getByRole("button", { name: /^2 model scripted 420 tokens · \$0.0005/ }).click();
    await steps.locator("ins").getByText("The water tank arrived cracked.").waitFor();
    await steps.getByText('"name": "record"').last().waitFor();
    await steps.getByText(/^Request/).click();
    await steps.getByText("Find out why the customer wants a refund.").waitFor();
    await photograph(page, "studio-step");
    await steps.getByRole("button", { name: /verify.*getOrder/ }).click();
    await steps.getByText("Espresso machine").last().waitFor();
    await steps.getByRole("button", { expanded: true }).click();

    const runs = page.getByRole("navigation");
    await runs.getByRole("combobox").selectOption("signOff");
    await runs.getByText("No run is in this state.").waitFor();
    await runs.getByRole("combobox").selectOption("documents");
    const link = await runs.getByRole("link", { name: /in Temporal UI/ }).getAttribute("href");
    expect((await fetch(link.replace("/namespaces", "/api/v1/namespaces"))).status).toBe(200);
    await runs.getByRole("combobox").selectOption("");
  });

  it("pauses, amends, sends an event and takes the chat over", async () => {
    await press("Pause");
    await press("Amend");
    const data = page.getByRole("dialog").getByLabel("Data");
    const before = await data.inputValue();
    await data.fill(before.replace('"1042"', "1042"));
    await press("Amend", page.getByRole("dialog"));
    await page.getByRole("dialog").getByRole("alert").getByText("orderId").waitFor();
    await page.keyboard.press("Escape");
    await submit("Amend", { Data: before.replace('"1042"', '"1043"') }, "Amend");
    await press("Resume");
    await say("I want a person.");
    await page.getByLabel("Reply as staff").fill("Hello from the desk.");
    await press("Reply");
    await reads(/studio, as staff\s*Hello from the desk/);
    await press("Release");
    await isIn("documents");
    await submit("Send event", { text: "A crack along the tank." }, "Send");
    await isIn("signOff");
    await reads('"orderId": "1043"');
  });

  it("shows the problems of a saved file, and moves the waiting run into the mended one", async () => {
    edit(['approved: "pay"', 'approved: "thank"']);
    await tells(/error .*"thank"/);
    await photograph(page, "studio-problems");
    edit([
      "    pay: {\n      kind",
      '    thank: { kind: "action", reply: "Good news!", next: "pay" },\n    pay: {\n      kind',
    ]);
    await tells("Added: thank. 1 open run goes on in the new machine.");
    await page.locator("svg").getByText("thank").last().waitFor();
    await photograph(page, "studio-reload");
    await press("Approve");
    await reads("Good news!");
    await page.getByRole("region", { name: "Reload" }).waitFor({ state: "detached" });
  });

  it("resolves a block, and forks the run that has ended", async () => {
    await reads("The bank hung up.");
    await photograph(page, "studio-block");
    await submit("It took effect", { "Its result": '{ "receipt": "R-1" }' }, "Resolve");
    await reads("The run has completed");
    await page.getByRole("button", { name: /→ signOff/ }).click();
    await press("Fork from here");
    await page.getByText("It may make these writes again: pay.").waitFor();
    await press("Fork", page.getByRole("dialog"));
    await isIn("signOff");
    expect(await page.locator(".toolbar").count()).toBe(1);
    await press("Reject");
    await reads("Your refund was not approved.");
    await page.setViewportSize({ width: 375, height: 740 });
    await photograph(page, "studio-phone");
  });

  it("serves a file whose name ends in half an emoji, and outlives any change to a request", async () => {
    const send = (name: string, args: unknown) =>
      fetch(`${url}/api/${name}`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify(args),
      });
    const file = { mediaType: "image/png", name: "mug \ud83d", data: "cG5n" };
    expect(await (await send("file", { file })).text()).toBe("png");

    const run = await (await send("start", { agent: "refund", input: { orderId: "7" } })).json();
    const { pid } = (await (await send("watch", {})).json()).project;
    const calls = Object.entries({
      runs: { agent: "refund", state: "receive" },
      start: { agent: "refund", input: { orderId: null }, memo: { tenant: "a" } },
      graph: { agent: "refund", run },
      step: { run, step: 1 },
      calls: { run },
      origin: { run },
      bug: { run },
      askAgain: { run, step: 2, prompt: "Be brief." },
      saveCase: { run, name: "seven" },
      fork: { run, step: 1, dryRun: true },
      act: { run, action: { do: "decide", approval: "a", verdict: "approve", args: {} } },
      file: { file },
    }).map(([name, args]) => hostile(args).map((it) => [name, it] as const));
    for (const [name, args] of fc.sample(fc.oneof(...calls), { seed: 28, numRuns: 80 }))
      expect([200, 400], `${name} ${JSON.stringify(args)}`).toContain((await send(name, args)).status);
    expect((await (await send("watch", {})).json()).project).toMatchObject({ pid, status: "ready" });
  });
});
