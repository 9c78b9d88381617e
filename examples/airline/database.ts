// A working copy of the airline's records, in memory. It knows seats and money, and nothing of the policy.
import { ToolError } from "stateline/worker";
import type { Dataset } from "./dataset.js";
import {
  hasFlown,
  nameOf,
  sameLeg,
  type Account,
  type Args,
  type Cabin,
  type Leg,
  type LiveReservation,
  type Reservation,
  type User,
} from "./records.js";
import { find, Timetable } from "./timetable.js";

const BAG_DOLLARS = 50;
const INSURANCE_DOLLARS = 30;
// New ids follow τ-bench's, because recorded conversations go on to use them.
const RESERVATION_IDS = ["HATHAT", "HATHAU", "HATHAV"];
const FIRST_CERTIFICATE = 3221322;

type Payment = Reservation["payment_history"][number];

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);
const fare = (legs: { price: number }[], passengers: unknown[]): number =>
  sum(legs.map(({ price }) => price)) * passengers.length;

/** Each write checks everything before it changes anything, so one that throws has had no effect. */
export class Database {
  readonly policy: string;
  readonly timetable: Timetable;
  readonly transfers: string[] = [];
  private readonly now: string;
  private readonly users: Dataset["users"];
  private readonly reservations: Dataset["reservations"];
  private bookings = 0;

  constructor({ policy, now, users, reservations, flights }: Dataset) {
    this.policy = policy;
    this.now = now;
    this.timetable = new Timetable(flights);
    this.users = structuredClone(users);
    this.reservations = structuredClone(reservations);
  }

  user(id: string): User {
    return find(this.users, id, "customer");
  }

  reservation(id: string): LiveReservation {
    const booked = this.stored(id);
    const live = (legs: Reservation["flights"]) => legs.map((leg) => ({ ...leg, status: this.timetable.status(leg) }));
    return { ...booked, flights: live(booked.flights), former_flights: live(booked.former_flights) };
  }

  account(user_id: string): Account {
    const user = this.user(user_id);
    return { now: this.now, user_id, user, reservations: user.reservations.map((id) => this.reservation(id)) };
  }

  book({ payment_methods: payments, ...args }: Args<"book_reservation">): Reservation {
    const { user_id, cabin, passengers } = args;
    const flights = args.flights.map((leg) => this.timetable.quote(leg, cabin, passengers.length));
    const insurance = args.insurance === "yes" ? INSURANCE_DOLLARS * passengers.length : 0;
    const price = fare(flights, passengers) + insurance + BAG_DOLLARS * args.nonfree_baggages;
    const paid = sum(payments.map(({ amount }) => amount));
    if (Math.abs(paid - price) >= 0.005) throw new ToolError(`The price is $${price}, but the payments make $${paid}.`);
    this.charge(user_id, payments);

    const reservation_id = RESERVATION_IDS[this.bookings++] ?? `NEW${String(this.bookings).padStart(3, "0")}`;
    this.timetable.take(flights, cabin, passengers.length);
    this.user(user_id).reservations.push(reservation_id);
    const booked = { ...args, reservation_id, flights, former_flights: [], payment_history: payments };
    return (this.reservations[reservation_id] = { ...booked, created_at: this.now });
  }

  changeFlights({ reservation_id, cabin, flights: legs, payment_id }: Args<"update_reservation_flights">): Reservation {
    const booked = this.stored(reservation_id);
    const seats = booked.passengers.length;
    const dropped = booked.flights.filter((old) => !legs.some((leg) => sameLeg(leg, old)));
    const flown = dropped.find((leg) => hasFlown(this.timetable.status(leg)));
    if (flown) throw new ToolError(`${nameOf(flown)} has taken off, and cannot be given back.`);
    // A leg that stays in its cabin keeps the price that was paid for it.
    const kept = (leg: Leg) => booked.flights.find((old) => cabin === booked.cabin && sameLeg(leg, old));
    const flights = legs.map((leg) => kept(leg) ?? this.timetable.quote(leg, cabin, seats));
    this.settle(booked, payment_id, fare(flights, booked.passengers) - fare(booked.flights, booked.passengers));

    this.release(booked);
    this.timetable.take(flights, cabin, seats);
    booked.former_flights.push(...dropped);
    if (dropped.length > 0 || cabin !== booked.cabin) booked.status = "changed";
    return Object.assign(booked, { cabin, flights });
  }

  changeBags({ reservation_id, payment_id, ...bags }: Args<"update_reservation_baggages">): Reservation {
    const booked = this.stored(reservation_id);
    this.settle(booked, payment_id, BAG_DOLLARS * Math.max(0, bags.nonfree_baggages - booked.nonfree_baggages));
    return Object.assign(booked, bags);
  }

  changePassengers({ reservation_id, passengers }: Args<"update_reservation_passengers">): Reservation {
    return Object.assign(this.stored(reservation_id), { passengers });
  }

  /** The refund is put on record. It takes days to arrive, so no balance changes here. */
  cancel({ reservation_id }: Args<"cancel_reservation">): Reservation {
    const booked = this.stored(reservation_id);
    booked.payment_history.push(...booked.payment_history.map((paid) => ({ ...paid, amount: -paid.amount })));
    booked.status = "cancelled";
    this.release(booked);
    return booked;
  }

  sendCertificate({ user_id, amount }: Args<"send_certificate">): { certificate: string } {
    const user = this.user(user_id);
    const id = `certificate_${FIRST_CERTIFICATE + user.compensation.length}`;
    user.payment_methods[id] = { id, source: "certificate", amount };
    user.compensation.push(amount);
    return { certificate: id };
  }

  private stored(id: string): Reservation {
    return find(this.reservations, id, "reservation");
  }

  private release({ flights, cabin, passengers }: { flights: Leg[]; cabin: Cabin; passengers: unknown[] }): void {
    this.timetable.take(flights, cabin, -passengers.length);
  }

  private settle(booked: Reservation, payment_id: string, amount: number): void {
    const method = find(this.user(booked.user_id).payment_methods, payment_id, "payment method");
    if (method.source === "certificate") throw new ToolError("A certificate pays only for a new reservation.");
    this.charge(booked.user_id, [{ payment_id, amount }]);
    if (amount !== 0) booked.payment_history.push({ payment_id, amount });
  }

  private charge(userId: string, payments: Payment[]): void {
    const user = this.user(userId);
    const methods = structuredClone(user.payment_methods);
    for (const { payment_id, amount } of payments) {
      const method = find(methods, payment_id, "payment method");
      if (method.amount === undefined) continue;
      if (method.amount < amount) throw new ToolError(`${payment_id} holds $${method.amount}, less than $${amount}.`);
      method.amount -= amount;
      // What is left of a certificate is lost.
      if (method.source === "certificate") delete methods[payment_id];
    }
    user.payment_methods = methods;
  }
}
