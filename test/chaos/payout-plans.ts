// What disturbs each payout, and when.
import { CENTS } from "./agents/payout.js";
import type { Plan } from "./plans.js";

export interface Disturbance {
  /** An approver who is shown an overruled objection approves all the same. */
  what: "objection" | "overruled objection" | "thanks" | "amendment" | "handler";
  /**
   * Before the vote, it comes after the approver has loaded the approval, so that the vote is stale. After the vote, it
   * comes before the payment is due. Beside the write, it races the payment.
   */
  when: "before the vote" | "after the vote" | "beside the write";
}

export const OBJECTION = "Wait, no!";
export const THANKS = "Thanks!";

const WHATS = ["objection", "handler", "thanks", "amendment"] as const;
const WHENS = ["before the vote", "after the vote", "beside the write"] as const;

export const PAYOUTS: Pick<Plan, "agent" | "disturbance">[] = [
  ...WHENS.flatMap((when) =>
    (["payout", "attendedPayout"] as const).flatMap((agent) =>
      WHATS.map((what) => ({ agent, disturbance: { what, when } })),
    ),
  ),
  { agent: "payout", disturbance: { what: "overruled objection", when: "before the vote" } },
];

export function payoutPlan(id: string, turn: number): Plan {
  const { agent, disturbance } = PAYOUTS[turn % PAYOUTS.length]!;
  const { what, when } = disturbance!;
  const plan = { id, agent, disturbance, messages: [], answers: {}, gated: [], writes: [`pay ${id}`] };
  const isRace = when === "beside the write";
  if (what === "objection")
    return isRace ? { ...plan, outcome: "either" } : { ...plan, outcome: "cancelled", writes: [] };
  if (what !== "amendment" && what !== "handler") return { ...plan, outcome: "completed", cents: [CENTS.first] };
  return { ...plan, outcome: "completed", cents: isRace ? [CENTS.first, CENTS.changed] : [CENTS.changed] };
}
