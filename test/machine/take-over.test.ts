// What a machine learns of a take-over, a message's files, a rejection and a side chat's failure. The model is scripted.
import { agent, tool } from "stateline";
import { scriptedModel, simulate, type ScriptLine } from "stateline/testing";
import { implement } from "stateline/worker";
import { expect, it } from "vitest";
import { z } from "zod";

const by = { id: "clerk" };
const files = [{ data: "iVBORw0KGgo=", mediaType: "image/png" }];

async function start(lines: ScriptLine[], passOn = true) {
  const claim = agent({
    name: "claim",
    input: z.object({}),
    data: z.object({ payout: z.string().optional(), caption: z.string().optional(), why: z.string().optional() }),
    output: z.null(),
    events: { takeOver: z.null() },
    tools: { pay: tool({ description: "Pay.", effect: "once", input: z.object({}), output: z.null() }) },
  }).machine({
    init: () => ({}),
    initial: "listen",
    on: { takeOver: "desk" },
    meanwhile: { prompt: "Answer.", errorReply: ({ data }) => `Sorry. It is still by ${data.payout}.` },
    correctable: ["payout"],
    policies: { pay: { approval: { reason: "Pay?", deadline: "1d" } } },
    states: {
      listen: { kind: "model", chat: true, prompt: "Ask.", collect: ["payout"], next: "photo" },
      photo: {
        kind: "wait",
        on: {
          message: {
            to: "pay",
            when: ({ attached }) => attached.length > 0,
            update: ({ text }) => ({ caption: text }),
          },
        },
      },
      pay: {
        kind: "action",
        tool: "pay",
        args: () => ({}),
        next: "done",
        rejected: { to: "done", update: ({ vote }) => ({ why: vote ? `${vote.by.id}: ${vote.comment}` : "no vote" }) },
      },
      desk: { kind: "human", reason: "Talk.", passOn, next: "$back" },
      done: { kind: "final", output: () => null },
    },
  });
  const model = scriptedModel([{ call: "record", args: { payout: "card" } }, ...lines]);
  const run = simulate(claim, {
    input: {},
    models: { default: model },
    tools: [implement(claim, { pay: () => null })],
  });
  await run.ask("By card.");
  return { run, model };
}

it("passes on a correction that staff have answered, after the exchange as it was", async () => {
  const { run, model } = await start([{ call: "record", args: { payout: "voucher" } }]);
  await run.send("takeOver", null);
  expect((await run.ask("A voucher, please.")).approvals[0].unread).toEqual(["A voucher, please."]);
  await run.reply("Of course.", { by });
  await run.reply("Anything else?", { by });
  expect((await run.settled()).approvals[0].unread).toBeUndefined();
  await run.ask("No.");
  await run.release({ by });
  expect(await run.settled()).toMatchObject({ state: "photo", data: { payout: "voucher" } });
  const read = model.requests[1].messages.map(({ content }) => content);
  expect(read.flatMap((text) => /A voucher|Of course|Anything else|handed the|^No\./.exec(text) ?? [])).toEqual([
    ...["A voucher", "Of course", "Anything else"],
    ...["handed the", "A voucher", "No."],
  ]);
});

it("passes a photo on to the handler that waits for it, and the message before it to the side chat", async () => {
  const { run, model } = await start(["Hello."]);
  await run.send("takeOver", null);
  await run.say("Hi.");
  await run.say("The lid.", { files });
  await run.reply("Thanks.", { by });
  await run.release({ by });
  expect(await run.settled()).toMatchObject({
    state: "pay",
    data: { caption: "The lid." },
    replies: ["Thanks.", "Hello."],
  });
  model.assertDone();
});

it("keeps from the next state what staff have answered, without `passOn`", async () => {
  const { run } = await start([], false);
  await run.send("takeOver", null);
  await run.say("The lid.", { files });
  await run.reply("Thanks.", { by });
  await run.release({ by });
  expect(await run.settled()).toMatchObject({ state: "photo", replies: ["Thanks."] });
});

it("gives an action's `rejected` route the vote, and none when time has run out", async () => {
  const [rejected, expired] = [(await start([])).run, (await start([])).run];
  const { approvals } = await rejected.ask("", { files });
  await rejected.decide(approvals[0].id, { verdict: "reject", by, comment: "Too old." });
  await expired.ask("", { files });
  await expired.advance("2d");
  expect([(await rejected.settled()).data.why, (await expired.settled()).data.why]).toEqual([
    "clerk: Too old.",
    "no vote",
  ]);
});

it("sends `errorReply` when a side chat fails", async () => {
  const { run } = await start(["", "", ""]);
  expect(await run.ask("Any news?")).toMatchObject({ state: "photo", replies: ["Sorry. It is still by card."] });
});
