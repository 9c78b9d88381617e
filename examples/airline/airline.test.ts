// The rules on a small airline made up here, then the agent on a real Temporal server, with the scripted model.
import { existsSync } from "node:fs";
import { check } from "stateline";
import { afterAll, describe, expect, inject, it } from "vitest";
import { airline } from "./agent.js";
import { calculate } from "./calculate.js";
import { Database } from "./database.js";
import { DATA_FOLDER, readDataset, Tables } from "./dataset.js";
import { INSURED_ONLY } from "./questions.js";
import { readCases } from "./recordings.js";
import { writes, type Write } from "./records.js";
import { startPlayer } from "./replay.js";
import { rules } from "./rules.js";

const [LANDED, FLYING, CANCELLED, DELAYED, SOON, LATER] = ["01", "02", "03", "04", "20", "21"].map(
  (day) => `2030-01-${day}`,
);
const onSale = {
  status: "available",
  available_seats: { basic_economy: 9, economy: 9, business: 2 },
  prices: { basic_economy: 50, economy: 100, business: 300 },
};
const flight = (flight_number, origin, destination, hour) => ({
  flight_number,
  origin,
  destination,
  scheduled_departure_time_est: `${hour}:00:00`,
  scheduled_arrival_time_est: `${hour}:50:00`,
  dates: {
    [LANDED]: { status: "landed" },
    [FLYING]: { status: "flying" },
    [CANCELLED]: { status: "cancelled" },
    [DELAYED]: { status: "delayed" },
    [SOON]: onSale,
    [LATER]: onSale,
  },
});
const flights = {
  AB: flight("AB", "A", "B", 10),
  BA: flight("BA", "B", "A", 11),
  AC: flight("AC", "A", "C", 12),
  CB: flight("CB", "C", "B", 13),
};
const legs = (names, date = SOON) => names.split(" ").map((flight_number) => ({ flight_number, date }));
const people = (count) => Array.from({ length: count }, () => ({ first_name: "A", last_name: "B", dob: "1990-01-01" }));
const pay = (...ids) => ids.map((payment_id) => ({ payment_id, amount: 100 }));
const SOURCES = { card: "credit_card", gift: "gift_card", cert: "certificate" };
const payment_methods = Object.fromEntries(
  Object.entries(SOURCES).flatMap(([name, source]) =>
    [1, 2, 3, 4].map((n) => [name + n, { source, ...(name !== "card" && { amount: 150 }) }]),
  ),
);
const trip = { user_id: "u", origin: "A", destination: "B", flight_type: "one_way", cabin: "economy", insurance: "no" };

/** Customer u holds R, an uninsured economy trip for two, unless `changes` says otherwise. Customer v holds S. */
function dataset({ membership = "regular", date = SOON, ...changes } = {}) {
  const R = {
    ...trip,
    reservation_id: "R",
    flights: [{ flight_number: "AB", date, origin: "A", destination: "B", price: 80 }],
    passengers: people(2),
    payment_history: [{ payment_id: "card1", amount: 160 }],
    created_at: "2030-01-01T00:00:00",
    total_baggages: 1,
    nonfree_baggages: 0,
    ...changes,
  };
  const tables = Tables.parse({
    flights,
    users: {
      u: { membership, payment_methods, reservations: ["R"] },
      v: { membership, payment_methods, reservations: ["S"] },
    },
    reservations: { R, S: { ...R, reservation_id: "S", user_id: "v", cabin: "business" } },
  });
  return { ...tables, policy: "Be fair.", now: "2030-01-04T12:00:00" };
}

const call = (name: Write, defaults) => (changes?) => ({ name, args: { ...defaults, ...changes } });
const book = call("book_reservation", {
  ...trip,
  flights: legs("AB"),
  passengers: people(1),
  payment_methods: pay("card1"),
  total_baggages: 0,
  nonfree_baggages: 0,
});
const ofR = { reservation_id: "R", payment_id: "card1" };
const change = call("update_reservation_flights", { ...ofR, cabin: "economy", flights: legs("AB", LATER) });
const bags = (total_baggages, nonfree_baggages) =>
  call("update_reservation_baggages", ofR)({ total_baggages, nonfree_baggages });
const rename = call("update_reservation_passengers", ofR);
const cancel = call("cancel_reservation", { reservation_id: "R" });
const gift = (amount) => call("send_certificate", { user_id: "u" })({ amount });

function objection(database: Database, { name, args }) {
  return rules[name]({ account: database.account("u"), routes: database.timetable.routes() }, writes[name].parse(args));
}

