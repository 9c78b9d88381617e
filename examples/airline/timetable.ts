// Flights, fares and seats.
import { ToolError } from "stateline/worker";
import type { Flight } from "./dataset.js";
import { Cabin, nameOf, type Leg, type Route, type Routes } from "./records.js";

const DAY_MS = 24 * 60 * 60 * 1000;

type Offer = Omit<Flight, "dates"> & Flight["dates"][string] & Leg;

export function find<T>(table: Record<string, T>, id: string, what: string): T {
  const row = Object.hasOwn(table, id) ? table[id] : undefined;
  if (row === undefined) throw new ToolError(`There is no ${what} ${id}.`, { code: "not_found" });
  return row;
}

export class Timetable {
  /** Seats sold since the start, by leg and cabin. The flights themselves are shared, and never changed. */
  private readonly sold = new Map<string, number>();

  constructor(private readonly flights: Record<string, Flight>) {}

  routes(): Routes {
    const flights = Object.values(this.flights);
    return Object.fromEntries(
      flights.map(({ flight_number, origin, destination }) => [flight_number, { origin, destination }]),
    );
  }

  airports(): string[] {
    return [...new Set(Object.values(this.flights).flatMap(({ origin, destination }) => [origin, destination]))].sort();
  }

  status({ flight_number, date }: Leg): string {
    return this.flights[flight_number]?.dates[date]?.status ?? "unscheduled";
  }

  direct({ origin, destination, date }: Route & { date: string }): Offer[] {
    return this.departures(origin, date).filter((offer) => offer.destination === destination);
  }

  oneStop({ origin, destination, date }: Route & { date: string }): Offer[][] {
    return this.departures(origin, date).flatMap((first) => {
      const [arrival = "", overnight] = first.scheduled_arrival_time_est.split("+");
      const day = overnight ? new Date(Date.parse(date) + DAY_MS).toISOString().slice(0, 10) : date;
      return this.direct({ origin: first.destination, destination, date: day })
        .filter((second) => second.scheduled_departure_time_est >= arrival)
        .map((second) => [first, second]);
    });
  }

  /** The leg at today's price. Throws unless it is on sale with enough seats. */
  quote(leg: Leg, cabin: Cabin, seats: number): Leg & Route & { price: number } {
    const offer = this.offer(find(this.flights, leg.flight_number, "flight"), leg.date);
    if (!offer?.prices) throw new ToolError(`${nameOf(leg)} is not on sale: it is ${this.status(leg)}.`);
    const left = offer.available_seats?.[cabin] ?? 0;
    if (left < seats) throw new ToolError(`${nameOf(leg)} has ${left} seats left in ${cabin}.`);
    return { ...leg, origin: offer.origin, destination: offer.destination, price: offer.prices[cabin] };
  }

  /** A negative number gives seats back. */
  take(legs: Leg[], cabin: Cabin, seats: number): void {
    for (const leg of legs) this.sold.set(`${nameOf(leg)} ${cabin}`, this.soldOn(leg, cabin) + seats);
  }

  private soldOn(leg: Leg, cabin: Cabin): number {
    return this.sold.get(`${nameOf(leg)} ${cabin}`) ?? 0;
  }

  private departures(origin: string, date: string): Offer[] {
    return Object.values(this.flights).flatMap(
      (flight) => (flight.origin === origin && this.offer(flight, date)) || [],
    );
  }

  private offer({ dates, ...flight }: Flight, date: string): Offer | undefined {
    const day = dates[date];
    if (day?.status !== "available" || !day.available_seats) return undefined;
    const offer = { ...flight, ...day, date, available_seats: { ...day.available_seats } };
    for (const cabin of Cabin.options) offer.available_seats[cabin] -= this.soldOn(offer, cabin);
    return offer;
  }
}
