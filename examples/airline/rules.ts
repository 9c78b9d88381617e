// The airline's policy, as far as code can judge it. Each rule returns its objection, which the model reads, or undefined.
import {
  hasFlown,
  nameOf,
  sameLeg,
  type Account,
  type Args,
  type Cabin,
  type Leg,
  type LiveReservation,
  type Routes,
  type Trip,
  type User,
  type Write,
} from "./records.js";

export interface Facts {
  account: Account;
  routes: Routes;
}

type Objection = string | undefined;

const MAX_PASSENGERS = 5;
const MAX_PAYMENTS = { certificate: 1, credit_card: 1, gift_card: 3 };
const FREE_BAGS = {
  regular: { basic_economy: 0, economy: 1, business: 2 },
  silver: { basic_economy: 1, economy: 2, business: 3 },
  gold: { basic_economy: 2, economy: 3, business: 3 },
};
const FREE_CANCELLATION_MS = 24 * 60 * 60 * 1000;
const DOLLARS_PER_PASSENGER = { cancelled: 100, delayed: 50 };

export const rules: { [W in Write]: (facts: Facts, args: Args<W>) => Objection } = {
  book_reservation: ({ account, routes }, args) =>
    otherCustomer(account, args.user_id) ??
    (args.passengers.length > MAX_PASSENGERS ? `One reservation holds up to ${MAX_PASSENGERS} people.` : undefined) ??
    wrongPayments(account.user, args.payment_methods) ??
    wrongBagCount(account.user, args, args) ??
    wrongRoute(routes, args, args.flights),

  update_reservation_flights: ({ account, routes }, args) =>
    withReservation(account, args, (booked) => {
      const sameFlights =
        args.flights.length === booked.flights.length &&
        booked.flights.every((old) => args.flights.some((leg) => sameLeg(leg, old)));
      if (!sameFlights && booked.cabin === "basic_economy") {
        return "A basic economy reservation keeps its flights. Only its cabin can change.";
      }
      if (account.user.payment_methods[args.payment_id]?.source === "certificate") {
        return "A change is settled on a gift card or a credit card, never a certificate.";
      }
      return (
        wrongPayments(account.user, [args]) ?? (sameFlights ? undefined : wrongRoute(routes, booked, args.flights))
      );
    }),

  update_reservation_baggages: ({ account }, args) =>
    withReservation(account, args, (booked) =>
      args.total_baggages < booked.total_baggages
        ? `Bags cannot be taken off a reservation, and this one has ${booked.total_baggages}.`
        : (wrongBagCount(account.user, booked, args, booked.nonfree_baggages) ?? wrongPayments(account.user, [args])),
    ),

  update_reservation_passengers: ({ account }, args) =>
    withReservation(account, args, ({ passengers }) =>
      args.passengers.length === passengers.length
        ? undefined
        : `The number of passengers stays at ${passengers.length}. A human agent cannot change it either.`,
    ),

  cancel_reservation: ({ account }, args) =>
    withReservation(account, args, (booked) => {
      const flown = booked.flights.find(({ status }) => hasFlown(status));
      if (flown) return `${nameOf(flown)} has taken off, so the trip cannot be cancelled here. Transfer the customer.`;
      if (cancelsFreely(account, booked)) return undefined;
      if (booked.insurance === "no") {
        return `This ${booked.cabin} trip is uninsured, was booked over 24 hours ago and has no cancelled flight.`;
      }
      // With no reason given, the confirmation has the customer vouch for a covered one.
      const covered = args.reason === undefined || args.reason === "health" || args.reason === "weather";
      return covered ? undefined : "The insurance pays only when the reason is health or weather.";
    }),

  send_certificate: ({ account }, { user_id, amount }) =>
    otherCustomer(account, user_id) ?? wrongCompensation(account, amount),
};

export function otherCustomer(account: Account, userId: string): Objection {
  return userId === account.user_id ? undefined : `The customer who is signed in is ${account.user_id}.`;
}

export function otherReservation({ user }: Account, id: string): Objection {
  if (user.reservations.includes(id)) return undefined;
  return `The customer has no reservation ${id}. Theirs are: ${user.reservations.join(", ") || "none"}.`;
}

