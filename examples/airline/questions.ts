// What the customer is asked before each write. Code words it from the exact arguments, so the model cannot misstate them.
import { nameOf, type Args, type Leg, type Write } from "./records.js";
import { cancelsFreely, type Facts } from "./rules.js";

export const INSURED_ONLY = "Your insurance pays only for health or weather: a yes confirms that this is your reason.";

const legs = (flights: Leg[]): string => flights.map(nameOf).join(", ");
const people = ({ passengers }: Pick<Args<"book_reservation">, "passengers">): string =>
  passengers.map(({ first_name, last_name, dob }) => `${first_name} ${last_name} (born ${dob})`).join(", ");

export const questions: { [W in Write]: (facts: Facts, args: Args<W>) => string } = {
  book_reservation: (_, args) =>
    `Shall I book ${args.origin} to ${args.destination} (${args.flight_type}, ${args.cabin}) on ${legs(args.flights)}, ` +
    `for ${people(args)}, with ${args.total_baggages} bags (${args.nonfree_baggages} paid) and ` +
    `${args.insurance === "yes" ? "travel" : "no"} insurance, paying ` +
    `${args.payment_methods.map(({ payment_id, amount }) => `$${amount} by ${payment_id}`).join(" and ")}?`,

  update_reservation_flights: (_, args) =>
    `Shall I change ${args.reservation_id} to ${args.cabin} on ${legs(args.flights)}, ` +
    `and settle the difference in fare on ${args.payment_id}?`,

  update_reservation_baggages: (_, args) =>
    `Shall I put ${args.total_baggages} bags in all on ${args.reservation_id}, ${args.nonfree_baggages} of them paid, ` +
    `and charge $50 for each new paid one to ${args.payment_id}?`,

  update_reservation_passengers: (_, args) => `Shall I make the passengers of ${args.reservation_id} ${people(args)}?`,

  cancel_reservation: ({ account }, { reservation_id }) => {
    const booked = account.reservations.find((each) => each.reservation_id === reservation_id);
    const question = `Shall I cancel all of ${reservation_id} (${legs(booked?.flights ?? [])}) and refund it the way it was paid?`;
    return booked && cancelsFreely(account, booked) ? question : `${question} ${INSURED_ONLY}`;
  },

  send_certificate: (_, { amount }) => `Shall I send you a certificate for $${amount} as compensation?`,
};
