// The code behind the agent's tools. It runs in the worker, where it may use anything in Node.
import { implement, ToolError, type Implementation } from "stateline/worker";
import { trip } from "./agent.js";
import { Airline } from "./airline.js";

/** The tools, on this airline. Its `charges` show what was paid. */
export function tripTools(airline = new Airline()): Implementation {
  return implement(trip, {
    search: ({ day }) => airline.flights(day),
    pay({ id, price }) {
      const charge = airline.charge(id, price);
      // A ToolError says that nothing was done. Any other throw leaves that unknown, and blocks the run.
      if (!charge) throw new ToolError("The card was declined.", { code: "declined" });
      return { charge: charge.id };
    },
    payBack({ charge }) {
      if (!airline.reverse(charge)) throw new ToolError(`The airline knows no charge ${charge}.`);
      return null;
    },
  });
}
