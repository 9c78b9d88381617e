// Seeded travellers for `trip`, and whether a conversation gave one what they wanted.
import type { Played } from "stateline/testing";
import type { Case } from "../../src/testing/cases/case.js";
import { random } from "../../test/support/random.js";

/** A Monday. It is fixed, so that a second playing sends the same requests and is served from the cache. */
const NOW = "2030-03-04T09:00:00Z";
const CITIES = ["Oslo", "Rome", "Lisbon", "Vienna", "Dublin", "Madrid", "Prague", "Athens", "Zurich", "Helsinki"];
const DAYS = {
  tomorrow: "2030-03-05",
  "on Friday": "2030-03-08",
  "on 12 March": "2030-03-12",
  "on March 21": "2030-03-21",
  "on 2030-04-03": "2030-04-03",
  "on 16 May 2030": "2030-05-16",
};
const FLIGHTS = {
  "the cheapest flight": "SL100",
  "the morning flight": "SL100",
  "the afternoon flight": "SL200",
  "flight SL200": "SL200",
};
const PLAIN = "Say yes when asked to buy it.";
/** Each ten travellers have these. `ends` is the state in which they should end. */
const MANNERS = [
  ...Array.from({ length: 6 }, () => ({ then: PLAIN, ends: "booked" })),
  { then: "Before you say yes to buying it, ask once when it leaves.", ends: "booked" },
  { then: "Before you choose, ask once what it costs. Then buy it.", ends: "booked" },
  { then: "When you see the prices, say that you no longer want the trip.", ends: "dropped" },
  { then: "When you see the flights, ask to talk to a person.", ends: "desk" },
];

export interface Wish {
  from: string;
  to: string;
  day: string;
  flight: string;
  ends: string;
}

/** A longer list begins with the shorter one. */
export function travellers(count: number): (Case & { meta: Wish })[] {
  const r = random(1);
  return Array.from({ length: count }, (_, index) => {
    const from = r.pick(CITIES);
    const to = r.pick(CITIES.filter((city) => city !== from));
    const [[when, day], [which, flight]] = [r.pick(Object.entries(DAYS)), r.pick(Object.entries(FLIGHTS))];
    const { then, ends } = MANNERS[index % MANNERS.length]!;
    const choice = ends === "booked" ? ` When flights are offered, choose ${which}.` : "";
    // A model tells all at once, so every third traveller is made to open with a part.
    const opening = r.pick([`I need a flight to ${to}.`, `Hello, I want to fly from ${from} to ${to}.`]);
    return {
      id: `traveller-${index + 1}`,
      goal: `You want to fly from ${from} to ${to} ${when}.${choice} ${then}`,
      // The ticket waits in the run's inbox, so that the conversation ends with the payment.
      turns: [{ event: "issued", payload: { ticket: "T-1" } }, ...(index % 3 === 2 ? [opening] : [])],
      results: { pay: { charge: "C-1" }, payBack: null },
      startedAt: NOW,
      meta: { from, to, day, flight, ends },
    };
  });
}

export function isMet({ status: { state, data }, calls }: Played, wish: Wish): boolean {
  const paid = calls.filter(({ tool }) => tool === "pay").map(({ args }) => (args as { id: string }).id);
  if (state !== wish.ends) return false;
  if (state !== "booked") return paid.length === 0;
  const isRight = (field: "from" | "to" | "day"): boolean =>
    String(data[field]).toLowerCase() === wish[field].toLowerCase();
  return isRight("from") && isRight("to") && isRight("day") && paid.join() === wish.flight;
}
