// The code behind the agent's tools.
import { implement, ToolError, type Implementation, type ToolContext } from "stateline/worker";
import { airline } from "./agent.js";
import { calculate } from "./calculate.js";
import type { Database } from "./database.js";
import type { Args, Write } from "./records.js";
import { rules } from "./rules.js";

export function airlineTools(databaseOf: (runId: string) => Database): Implementation {
  const db = ({ run }: ToolContext): Database => databaseOf(run.id);

  /** The records may change while the customer thinks, so a write asks its rule again of the live ones. */
  function rechecked<W extends Write>(name: W, args: Args<W>, context: ToolContext): Database {
    const database = db(context);
    const ids: { user_id: string } | { reservation_id: string } = args;
    const owner = "user_id" in ids ? ids.user_id : database.reservation(ids.reservation_id).user_id;
    const objection = rules[name]({ account: database.account(owner), routes: database.timetable.routes() }, args);
    if (objection !== undefined) throw new ToolError(objection, { code: "policy" });
    return database;
  }

  return implement(airline, {
    read_handbook: (_, context) => ({ policy: db(context).policy, routes: db(context).timetable.routes() }),
    read_account: ({ user_id }, context) => db(context).account(user_id),

    get_user_details: ({ user_id }, context) => db(context).user(user_id),
    get_reservation_details: ({ reservation_id }, context) => db(context).reservation(reservation_id),
    list_all_airports: (_, context) => db(context).timetable.airports(),
    search_direct_flight: (args, context) => db(context).timetable.direct(args),
    search_onestop_flight: (args, context) => db(context).timetable.oneStop(args),
    calculate: ({ expression }) => calculate(expression),
    think: () => "Noted.",
    transfer_to_human_agents: ({ summary }, context) => `Number ${db(context).transfers.push(summary)} in the queue.`,

    book_reservation: (args, context) => rechecked("book_reservation", args, context).book(args),
    update_reservation_flights: (args, context) =>
      rechecked("update_reservation_flights", args, context).changeFlights(args),
    update_reservation_baggages: (args, context) =>
      rechecked("update_reservation_baggages", args, context).changeBags(args),
    update_reservation_passengers: (args, context) =>
      rechecked("update_reservation_passengers", args, context).changePassengers(args),
    cancel_reservation: (args, context) => rechecked("cancel_reservation", args, context).cancel(args),
    send_certificate: (args, context) => rechecked("send_certificate", args, context).sendCertificate(args),
  });
}
