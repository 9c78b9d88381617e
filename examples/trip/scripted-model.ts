// A SCRIPTED stand-in for a model, so that the example runs with no key. It shows nothing about a real model's quality.
import type { Model, ModelMessage, ModelReply } from "stateline/worker";
import { trip } from "./agent.js";

const Offers = trip.contract.data.shape.offers.unwrap();
const DAY = /\d{4}-\d\d-\d\d/;
const ROUTE = /from (\w+) to (\w+)/i;
const FLIGHT = /SL\d+/i;
const GIVING_UP = /cancel|forget it/i;
const WANTS_PERSON = /\b(person|human)\b/i;

const call = (name: string, args: object): ModelReply => ({ text: "", calls: [{ name, args }] });

/** What the traveller has said since the agent last spoke or finished a step. */
function unanswered(messages: readonly ModelMessage[]): string {
  const settled = messages.findLastIndex((message) =>
    message.role === "tool" ? message.name !== "choose" : message.role === "assistant" && message.content !== "",
  );
  return messages
    .slice(settled + 1)
    .flatMap((message) => (message.role === "user" && !message.note ? [message.content] : []))
    .join(" ");
}

export const scriptedModel: Model = {
  name: "scripted",
  async generate({ run, messages, tools }) {
    if (tools.some(({ name }) => name === "verdict"))
      return call("verdict", { answer: verdictOn(String(run.data.answer)) });
    const said = unanswered(messages);
    if (GIVING_UP.test(said)) return call("choose", { to: "dropped", reason: said });
    if (WANTS_PERSON.test(said)) return call("choose", { to: "desk", reason: said });

    const [day] = DAY.exec(said) ?? [];
    const [, from, to] = ROUTE.exec(said) ?? [];
    const [id] = FLIGHT.exec(said) ?? [];
    if (day ?? from) return call("record", { from, to, day });
    if (run.state === "dates") return { text: "Where and when? For example: from Oslo to Rome on 2040-05-14." };
    if (run.state === "confirm" && id) return call("choose", { to: "pick", reason: said });
    if (run.state === "ticketing") return { text: "The seat is paid for, and your ticket is on its way." };
    if (run.state !== "pick") return { text: "I know only the flight's time and its price." };
    if (id) return call("finish", { id: id.toUpperCase() });
    const offers = Offers.parse(run.data.offers).map(({ id, price }) => `${id} for $${price}`);
    return { text: `Which flight would you like? ${offers.join(", ")}.` };
  },
};

function verdictOn(answer: string): string {
  if (/^yes( please)?\W*$/i.test(answer)) return "yes";
  return /^no\b/i.test(answer) ? "no" : "unclear";
}