/** Whether a trip may be cancelled whatever the reason. */
export function cancelsFreely({ now }: Account, booked: LiveReservation): boolean {
  // Both times are in the airline's zone. Reading them as UTC keeps the worker's zone out of it.
  const age = Date.parse(`${now}Z`) - Date.parse(`${booked.created_at}Z`);
  return (
    age <= FREE_CANCELLATION_MS ||
    booked.cabin === "business" ||
    booked.flights.some(({ status }) => status === "cancelled")
  );
}

function withReservation(
  account: Account,
  { reservation_id: id }: { reservation_id: string },
  rule: (booked: LiveReservation) => Objection,
): Objection {
  const booked = account.reservations.find(({ reservation_id }) => reservation_id === id);
  if (!booked) return otherReservation(account, id);
  return booked.status === "cancelled" ? `Reservation ${id} has been cancelled.` : rule(booked);
}

function wrongPayments({ payment_methods: methods }: User, payments: { payment_id: string }[]): Objection {
  const ids = [...new Set(payments.map(({ payment_id }) => payment_id))];
  const unknown = ids.find((id) => !Object.hasOwn(methods, id));
  if (unknown !== undefined) return `${unknown} is not in the customer's profile.`;
  for (const [source, most] of Object.entries(MAX_PAYMENTS)) {
    const used = ids.filter((id) => methods[id]?.source === source).length;
    if (used > most) return `A reservation takes up to ${most} of the kind ${source}, and this one has ${used}.`;
  }
  return undefined;
}

function wrongBagCount(
  { membership }: User,
  { cabin, passengers }: { cabin: Cabin; passengers: unknown[] },
  bags: { total_baggages: number; nonfree_baggages: number },
  alreadyPaid = 0,
): Objection {
  const free = FREE_BAGS[membership][cabin] * passengers.length;
  const due = Math.max(0, bags.total_baggages - free);
  if (bags.nonfree_baggages >= due && bags.nonfree_baggages <= Math.max(due, alreadyPaid)) return undefined;
  return `The free allowance is ${free}, so nonfree_baggages must be ${due}, not ${bags.nonfree_baggages}.`;
}

function wrongRoute(routes: Routes, { origin, destination, flight_type }: Trip, legs: Leg[]): Objection {
  const trip = `The trip is ${flight_type} from ${origin} to ${destination}`;
  const stops = [origin];
  for (const leg of legs) {
    const route = Object.hasOwn(routes, leg.flight_number) ? routes[leg.flight_number] : undefined;
    if (!route) return `There is no flight ${leg.flight_number}.`;
    if (route.origin !== stops.at(-1))
      return `${trip}, but ${nameOf(leg)} leaves ${route.origin}, not ${stops.at(-1)}.`;
    stops.push(route.destination);
  }
  const arrives = stops.includes(destination) && stops.at(-1) === (flight_type === "one_way" ? destination : origin);
  return arrives ? undefined : `${trip}, but these flights go ${stops.join("-")}.`;
}

/** The tool names no reservation, so the amount must fit one that has not been made up for yet. */
function wrongCompensation({ user, reservations }: Account, amount: number): Objection {
  const eligible = reservations.filter(
    ({ insurance, cabin }) => user.membership !== "regular" || insurance === "yes" || cabin === "business",
  );
  const open = eligible.map(amountsFor);
  for (const sent of user.compensation) {
    const index = open.findIndex((amounts) => amounts.includes(sent));
    if (index >= 0) open.splice(index, 1);
  }
  const owed = [...new Set(open.flat())];
  if (owed.includes(amount)) return undefined;
  if (owed.length > 0) return `The customer can be given $${owed.join(" or $")}, not $${amount}.`;
  if (eligible.some((booked) => booked.status === undefined && had(booked, "delayed"))) {
    return "A delay is made up for only after its reservation has been changed or cancelled, at $50 a passenger.";
  }
  return "No compensation is due. It takes a cancelled or delayed flight, and silver, gold, insurance or business.";
}

function amountsFor(booked: LiveReservation): number[] {
  const rates = [];
  if (had(booked, "cancelled")) rates.push(DOLLARS_PER_PASSENGER.cancelled);
  if (had(booked, "delayed") && booked.status !== undefined) rates.push(DOLLARS_PER_PASSENGER.delayed);
  return rates.map((rate) => rate * booked.passengers.length);
}

function had({ flights, former_flights }: LiveReservation, status: string): boolean {
  return [...flights, ...former_flights].some((leg) => leg.status === status);
}
