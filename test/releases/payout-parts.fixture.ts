// What the agents that pay are made of, in the API that every release has.
import { agent, tool } from "stateline";
import { z } from "zod";

const Payment = z.object({ ref: z.string(), cents: z.number() });
const Text = z.object({ text: z.string() });
const write = { description: "Pay.", input: Payment, output: z.null() };
const payment = ({ data: { ref, cents } }) => ({ ref, cents });

export const review = (approved: string, options = {}) => ({
  kind: "approval",
  reason: "Pay?",
  subject: payment,
  approved,
  rejected: "dropped",
  ...options,
});
export const pay = { kind: "action", tool: "pay", args: payment, next: "paid", rejected: "dropped" };
export const estimate = { update: ({ payload }) => ({ cents: payload }) };
/** Keeps the write back until the event `go`. */
export const hold = { kind: "wait", on: { go: "pay", estimate: { ...estimate, to: "hold" } } };
export const afterReview = { policies: { pay: { after: ["review"] } } };

/** The first state is the initial one. */
export function payout(name: string, states: object, settings: object = {}) {
  const dropped = Object.values(states).some(({ rejected }) => rejected) && {
    dropped: { kind: "final", output: () => "dropped" },
  };
  return agent({
    name,
    input: Payment,
    data: Payment,
    output: z.string(),
    events: { go: z.null(), audit: z.null(), estimate: z.number() },
    tools: {
      pay: tool({ ...write, effect: "once" }),
      charge: tool({ ...write, effect: "idempotent", attempts: 2 }),
      screen: tool({ description: "Check a message.", effect: "read", input: Text, output: Text }),
    },
  }).machine({
    init: ({ input }) => input,
    initial: Object.keys(states)[0],
    states: { ...states, paid: { kind: "final", output: () => "paid" }, ...dropped },
    ...settings,
  } as never);
}
