// This module runs in Temporal's workflow sandbox, so it holds definitions only. The tools' code is in tools.ts.
import { agent, tool } from "stateline";
import { z } from "zod";
import { questions } from "./questions.js";
import { Account, isWrite, Reservation, Route, Routes, User, writes, type Args, type Write } from "./records.js";
import { otherCustomer, otherReservation, rules, type Facts } from "./rules.js";

const Search = Route.extend({ date: z.iso.date() });
const Offer = z.looseObject({ flight_number: z.string(), date: z.string() });
const Handbook = z.object({ policy: z.string(), routes: Routes });

const read = <I extends z.ZodObject, O extends z.ZodType>(description: string, input: I, output: O) =>
  tool({ description, effect: "read", input, output });
const write = <I extends z.ZodObject>(description: string, input: I) =>
  tool({ description, effect: "once", input, output: Reservation });

/** `after` makes `check` prove that no path reaches the tool before its facts are in the data. */
const after = ["readHandbook", "readAccount"] as const;

function factsIn({ account, routes }: Partial<Facts>): Facts {
  if (!account || !routes) throw new Error("A rule was asked before its facts had been read.");
  return { account, routes };
}

/** A write must pass its rule, and then the customer must say yes to it. */
function guarded<W extends Write>(name: W) {
  type Call = { data: Partial<Facts>; args: Args<W> };
  return {
    after,
    deny: ({ data, args }: Call) => rules[name](factsIn(data), args),
    approval: { askUser: true, deadline: "1h", reason: ({ data, args }: Call) => questions[name](factsIn(data), args) },
  } as const;
}

export const airline = agent({
  name: "airline",
  // The backend names the customer, so no message can talk the agent into another's account.
  input: z.object({ userId: z.string() }),
  data: z.object({ userId: z.string(), account: Account.optional(), ...Handbook.partial().shape }),
  output: z.object({ transferred: z.boolean() }),
  tools: {
    read_handbook: read("Read the policy and the route of each flight.", z.object({}), Handbook),
    read_account: read("Read all of a customer's records.", z.object({ user_id: z.string() }), Account),

    get_user_details: read("Show the customer's profile.", z.object({ user_id: z.string() }), User),
    get_reservation_details: read(
      "Show a reservation, with the status of each leg.",
      z.object({ reservation_id: z.string() }),
      Account.shape.reservations.element,
    ),
    list_all_airports: read("List the codes of the airports served.", z.object({}), z.array(z.string())),
    search_direct_flight: read("Find nonstop flights on sale for a day.", Search, z.array(Offer)),
    search_onestop_flight: read("Find pairs of connecting flights on sale.", Search, z.array(z.array(Offer))),
    calculate: read("Work out a sum with + - * / and brackets.", z.object({ expression: z.string() }), z.number()),
    think: read("Put a thought on record. Nothing else happens.", z.object({ thought: z.string() }), z.string()),
    transfer_to_human_agents: tool({
      description: "Hand the customer to a person, which ends this conversation.",
      effect: "once",
      input: z.object({ summary: z.string() }),
      output: z.string(),
    }),

    book_reservation: write("Make a new reservation. The payments must add up to its price.", writes.book_reservation),
    update_reservation_flights: write("Change a trip's flights or its cabin.", writes.update_reservation_flights),
    update_reservation_baggages: write("Set a trip's new totals of checked bags.", writes.update_reservation_baggages),
    update_reservation_passengers: write("Replace a trip's passenger list.", writes.update_reservation_passengers),
    cancel_reservation: write("Cancel a trip and refund it. Ask for the reason first.", writes.cancel_reservation),
    send_certificate: tool({
      description: "Compensate a customer who has asked for it with a travel certificate.",
      effect: "once",
      input: writes.send_certificate,
      output: z.object({ certificate: z.string() }),
    }),
  },
}).machine({
  instructions:
    "You serve an airline's customer under the policy below. When you call a tool that changes something, the " +
    "system shows the customer its arguments and gets their yes, so state the price but do not ask for a yes yourself.",
  init: ({ input }) => input,
  initial: "readHandbook",
  outage: "1h",
  policies: {
    get_user_details: { after, deny: ({ data, args }) => otherCustomer(factsIn(data).account, args.user_id) },
    get_reservation_details: {
      after,
      deny: ({ data, args }) => otherReservation(factsIn(data).account, args.reservation_id),
    },
    book_reservation: guarded("book_reservation"),
    update_reservation_flights: guarded("update_reservation_flights"),
    update_reservation_baggages: guarded("update_reservation_baggages"),
    update_reservation_passengers: guarded("update_reservation_passengers"),
    cancel_reservation: guarded("cancel_reservation"),
    send_certificate: guarded("send_certificate"),
  },
  states: {
    readHandbook: {
      kind: "action",
      tool: "read_handbook",
      args: () => ({}),
      update: ({ result }) => result,
      next: "readAccount",
    },
    // Code reads what the rules need, so they hold whether or not the model has looked anything up.
    readAccount: {
      kind: "action",
      tool: "read_account",
      args: ({ data }) => ({ user_id: data.userId }),
      update: ({ result }) => ({ account: result }),
      next: "serve",
    },
    serve: {
      kind: "model",
      chat: true,
      requires: ["policy"],
      prompt: ({ data }) => data.policy,
      show: ["userId"],
      tools: [
        "get_user_details",
        "get_reservation_details",
        "list_all_airports",
        "search_direct_flight",
        "search_onestop_flight",
        "calculate",
        "think",
        "transfer_to_human_agents",
        "book_reservation",
        "update_reservation_flights",
        "update_reservation_baggages",
        "update_reservation_passengers",
        "cancel_reservation",
        "send_certificate",
      ],
      // After a write, whether it ran or not, the account is read again and the chat goes on.
      until: ({ call }) => call !== undefined && (isWrite(call.tool) || call.tool === "transfer_to_human_agents"),
      next: [
        { to: "transferred", when: ({ call }) => call?.tool === "transfer_to_human_agents" && !call.error },
        { to: "readAccount" },
      ],
      timeout: { after: "1h", to: "closed" },
    },
    transferred: {
      kind: "final",
      reply: "A colleague will take over from here.",
      output: () => ({ transferred: true }),
    },
    closed: { kind: "final", output: () => ({ transferred: false }) },
  },
});
