// The chaos agents whose sum can change, and whose user can object. One has no option set; the other has a side chat.
import { agent } from "stateline";
import { z } from "zod";
import { tools } from "./shared.js";

const payment = ({ data: { ref, cents } }: { data: { ref: string; cents: number } }) => ({ ref, cents });

export const CENTS = { first: 100, changed: 99_900 };

export function payoutOf(version: "v1" | "v2" | "rollback", name: "payout" | "attendedPayout") {
  const [review, hold] = version === "v2" ? ["vet", "park"] : ["review", "hold"];
  return agent({
    name,
    input: z.object({ ref: z.string() }),
    data: z.object({ ref: z.string(), cents: z.int(), payee: z.string().optional(), isDue: z.boolean().optional() }),
    output: z.null(),
    events: { due: z.null(), estimate: z.int() },
    tools,
  }).machine({
    version,
    renamed: { v1: {}, v2: { review, hold }, rollback: { vet: review, park: hold } }[version],
    init: ({ input }) => ({ ...input, cents: CENTS.first }),
    initial: "ask",
    outage: "1h",
    on: { estimate: { update: ({ payload }) => ({ cents: payload }) } },
    ...(name === "attendedPayout" && { meanwhile: { prompt: "Aside." }, policies: { pay: { after: [review] } } }),
    states: {
      ask: { kind: "model", chat: true, prompt: "Claim.", collect: ["payee"], next: review },
      [review]: {
        kind: "approval",
        reason: "Pay?",
        subject: payment,
        approved: [{ when: ({ data }) => data.isDue === true, to: "pay" }, { to: hold }],
        rejected: "dropped",
      },
      [hold]: { kind: "wait", on: { due: { to: "pay", update: () => ({ isDue: true }) } } },
      pay: { kind: "action", tool: "pay", args: payment, next: "done", rejected: "dropped", onError: "dropped" },
      done: { kind: "final", output: () => null },
      dropped: { kind: "final", outcome: "cancelled" },
    },
  });
}
