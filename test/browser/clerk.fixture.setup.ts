// A scripted model, a tool and a channel. A test steers them by files in the working folder.
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { DeliveryError, implement, ModelError, type DeliverHandler, type Model } from "stateline/worker";
import { clerk, payer, teller } from "./clerk.fixture.js";

const scripted: Model = {
  name: "scripted",
  price: { input: 1, output: 5 },
  async generate({ system, messages, tools }, { onText, signal }) {
    const usage = { inputTokens: 400, outputTokens: 20 };
    const call = (name: string, args: object) => ({ text: "", calls: [{ name, args }], usage });
    if (existsSync("no-key")) throw new ModelError("setup", "The key is wrong.");
    if (existsSync("model-down")) throw new Error("The provider is <b>overloaded</b>.");
    if (tools[0]?.name === "objection")
      return call("objection", { answer: system.includes("wary") ? "objects" : "none" });
    const unit = system.includes("cents") ? 100 : 1;
    if (tools.some(({ name }) => name === "wire")) return call("wire", { amount: 7 * unit });
    while (existsSync("model-slow")) {
      onText("Let me see");
      await sleep(50, undefined, { signal });
    }
    const last = messages.findLast((message) => !(message.role === "user" && message.note));
    const amount = last?.role === "user" && /\d+/.exec(last.content)?.[0];
    if (!amount) return { text: "I hear you.", usage };
    return call("record", { amount: Number(amount) * unit });
  },
};

export const models = { default: scripted, stable: { ...scripted, stablePrefix: true } };

function wire({ amount }: { amount: number }): string {
  if (existsSync("bank-down")) throw new Error("The bank hung up.");
  appendFileSync("ledger", `${amount}\n`);
  return "R-1";
}

export const tools = [implement(clerk, { wire }), implement(payer, { wire }), implement(teller, { wire })];

export const deliver: DeliverHandler = ({ memo }) => {
  if (memo.phone === "none") throw new DeliveryError("The run has no phone number.");
  if (memo.phone && existsSync("phone-down")) throw new Error("The gateway is down.");
};
