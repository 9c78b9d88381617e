// Agents that pay, in the API of release 0.2.0.
import { afterReview, estimate, hold, pay, payout, review } from "./payout-parts.fixture.js";

export * from "./format-1.fixture.js";

const talk = { kind: "model", chat: true, prompt: "Talk.", choose: [{ to: "review", description: "They claim." }] };
const desk = { kind: "human", reason: "An audit.", next: "$back" };
const claim = { talk, review: review("hold"), hold, pay };

export const audited = payout(
  "audited",
  { review: review("hold"), hold, pay, desk },
  { ...afterReview, on: { audit: "desk" } },
);
export const estimated = payout("estimated", { review: review("pay", { quorum: 2 }), pay }, { on: { estimate } });
export const asking = payout("asking", { review: review("hold", { askUser: true }), hold, pay });
export const askingOfCall = payout(
  "askingOfCall",
  { pay },
  { policies: { pay: { approval: { reason: "Pay?", askUser: true } } } },
);
export const claiming = payout("claiming", claim, afterReview);
export const withSideChat = payout("withSideChat", claim, { ...afterReview, meanwhile: { prompt: "Aside." } });
export const guarded = payout("guarded", claim, { ...afterReview, guardrails: { input: "screen" } });