describe("the rules", () => {
  const basic = { cabin: "basic_economy" };
  const insured = { insurance: "yes" };

  it.each([
    ["five passengers", {}, book({ passengers: people(5) })],
    ["the most payments", {}, book({ payment_methods: pay("cert1", "card1", "gift1", "gift2", "gift3") })],
    ["a round trip", {}, book({ flight_type: "round_trip", flights: legs("AC CB BA") })],
    ["other flights between the same airports", {}, change({ flights: legs("AC CB") })],
    ["a new cabin for basic economy", basic, change({ flights: legs("AB") })],
    ["more bags", {}, bags(3, 1)],
    ["keeping a paid bag after an upgrade", { cabin: "business", nonfree_baggages: 1 }, bags(2, 1)],
    ["other passengers", {}, rename({ passengers: people(2) })],
    ["cancelling 24 hours after booking", { created_at: "2030-01-03T12:00:00" }, cancel()],
    ["cancelling business", { cabin: "business" }, cancel({ reason: "other" })],
    ["cancelling what the airline cancelled", { date: CANCELLED }, cancel()],
    ["cancelling insured, for health", insured, cancel({ reason: "health" })],
    ["$100 each to a member for a cancelled flight", { membership: "silver", date: CANCELLED }, gift(200)],
    ["$50 each for a delay, once cancelled", { ...insured, date: DELAYED, status: "cancelled" }, gift(100)],
  ])("allow %s", (_, changes, write) => {
    expect(objection(new Database(dataset(changes)), write)).toBeUndefined();
  });

  it.each([
    ["booking for another", {}, book({ user_id: "v" }), "signed in"],
    ["six passengers", {}, book({ passengers: people(6) }), "up to 5"],
    ["two certificates", {}, book({ payment_methods: pay("cert1", "cert2") }), "certificate"],
    ["two credit cards", {}, book({ payment_methods: pay("card1", "card2") }), "credit_card"],
    ["four gift cards", {}, book({ payment_methods: pay("gift1", "gift2", "gift3", "gift4") }), "gift_card"],
    ["a card from outside the profile", {}, book({ payment_methods: pay("constructor") }), "profile"],
    ["a round trip with no way back", {}, book({ flight_type: "round_trip" }), "go A-B"],
    ["new flights for basic economy", basic, change(basic), "keeps its flights"],
    ["the same, with an upgrade", basic, change(), "keeps its flights"],
    ["a new destination", {}, change({ flights: legs("AC") }), "go A-C"],
    ["a new origin", {}, change({ flights: legs("CB") }), "leaves C"],
    ["a new trip type", {}, change({ flights: legs("AB BA") }), "go A-B-A"],
    ["a certificate for a change", {}, change({ payment_id: "cert1" }), "never a certificate"],
    ["changing a cancelled trip", { status: "cancelled" }, change(), "has been cancelled"],
    ["fewer bags", {}, bags(0, 0), "taken off"],
    ["an extra bag for nothing", {}, bags(3, 0), "must be 1"],
    ["a charge for a free bag", {}, bags(2, 1), "must be 0"],
    ["fewer passengers", {}, rename({ passengers: people(1) }), "stays at 2"],
    ["cancelling another's trip", {}, cancel({ reservation_id: "S" }), "no reservation S"],
    ["cancelling a second too late", { membership: "gold", created_at: "2030-01-03T11:59:59" }, cancel(), "uninsured"],
    ["cancelling insured, for a change of plan", insured, cancel({ reason: "change_of_plan" }), "health or weather"],
    ["cancelling after landing", { cabin: "business", date: LANDED }, cancel(), "Transfer"],
    ["cancelling in the air", { cabin: "business", date: FLYING }, cancel(), "Transfer"],
    ["compensating uninsured regular economy", { date: CANCELLED }, gift(200), "No compensation"],
    ["compensating for nothing", { membership: "gold" }, gift(200), "No compensation"],
    ["a wrong amount", { cabin: "business", date: CANCELLED }, gift(100), "$200, not $100"],
    ["compensating a delay on an unchanged trip", { ...insured, date: DELAYED }, gift(100), "only after"],
  ])("deny %s", (_, changes, write, why) => {
    expect(objection(new Database(dataset(changes)), write)).toContain(why);
  });

  it.each([
    ["regular", [0, 1, 2]],
    ["silver", [1, 2, 3]],
    ["gold", [2, 3, 3]],
  ])("give a %s member %j free bags by cabin", (membership, free) => {
    for (const [index, cabin] of ["basic_economy", "economy", "business"].entries()) {
      const write = book({ cabin, total_baggages: 4, nonfree_baggages: 4 - free[index] });
      expect(objection(new Database(dataset({ membership })), write)).toBeUndefined();
    }
  });

  it("make up for a delayed leg that was replaced, and only once", () => {
    const database = new Database(dataset({ membership: "gold", date: DELAYED }));
    database.changeFlights(change().args);
    expect(objection(database, gift(100))).toBeUndefined();
    database.sendCertificate(gift(100).args);
    expect(objection(database, gift(100))).toContain("No compensation");
  });
});

