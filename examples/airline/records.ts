// The shapes that the tools and the rules share. Field and argument names are those of τ-bench.
import { z } from "zod";

export const Cabin = z.enum(["basic_economy", "economy", "business"]);
const Passenger = z.object({ first_name: z.string().min(1), last_name: z.string().min(1), dob: z.iso.date() });
export const Leg = z.object({ flight_number: z.string(), date: z.iso.date() });
export const Route = z.object({ origin: z.string(), destination: z.string() });
export const Trip = Route.extend({ flight_type: z.enum(["one_way", "round_trip"]) });
const Payment = z.object({ payment_id: z.string(), amount: z.number() });

export const User = z.looseObject({
  membership: z.enum(["regular", "silver", "gold"]),
  payment_methods: z.record(
    z.string(),
    z.looseObject({ source: z.enum(["credit_card", "gift_card", "certificate"]), amount: z.number().optional() }),
  ),
  reservations: z.array(z.string()),
  /** The amounts of the certificates sent as compensation. */
  compensation: z.array(z.number()).default([]),
});

const BookedLeg = Leg.extend({ ...Route.shape, price: z.number() });

export const Reservation = Trip.extend({
  reservation_id: z.string(),
  user_id: z.string(),
  cabin: Cabin,
  flights: z.array(BookedLeg),
  passengers: z.array(Passenger),
  payment_history: z.array(Payment),
  created_at: z.string(),
  total_baggages: z.int(),
  nonfree_baggages: z.int(),
  insurance: z.enum(["yes", "no"]),
  status: z.enum(["changed", "cancelled"]).optional(),
  /** Legs that a change has replaced. A delay on one still counts for compensation. */
  former_flights: z.array(BookedLeg).default([]),
});

const LiveLeg = BookedLeg.extend({ status: z.string() });
export const LiveReservation = Reservation.extend({ flights: z.array(LiveLeg), former_flights: z.array(LiveLeg) });

/** All that is known of one customer at one time, with the status of each leg. */
export const Account = z.object({
  now: z.string(),
  user_id: z.string(),
  user: User,
  reservations: z.array(LiveReservation),
});

/** By flight number. */
export const Routes = z.record(z.string(), Route);

const reservation_id = z.string();
const payment_id = z.string();
const flights = z.array(Leg).min(1).describe("Every leg of the trip in order, those that stay included.");
const passengers = z.array(Passenger).min(1);
const bags = { total_baggages: z.int().min(0), nonfree_baggages: z.int().min(0) };

/** The arguments of each tool that changes the database. */
export const writes = {
  book_reservation: Trip.extend({
    user_id: z.string(),
    cabin: Cabin,
    flights,
    passengers,
    payment_methods: z.array(Payment.extend({ amount: z.number().min(0) })).min(1),
    ...bags,
    insurance: z.enum(["yes", "no"]),
  }),
  update_reservation_flights: z.object({ reservation_id, cabin: Cabin, flights, payment_id }),
  update_reservation_baggages: z.object({ reservation_id, ...bags, payment_id }),
  update_reservation_passengers: z.object({ reservation_id, passengers }),
  cancel_reservation: z.object({
    reservation_id,
    reason: z
      .enum(["change_of_plan", "airline_cancelled", "health", "weather", "other"])
      .describe("The reason that the customer gave.")
      .optional(),
  }),
  send_certificate: z.object({ user_id: z.string(), amount: z.number().positive() }),
};

export type Write = keyof typeof writes;
export type Args<W extends Write> = z.output<(typeof writes)[W]>;
export const isWrite = (tool: string): tool is Write => Object.hasOwn(writes, tool);

export type Cabin = z.output<typeof Cabin>;
export type Leg = z.output<typeof Leg>;
export type Route = z.output<typeof Route>;
export type Trip = z.output<typeof Trip>;
export type User = z.output<typeof User>;
export type Reservation = z.output<typeof Reservation>;
export type LiveReservation = z.output<typeof LiveReservation>;
export type Account = z.output<typeof Account>;
export type Routes = z.output<typeof Routes>;

export const sameLeg = (a: Leg, b: Leg): boolean => a.flight_number === b.flight_number && a.date === b.date;
export const hasFlown = (status: string): boolean => status === "flying" || status === "landed";
export const nameOf = (leg: Leg): string => `${leg.flight_number} on ${leg.date}`;
