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

const photo = [{ data: "iVBORw0KGgo=", mediaType: "image/png" }];

/** A claim in which the customer has said these things. With no photo it waits for one. */
async function claimAfter(lines: string[], { shops = openShops(":memory:"), id = "a", files = photo } = {}) {
  const run = simulate(claim, { id, input: {}, memo, models: { default: scriptedModel }, tools: [claimTools(shops)] });
  async function say(text: string, options = {}) {
    await run.advance("1s");
    return run.ask(text, options);
  }
  await run.settled();
  for (const [index, line] of lines.entries()) await say(line, index === 0 ? { files } : {});
  return { run, say, shops };
}

const KETTLE = "My kettle is cracked. To my card.";

/** A claim that the customer has confirmed, and a way for staff to approve it. */
async function confirmed(shops: Shops, id: string, item: string) {
  const { run } = await claimAfter([`My ${item} is cracked. To my card.`, "Yes."], { shops, id });
  const [asked] = (await run.settled()).approvals;
  async function approve(cents: number) {
    await run.decide(asked.id, { verdict: "approve", by, args: { ...asked.subject, cents } });
    return run.settled();
  }
  return { run, approve };
}

it("reaches every state, whatever the model and the customer do", async () => {
  const report = await explore(claim, {
    memo,
    samples: { item: ["kettle"], cents: [4500] },
    messages: ["No."],
    walks: 300,
  });
  expect(report.unreachedStates).toEqual([]);
});

it("pays for an item once, though two claims for it are approved, and pays for another item of the order", async () => {
  const shops = openShops(":memory:");
  const [first, second] = [await confirmed(shops, "a", "kettle"), await confirmed(shops, "b", "kettle")];
  expect(await first.approve(4500)).toMatchObject({ state: "paid" });
  expect(await second.approve(4000)).toMatchObject({ state: "refused", output: { paidCents: 0 } });
  expect((await second.run.status()).replies.at(-1)).toContain("Your kettle has already been refunded.");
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
  ["listen", []],
  ["confirm", [KETTLE]],
  ["declined", [KETTLE, "No."]],
  ["review", [KETTLE, "Yes."]],
])("lets the customer withdraw in %s, in words or by the button", async (state, lines) => {
  const [inWords, byButton] = [await claimAfter(lines), await claimAfter(lines)];
  expect((await byButton.run.status()).state).toBe(state);
  await byButton.run.send("withdraw", null);
  expect((await byButton.run.settled()).state).toBe("withdrawn");
  expect((await inWords.say("Please withdraw my claim.")).state).toBe("withdrawn");
});

it("says that it has paid, if the withdrawal comes while it pays", async () => {
  const shops = openShops(":memory:");
  const { run, approve } = await confirmed(shops, "a", "kettle");
  shops.exec("CREATE TRIGGER down BEFORE INSERT ON refunds BEGIN SELECT RAISE(ABORT, 'Down.'); END");
  const { blocked } = await approve(1200);
  await run.send("withdraw", null);
  shops.exec("DROP TRIGGER down");
  await run.resolve(blocked.call, { retry: true });
  expect(await run.settled()).toMatchObject({ state: "paid", output: { paidCents: 1200 } });
});

it.each([
  [[KETTLE], "Sorry, it was the teapot."],
  [[KETTLE, "No."], "It was the teapot."],
  [[KETTLE, "Yes."], "Sorry, it was the teapot."],
])("after %j, corrects the item and asks again", async (lines, correction) => {
  const { say } = await claimAfter(lines);
  const { approvals } = await say(correction);
  expect(approvals.map(({ reason }) => reason)).toEqual(["Shall I claim $28.00 for your teapot, paid back by card?"]);
});

it("goes on with a claim to which the customer first said no", async () => {
  const { run } = await claimAfter([KETTLE, "No.", "Go ahead as it is.", "Yes."]);
  expect((await run.status()).state).toBe("review");
});

it("takes no text file for a photo", async () => {
  const files = [{ data: "aGk=", mediaType: "text/plain" }];
  const { say } = await claimAfter([KETTLE], { files });
  expect(await say("", { files })).toMatchObject({ state: "photo", replies: [expect.stringContaining("not a photo")] });
});

it("acts on the photo and the correction of a take-over, which staff have answered", async () => {
  const { run, say } = await claimAfter([KETTLE, "I want to talk to a person."], { files: [] });
  await say("Make it a voucher.");
  await say("", { files: photo });
  await run.reply("Will do.", { by });
  await run.release({ by });
  const { replies, data } = await run.settled();
  expect(replies).toContain("You are back with the assistant, and your claim goes on.");
  expect([replies.at(-1), data.photos.length]).toEqual([
    "Shall I claim $45.00 for your kettle, paid back by voucher?",
    1,
  ]);
});

it("pays nothing past a withdrawal during a take-over", async () => {
  const { run } = await claimAfter([KETTLE, "Yes.", "I want to talk to a person.", "Please withdraw my claim."]);
  await run.reply("As you wish.", { by });
  await run.release({ by });
  expect((await run.settled()).state).toBe("withdrawn");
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
