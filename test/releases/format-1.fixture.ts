// Agents that pay, in the API of release 0.1.0.
import { afterReview, hold, pay, payout, review } from "./payout-parts.fixture.js";

const halves = ({ data: { ref, cents } }) => ["a", "b"].map((part) => ({ ref: `${ref}.${part}`, cents: cents / 2 }));

export const chatting = payout("chatting", {
  talk: { kind: "model", chat: true, prompt: "Talk.", tools: ["pay"], maxCalls: 1, next: "paid" },
});
export const reviewed = payout("reviewed", { review: review("pay"), pay }, afterReview);
export const charged = payout("charged", { review: review("pay"), pay: { ...pay, tool: "charge" } });
export const twoReviewers = payout("twoReviewers", { review: review("pay", { quorum: 2 }), pay }, afterReview);
export const twoSigners = payout(
  "twoSigners",
  { pay },
  { policies: { pay: { approval: { reason: "Pay?", quorum: 2 } } } },
);
export const held = payout("held", { review: review("hold"), hold, pay }, afterReview);
export const heldWithNoPolicy = payout("heldWithNoPolicy", { review: review("hold"), hold, pay });
export const splitting = payout("splitting", {
  split: { kind: "parallel", agent: reviewed, inputs: halves, next: "paid" },
});
export const clerk = payout("clerk", { hold, pay });
export const delegating = payout("delegating", {
  review: review("delegate"),
  delegate: { kind: "child", agent: clerk, input: ({ data }) => data, next: "paid" },
});
