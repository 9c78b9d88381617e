// The worker's options. `stateline dev` and `stateline worker` find this module beside agent.ts.
import { implement, openai, type Model } from "stateline/worker";
import { expense } from "./agent.js";

/** A SCRIPTED stand-in, so that the project runs with no key. It shows nothing about a real model. */
const scripted: Model = {
  name: "scripted",
  async generate({ messages, tools, run }) {
    // Before the payment, a model is asked about any message that has come since the claim.
    if (tools[0]?.name === "objection") {
      const answer = /^thank/i.test(String(run.data.messages)) ? "none" : "objects";
      return { text: "", calls: [{ name: "objection", args: { answer } }] };
    }
    const said = messages.findLast((message) => message.role === "user" && !message.note)?.content ?? "";
    const [, purpose, amount] = /^(.+?)\W*\$(\d[\d,]*(?:\.\d+)?)/.exec(said) ?? [];
    if (!amount) return { text: "Please write it like this: Train to Oslo, $240" };
    return { text: "", calls: [{ name: "record", args: { purpose, dollars: Number(amount.replaceAll(",", "")) } }] };
  },
};

const { OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_MODEL } = process.env;

export const agents = new URL("./agent.ts", import.meta.url);

export const models = {
  default: OPENAI_API_KEY || OPENAI_BASE_URL ? openai({ model: OPENAI_MODEL || "gpt-5-mini" }) : scripted,
};

export const tools = [
  implement(expense, {
    // This pays nobody. Call your payment service here, and give it the key: a retry has the same one.
    pay: (_claim, { idempotencyKey }) => ({ receipt: `receipt-${idempotencyKey}` }),
  }),
];