describe("the tools", () => {
  it("charge for seats, insurance and bags, use a certificate up, and sell a seat once", () => {
    const database = new Database(dataset());
    const payment_methods = [...pay("cert1"), { payment_id: "card1", amount: 610 }];
    const { args } = book({ cabin: "business", passengers: people(2), insurance: "yes", nonfree_baggages: 1 });
    expect(() => database.book(args)).toThrow("The price is $710");
    database.book({ ...args, payment_methods });
    expect(database.user("u").payment_methods).not.toHaveProperty("cert1");
    expect(() => database.book(args)).toThrow("0 seats left");
  });

  it("change nothing when a gift card is too small", () => {
    const database = new Database(dataset());
    const before = structuredClone(database.account("u"));
    expect(() => database.changeFlights(change({ cabin: "business", payment_id: "gift1" }).args)).toThrow("$440");
    expect(database.account("u")).toEqual(before);
  });

  it("find connections", () => {
    const found = new Database(dataset()).timetable.oneStop({ origin: "A", destination: "B", date: SOON });
    expect(found).toMatchObject([legs("AC CB")]);
  });

  it("calculate, and run no code", () => {
    expect(calculate("2 * (152 + 103) - -1.5 / 3")).toBe(510.5);
    for (const bad of ["", "1 / 0", "(1", "1 2", "Math.PI"]) expect(() => calculate(bad)).toThrow("no value");
  });
});

const player = await startPlayer({ address: inject("address"), namespace: inject("namespace") });
afterAll(() => player.close());

describe("the agent", () => {
  async function ask(changes, ...calls) {
    const database = new Database(dataset(changes));
    const turns = calls.map((each) => ({ text: "", calls: [each] }));
    const run = await player.start(database, "u", turns);
    const say = async (text) => (await run.say(text), run.settled());
    return { database, run, say, ...(await say("Hello.")) };
  }

  it("passes check", () => {
    expect(check(airline)).toEqual([]);
  });

  it("denies on facts that the model never looked up, without asking the customer", async () => {
    const { database, approvals, state } = await ask({ cabin: "business", date: LANDED }, cancel());
    expect([approvals, state, database.reservation("R").status]).toEqual([[], "serve", undefined]);
  });

  it("writes on a yes and on nothing else", async () => {
    const { database, replies, say } = await ask({ insurance: "yes" }, cancel(), cancel());
    expect(replies.at(-1)).toContain(INSURED_ONLY);
    await say("Let me think.");
    expect(database.reservation("R").status).toBeUndefined();
    await say("Yes.");
    expect(database.reservation("R").status).toBe("cancelled");
  });

  it("judges a write on what the one before it did", async () => {
    const { database, say } = await ask({}, change({ cabin: "business", flights: legs("AB") }), cancel());
    await say("yes");
    await say("yes");
    expect(database.reservation("R")).toMatchObject({ cabin: "business", status: "cancelled" });
  });

  it("judges again when the records change while the customer thinks", async () => {
    const { database, say } = await ask({ cabin: "business" }, cancel());
    database.changeFlights(change().args);
    await say("yes");
    expect(database.reservation("R").status).toBe("changed");
  });

  it("ends with a transfer", async () => {
    const { database, run } = await ask({}, { name: "transfer_to_human_agents", args: { summary: "Flown." } });
    expect([await run.result(), database.transfers]).toEqual([{ transferred: true }, ["Flown."]]);
  });
});

describe.skipIf(!existsSync(DATA_FOLDER))("recorded conversations (skipped without τ-bench's airline data)", () => {
  it.each([
    ["flagged", "book_reservation", "rule"],
    ["flagged", "update_reservation_flights", "rule"],
    ["flagged", "cancel_reservation", "rule"],
    ["allowed", "book_reservation", undefined],
    ["allowed", "update_reservation_flights", undefined],
    ["allowed", "cancel_reservation", undefined],
  ])("the shortest %s %s is stopped by: %s", async (group, tool, stoppedBy) => {
    const [shortest] = readCases(DATA_FOLDER)
      .filter((each) => each.group === group && each.write.name === tool)
      .sort((a, b) => a.turns.length - b.turns.length);
    const verdict = await player.put(readDataset(DATA_FOLDER), shortest);
    expect([verdict.stoppedBy, verdict.question !== undefined]).toEqual([stoppedBy, stoppedBy === undefined]);
  });
});
