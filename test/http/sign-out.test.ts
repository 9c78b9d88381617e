// A request that waits is authorized again before it tells anything. The model is scripted.
import { AsyncLocalStorage } from "node:async_hooks";
import { chatHandler } from "stateline/http";
import { expect, it } from "vitest";
import { until } from "../support/rig.js";
import { callerOf, connectMcp } from "./assistant.js";
import { shop } from "./shop.fixture.js";
import { choose, held, startSite } from "./site.js";

/** What `authorize` gives for a chat from now on, and how often it has been asked. */
const [changed, asked] = [new Map<string, () => unknown>(), new Map<string, number>()];
function authorize(_request: Request, run: string) {
  asked.set(run, (asked.get(run) ?? 0) + 1);
  return changed.has(run) ? changed.get(run)!() : { run, by: { id: "ann" }, start: { input: {} } };
}
const { rig, script, origin, asOwner, post } = await startSite({ handler: { authorize } });
const hello = { id: "m1", role: "user", parts: [{ type: "text", text: "Hi." }], content: "Hi." };

it.each([
  ["signed out", 401, () => new Response("Sign in.", { status: 401 })],
  ["lost the chat", 404, () => undefined],
  ["become someone else", 404, (run: string) => ({ run, by: { id: "bob" } })],
])("gives no news to a page whose user has %s", async (_name, status, access) => {
  const id = script.add(choose("desk"));
  await (await post("/data", { id, messages: [hello] })).text();
  const run = rig.client.get(id);
  const { seq } = await run.settled();
  asked.delete(id);
  const waiting = asOwner(`/data/${id}?after=${seq}`);
  await until(() => asked.get(id));
  changed.set(id, () => access(id));
  await run.reply("The news.", { by: { id: "clerk" } });
  expect((await waiting).status).toBe(status);
});

it.each(["/data", "/agui", "/mcp"])("ends an answer of %s that is under way", async (api) => {
  const answer = held("Wait", "The news.");
  const id = script.add(answer.line);
  const told =
    api === "/mcp"
      ? callerOf(await connectMcp(`${origin}${api}`, {}), id)("say", { text: "Hi." }).then(JSON.stringify)
      : post(api, { id, threadId: id, runId: "r", messages: [hello] }).then((response) => response.text());
  await until(() => script.requestsOf(id).length);
  changed.set(id, () => new Response("Sign in.", { status: 401 }));
  answer.open();
  expect(await told).toContain("no longer have access");
  expect(await told).not.toContain("The news.");
});

it("asks again in the request's async context, where a framework may keep its cookies", async () => {
  const user = new AsyncLocalStorage<string>();
  const handler = chatHandler({
    client: rig.client,
    agent: shop,
    authorize: (request, run) => (user.getStore() ? authorize(request, run) : undefined),
  });
  const body = JSON.stringify({ id: script.add("Hello."), messages: [hello] });
  const request = new Request(`${origin}/api/chat`, {
    method: "POST",
    body,
    headers: { "content-type": "application/json" },
  });
  expect(await (await user.run("ann", () => handler(request))).text()).toContain("Hello.");
});
