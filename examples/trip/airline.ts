// A made-up airline, in memory.
export interface Flight {
  id: string;
  leaves: string;
  price: number;
}

export interface Charge {
  id: string;
  flight: string;
  price: number;
  reversed: boolean;
}

/** The sample card declines anything dearer. */
const CARD_LIMIT = 500;
const TIMETABLE = [
  { number: "SL100", time: "08:10", price: 180 },
  { number: "SL200", time: "13:45", price: 240 },
  { number: "SL900", time: "19:30", price: 950 },
];

export class Airline {
  readonly charges: Charge[] = [];

  /** The same three flights between any two cities, on every day but Sunday. */
  flights(day: string): Flight[] {
    if (new Date(day).getUTCDay() === 0) return [];
    return TIMETABLE.map(({ number, time, price }) => ({ id: number, leaves: `${day}T${time}:00Z`, price }));
  }

  /** Returns undefined if the card is declined. */
  charge(flight: string, price: number): Charge | undefined {
    if (price > CARD_LIMIT) return undefined;
    const charge = { id: `C-${this.charges.length + 1}`, flight, price, reversed: false };
    this.charges.push(charge);
    return charge;
  }

  /** Says whether there is such a charge. */
  reverse(id: string): boolean {
    const charge = this.charges.find((it) => it.id === id);
    if (charge) charge.reversed = true;
    return charge !== undefined;
  }
}
