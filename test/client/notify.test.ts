import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { webhook, type Notification, type NotifyHandler } from "stateline/worker";
import { afterAll, describe, expect, test } from "vitest";
import { gate as latch, statusWhere, until } from "../support/rig.js";
import { escalating, hasty, pair, single } from "./fixtures/office.js";
import { approve, GATES, openOffice, reject } from "./office.js";

const posts: { path: string; headers: Record<string, string>; body: string }[] = [];
const receiver = createServer(async (request, response) => {
  const path = request.url!;
  posts.push({ path, headers: request.headers as Record<string, string>, body: await text(request) });
  const isFirst = posts.filter((post) => post.path === path).length === 1;
  if (path.startsWith("/moved")) response.writeHead(307, { location: "/elsewhere" });
  else if (path === "/flaky" && isFirst) response.writeHead(503);
  response.end("the receiver's own words");
}).listen(0, "127.0.0.1");
await once(receiver, "listening");
const origin = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
const secret = `whsec_${randomBytes(32).toString("base64")}`;

const heard: Notification[] = [];
/** What the handler does first, by run id. */
const handlers = new Map<string, NotifyHandler>();
const office = await openOffice({
  async notify(notification, context) {
    await handlers.get(notification.rootId)?.(notification, context);
    heard.push(notification);
  },
});
const { ask, client, paid } = office;
afterAll(async () => {
  await office.close();
  receiver.close();
});

const finance = approve("f1", "finance");
const mended = latch();

/** A handler may hear one notification twice, so this goes by their ids. A run's end has a lane of its own, and is left out. */
function hear(run: { id: string }, count: number) {
  return until(() => {
    const own = heard.filter(({ rootId, type }) => rootId === run.id && type !== "run.ended");
    const distinct = [...new Map(own.map((it) => [it.id, it])).values()];
    return distinct.length >= count && distinct;
  });
}

async function askWith(handler: NotifyHandler, note?: string) {
  const id = `run-${crypto.randomUUID()}`;
  handlers.set(id, handler);
  const run = await client.start(single, { id, input: { gate: "tool", note } });
  return { run, approval: (await run.settled()).approvals[0]!.id };
}

describe.concurrent("the notification handler", () => {
  test.each(GATES)("hears a %s's approval open, escalate and close, in order", async (gate) => {
    const { run, id, approval } = await ask(escalating, gate);
    await statusWhere(run, ({ approvals }) => approvals[0]?.roles.includes("cfo"));
    await run.decide(id, finance);
    expect(await hear(run, 3)).toMatchObject([
      { type: "approval.opened", agent: "escalating", at: approval.requestedAt, approval },
      { type: "approval.escalated", approval: { id, roles: ["finance", "cfo"] } },
      { type: "approval.closed", outcome: "approved", approval: { id, votes: [finance] } },
    ]);
  });

  test("hears how an approval closed", async () => {
    const runs = await Promise.all([ask(hasty, "tool"), ask(single, "tool"), ask(single, "tool"), ask(pair, "tool")]);
    const [, rejected, withdrawn, replaced] = runs;
    await rejected.run.decide(rejected.id, reject("f1", "finance"));
    await withdrawn.run.cancel();
    await replaced.run.decide(replaced.id, { ...finance, args: { amount: 150 } });
    const lists = await Promise.all(runs.map(({ run }) => hear(run, run === replaced.run ? 3 : 2)));
    const outcomes = lists.map((list) => list.flatMap((it) => (it.type === "approval.closed" ? it.outcome : [])));
    expect(outcomes).toEqual([["expired"], ["rejected"], ["withdrawn"], ["replaced"]]);
  });

  test.each<[string, NotifyHandler]>([
    ["throws", () => Promise.reject(new Error("Mail is down."))],
    ["hangs", () => mended.opened],
  ])("that %s holds nothing up, and a courier goes on after the run has ended", async (how, broken) => {
    const { run, approval } = await askWith(broken);
    await run.decide(approval, finance);
    await run.send("close", null);
    await run.result();
    expect([paid(run), heard.filter(({ rootId }) => rootId === run.id)]).toEqual([[200], []]);

    const { events } = await office.temporal.workflow.getHandle(run.id).fetchHistory();
    const couriers = events!.flatMap((it) => it.startChildWorkflowExecutionInitiatedEventAttributes?.workflowId ?? []);
    // The approval has a lane of its own, and so has the run's end.
    expect(couriers).toHaveLength(2);
    handlers.delete(run.id);
    if (how === "hangs") mended.open();
    for (const courier of couriers) await office.temporal.workflow.getHandle(courier).result();
    expect((await hear(run, 2)).map(({ type }) => type)).toEqual(["approval.opened", "approval.closed"]);
    expect(heard).toContainEqual(expect.objectContaining({ rootId: run.id, type: "run.ended" }));
  });
});

describe("webhook", () => {
  test("posts what the standardwebhooks package verifies, and repeats the id on a retry", async () => {
    const headers = { Authorization: "Bearer t0ken", "Content-Type": "text/plain" };
    const { run, approval } = await askWith(webhook({ url: `${origin}/flaky`, secret, headers }), "Zoë 💶");
    await hear(run, 1);
    const [first, second] = posts.filter(({ path }) => path === "/flaky");
    expect(second!.headers).toMatchObject({
      "webhook-id": first!.headers["webhook-id"],
      authorization: "Bearer t0ken",
      "content-type": "application/json",
    });
    expect(new Webhook(secret).verify(second!.body, second!.headers)).toMatchObject({
      type: "approval.opened",
      timestamp: expect.stringMatching(/^\d{4}-.*Z$/),
      data: { agent: "single", rootId: run.id, approval: { id: approval, subject: { to: "Zoë 💶" } } },
    });
    expect(() => new Webhook(secret).verify(second!.body.replace("200", "900"), second!.headers)).toThrow("signature");
  });

  test("follows no redirect, and its error holds neither the URL nor the answer", async () => {
    const { run } = await ask(single, "state");
    const post = webhook({ url: `${origin}/moved?token=t0ken`, secret });
    await expect(post((await hear(run, 1))[0]!, { signal: new AbortController().signal })).rejects.toThrow(
      /^The webhook's receiver answered 307\.$/,
    );
    expect(posts.map(({ path }) => path)).not.toContain("/elsewhere");
  });

  test.each([
    ["url", { url: "hooks" }],
    ["url", { url: origin.replace("//", "//me:t0ken@") }],
    ["secret", { secret: "whsec_t0ken" }],
    ["headers", { headers: { authorization: "t0ken\nx" } }],
  ])("refuses a bad %s at once, without quoting it", (option, bad) => {
    const make = () => webhook({ url: origin, secret, ...bad });
    expect(make).toThrow(`\`${option}\``);
    expect(make).not.toThrow("t0ken");
  });
});
