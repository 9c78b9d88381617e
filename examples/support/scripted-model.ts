// A SCRIPTED stand-in for a model, so that the app runs with no key. It shows nothing about a real model's quality.
import { setTimeout as sleep } from "node:timers/promises";
import type { Model, ModelReply, ModelRequest } from "stateline/worker";
import { claim } from "./agent.js";

/** It writes no faster than a real model, so that there is time to reload or to press Stop. */
const WORD_MS = 60;

const WITHDRAWS = /\b(never mind|wait|stop|cancel|don't|do not)\b/i;
/** A line that the script knows to change nothing. */
const HARMLESS = /^(thanks|thank you|ok|okay|how long does a refund take)\W*$/i;

const call = (name: string, args: object): ModelReply => ({ text: "", calls: [{ name, args }] });

export const scriptedModel: Model = {
  name: "scripted",
  async generate(request, { onText, signal }) {
    const reply = replyTo(request);
    if (typeof reply !== "string") return reply;
    let text = "";
    for (const word of reply.split(/(?= )/)) {
      onText((text += word));
      await sleep(WORD_MS, undefined, { signal });
    }
    return { text };
  },
};

function replyTo({ run, messages, tools }: ModelRequest): ModelReply | string {
  if (run.state === "assess") return "The model is scripted, and cannot see the photos.";
  const last = messages.findLast((message) => !(message.role === "user" && message.note));
  const said = last?.role === "user" ? last.content : "";
  const offers = (tool: string): boolean => tools.some(({ name }) => name === tool);
  if (offers("verdict")) return call("verdict", { answer: verdictOn(String(run.data.answer)) });
  if (offers("objection")) return call("objection", { answer: objectionIn(String(run.data.messages)) });
  if (/\b(person|human)\b/i.test(said)) return call("choose", { to: "desk", reason: said });
  if (WITHDRAWS.test(said)) return call("choose", { to: "withdrawn", reason: said });
  if (/\bhow long\b/i.test(said))
    return "Once a colleague has approved it, a refund arrives within five working days. A voucher can be used at once, and for a whole year.";

  const data = claim.contract.data.parse(run.data);
  const item = data.orders.find((order) => said.toLowerCase().includes(order.item))?.item;
  const problem = /\b(broke|crack|dent|leak)/i.test(said) ? said : undefined;
  const payout = /\b(card|voucher)\b/i.exec(said)?.[1]?.toLowerCase();
  if (item ?? problem ?? payout) return call("record", { item, problem, payout });
  if (run.state !== "listen") return "I am a script, and understand only the messages that the page offers.";
  return data.item && data.problem
    ? "I am sorry. Would you like the money on your card, or as a voucher?"
    : "Which item is it, and what is wrong with it?";
}

/** The answer to a question comes first, and then whatever the customer has written since. */
function verdictOn(text: string): string {
  const [first = "", ...later] = text.split("\n");
  const [, answer = "unclear"] = /^(yes|no)\W*$/i.exec(first) ?? [];
  return later.every((line) => HARMLESS.test(line)) ? answer.toLowerCase() : "unclear";
}

/** Asked before a write, about messages that nobody has read. Only "none" lets the write go on. */
function objectionIn(messages: string): string {
  if (WITHDRAWS.test(messages)) return "objects";
  return messages.split("\n").every((line) => HARMLESS.test(line)) ? "none" : "unclear";
}
