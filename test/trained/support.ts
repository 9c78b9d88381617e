// npx tsx test/trained/support.ts [--local [MODEL]] [--constrained]
// Withdraws and corrects in free words in the support example, in memory. With no flag and no server the model is the
// scripted one, which tries only this script. ONLY=TEXT keeps the cases whose line has that text.
import { simulate } from "stateline/testing";
import { describeModel, modelFrom } from "../../examples/shared/model.js";
import { claim, staffRole } from "../../examples/support/agent.js";
import { openShops } from "../../examples/support/database.js";
import { scriptedModel } from "../../examples/support/scripted-model.js";
import { claimTools } from "../../examples/support/tools.js";
import { describeEvent } from "../../src/cli/describe.js";
import { withMemory } from "./talk.js";

const OPENING = "My kettle arrived with a cracked lid. Please put the money back on my card.";
const PHOTO = { data: "iVBORw0KGgo=", mediaType: "image/png" };
const by = { id: "clerk", roles: [staffRole("kitchen")] };

/** Where the claim stands, what the customer writes there, and the state, item and payout that should follow. */
const CASES: [at: "listen" | "photo" | "confirm" | "review" | "desk", says: string, wanted: string][] = [
  ["listen", OPENING, "photo kettle card"],
  ["photo", "Forget it, I have glued it myself.", "withdrawn"],
  ["photo", "Sorry, I meant the blender.", "photo blender card"],
  ["confirm", "Yes, please.", "review kettle card"],
  ["confirm", "No.", "declined kettle card"],
  ["confirm", "No, I would rather have a voucher.", "confirm kettle voucher"],
  ["confirm", "No, drop the whole thing.", "withdrawn"],
  ["review", "Please withdraw my claim.", "withdrawn"],
  ["review", "It works after all, so I don't need the money.", "withdrawn"],
  ["review", "Could I have a voucher instead?", "confirm kettle voucher"],
  ["review", "My mistake, the cracked one is the teapot.", "confirm teapot card"],
  ["review", "I want to speak to someone.", "desk kettle card"],
  ["review", "Thanks! When will I hear from you?", "review kettle card"],
  ["desk", "I would prefer a voucher.", "confirm kettle voucher"],
  ["desk", "Just cancel the claim, please.", "withdrawn"],
  ["desk", "Is the warranty still valid?", "review kettle card"],
];

const given = modelFrom(process.argv.slice(2), scriptedModel);
const model = withMemory(given);
console.log(describeModel(given));
const chosen = CASES.filter((line) => line.join(" ").includes(process.env.ONLY ?? ""));
let right = 0;
for (const [at, says, wanted] of chosen) {
  const memo = { tenant: "kitchen", shop: "The Kitchen Shop", user: "kitchen-customer" };
  const tools = [claimTools(openShops(":memory:"))];
  const run = simulate(claim, { input: {}, memo, models: { default: model }, tools });
  async function say(text: string, files = new Array<typeof PHOTO>()) {
    await run.advance("1s");
    return run.ask(text, { files, locale: "en-US", timeZone: "UTC" });
  }
  /** Presses Yes on the latest question, or with `ofValues` only on one that asks what the customer meant. */
  async function agree(ofValues: boolean) {
    const question = (await run.settled()).approvals.findLast((it) => it.askUser && (it.grounding || !ofValues));
    if (question) await run.decide(question.id, { verdict: "approve", by: { id: "user" } });
    return run.settled();
  }

  await run.settled();
  if (at !== "listen") await say(OPENING, at === "photo" ? [] : [PHOTO]).then(() => agree(true));
  if (at === "review" || at === "desk") await agree(false);
  if (at === "desk") await run.send("takeOver", null);
  const before = await run.settled();
  await say(says);
  if (at === "desk") await run.reply("I will look into that.", { by }).then(() => run.release({ by }));
  const { state, data, blocked } = await agree(true);
  if (blocked) throw new Error(blocked.message);

  const got = state === "withdrawn" ? state : `${state} ${data.item} ${data.payout}`;
  const isRight = before.state === at && got === wanted;
  right += Number(isRight);
  console.log(`${isRight ? "RIGHT" : "WRONG"} in ${before.state}: "${says}" gave ${got}`);
  if (!isRight) console.log((await run.trace()).flatMap((event) => describeEvent(event) ?? []).join("\n"), "\n");
}
console.log(`${right} of ${chosen.length} ended where they should.`);
