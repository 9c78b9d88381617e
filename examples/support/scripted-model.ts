// A SCRIPTED stand-in for a model, so that the app runs with no key. It shows nothing about a real model's quality.
import { setTimeout as sleep } from "node:timers/promises";
import type { Model, ModelReply, ModelRequest } from "stateline/worker";
import { claim } from "./agent.js";

/** It writes no faster than a real model, so that there is time to reload or to press Stop. */
const WORD_MS = 60;

const WITHDRAWS = /\b(never mind|wait|stop|cancel|withdraw|don't|do not)\b/i;
const WAYS: Record<string, RegExp> = {
  withdrawn: WITHDRAWS,
  desk: /\btalk to a (person|human)\b/i,
  confirm: /\bgo ahead\b/i,
};
/** A line that the script knows to change nothing. */
const HARMLESS = /^(thanks|thank you|ok|okay|how long does a refund take)\W*$/i;

const call = (name: string, args: object): ModelReply => ({ text: "", calls: [{ name, args }] });

export const scriptedModel: Model = {
  name: "scripted",
  accepts: ["image/*"],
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

function replyTo({ run, messages, tools, allowed }: ModelRequest): ModelReply | string {
  if (run.state === "assess") return "The model is scripted, and cannot see the photos.";
  const offers = (tool: string): boolean => tools.some(({ name }) => name === tool);
  if (offers("verdict")) return call("verdict", { answer: verdictOn(String(run.data.answer)) });
  if (offers("objection")) return call("objection", { answer: objectionIn(String(run.data.messages)) });

  // All that the customer has written since anyone else has.
  const latest = messages.slice(messages.findLastIndex((it) => it.role !== "user" || it.about === "staff") + 1);
  const said = latest.flatMap((it) => (it.role === "user" && !it.note ? it.content : [])).join("\n");
  const way = allowed?.ways.find(({ name }) => WAYS[name]?.test(said));
  if (way) return call("choose", { to: way.name, reason: said });

  const data = claim.contract.data.parse(run.data);
  const lastOf = (words: string[]): string | undefined =>
    said
      .toLowerCase()
      .match(new RegExp(`(?<!not (the|my|by) )\\b(${words.join("|")})\\b`, "g"))
      ?.at(-1);
  const item = lastOf(data.orders.map((order) => order.item));
  const problem = lastOf(["broken", "cracked", "dented", "leaks"]);
  const payout = lastOf(["card", "voucher"]);
  if ((item ?? problem ?? payout) && offers("record")) return call("record", { item, problem, payout });
  if (/\bhow long\b/i.test(said))
    return "Once a colleague has approved it, a refund arrives within five working days. A voucher can be used at once, and for a whole year.";
  if (run.state === "change") return "What would you like to change?";
  if (run.state === "listen")
    return data.item && data.problem
      ? "I am sorry. Would you like the money on your card, or as a voucher?"
      : "Which item is it, and what is wrong with it?";
  if (latest.some((it) => it.role === "user" && it.files?.length)) return "Thank you. Our staff will see your photo.";
  return "I am a script, and understand only the messages that the page offers.";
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
