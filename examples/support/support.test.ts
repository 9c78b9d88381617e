// The machine alone, with no server. test/browser/support.test.ts drives the whole app in Chromium.
import { explore, simulate } from "stateline/testing";
import { expect, it } from "vitest";
import { claim, staffRole } from "./agent.js";
import { openShops, type Shops } from "./database.js";
import { scriptedModel } from "./scripted-model.js";
import { claimTools } from "./tools.js";

const memo = { tenant: "kitchen", shop: "The Kitchen Shop", user: "kitchen-customer" };
const by = { id: "clerk", roles: [staffRole("kitchen")] };
const refundsIn = (shops: Shops) => shops.prepare("SELECT item, cents FROM refunds ORDER BY rowid").all();

/** A claim that the customer has confirmed, and a way for staff to approve it. */
async function confirmed(shops: Shops, id: string, item: string) {
  const run = simulate(claim, { id, input: {}, memo, models: { default: scriptedModel }, tools: [claimTools(shops)] });
  await run.settled();
  await run.say(`My ${item} is cracked. To my card.`, { files: [{ data: "iVBORw0KGgo=", mediaType: "image/png" }] });
  await run.settled();
  await run.advance("1s");
  await run.say("Yes.");
  const [asked] = (await run.settled()).approvals;
  async function approve(cents: number) {
    await run.decide(asked.id, { verdict: "approve", by, args: { ...asked.subject, cents } });
    return run.settled();
  }
  return { run, approve };
}

it("reaches every state, whatever the model and the customer do", async () => {
  const report = await explore(claim, { memo, samples: { item: ["kettle"], cents: [4500] }, walks: 200 });
  expect(report.unreachedStates).toEqual([]);
});

it("pays for an item once, though two claims for it are approved, and pays for another item of the order", async () => {
  const shops = openShops(":memory:");
  const [first, second] = [await confirmed(shops, "a", "kettle"), await confirmed(shops, "b", "kettle")];
  expect(await first.approve(4500)).toMatchObject({ state: "paid" });
  expect(await second.approve(4000)).toMatchObject({ state: "refused", output: { paidCents: 0 } });
  await (await confirmed(shops, "c", "teapot")).approve(2800);
  expect(refundsIn(shops)).toEqual([
    { item: "kettle", cents: 4500 },
    { item: "teapot", cents: 2800 },
  ]);
});

it("takes the refusal as final, also after an attempt that had no answer", async () => {
  const shops = openShops(":memory:");
  const [first, second] = [await confirmed(shops, "a", "kettle"), await confirmed(shops, "b", "kettle")];
  await first.approve(4500);
  let attempts = 0;
  shops.function("fail", () => {
    if (++attempts === 1) throw new Error("The disk is busy.");
    return null;
  });
  shops.exec("CREATE TRIGGER flaky BEFORE INSERT ON refunds BEGIN SELECT fail(); END");
  expect(await second.approve(4500)).toMatchObject({ state: "refused" });
  expect(attempts).toBe(2);
});

it("pays nothing past a customer who says to wait", async () => {
  const shops = openShops(":memory:");
  const { run, approve } = await confirmed(shops, "a", "kettle");
  await run.pause({ by });
  await approve(4500);
  await run.say("Wait, no!");
  await run.resume({ by });
  expect([(await run.settled()).state, refundsIn(shops)]).toEqual(["withdrawn", []]);
});

it.each([
  ["objection", { messages: "Thanks!\nOK." }, "none"],
  ["objection", { messages: "Thanks!\nWait, no!" }, "objects"],
  ["objection", { messages: "Thanks, but to my sister's card." }, "unclear"],
  ["verdict", { answer: "Yes.\nThanks!" }, "yes"],
  ["verdict", { answer: "Yes.\nWait, no!" }, "unclear"],
])("has a script that answers %s on %j with %s", async (name, data, answer) => {
  const request = { run: { state: "review", data }, messages: [], tools: [{ name }] };
  expect((await scriptedModel.generate(request, {})).calls).toEqual([{ name, args: { answer } }]);
});
