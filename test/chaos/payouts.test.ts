// Each disturbance of a payout once, with a faulty model and lost requests, and proof that each rule for payouts can fail.
import { beforeAll, expect, test } from "vitest";
import { CENTS } from "./agents/payout.js";
import { chaos } from "./chaos.js";
import { judge } from "./judge.js";
import type { Entry } from "./ledger.js";
import { OBJECTION, PAYOUTS, THANKS } from "./payout-plans.js";

const SLOW = 600_000;
const CALM = { kills: 0, restarts: 0, pauses: { times: 0, ms: 0 }, outageMs: 0, deploy: false };

let report: Awaited<ReturnType<typeof chaos>>;
beforeAll(async () => {
  report = await chaos({ seed: 1, runs: PAYOUTS.length, kinds: ["payout"], atOnce: 13, ...CALM, limitMs: SLOW / 2 });
}, SLOW);

test("payouts pay what was approved, once, and never past an objection", () => {
  expect(report.breaches).toEqual([]);
  expect(report.counts["runs completed"]).toBeGreaterThanOrEqual(19);
  expect(report.counts["runs cancelled"]).toBeGreaterThanOrEqual(4);
  expect(Object.keys(report.counts)).toEqual(
    expect.arrayContaining(["short questions answered", "side chat turns of payouts"]),
  );
});

type Forgery = (entry: Entry) => Entry | Entry[];
const paying =
  (change: (entry: Entry & { type: "request" }) => Entry | Entry[]): Forgery =>
  (it) =>
    it.type === "request" ? change(it) : it;
const unshown: Forgery = (it) => ("shown" in it ? { ...it, shown: [] } : it);
const voteTaken: Forgery = (it) => (it.type === "ended" ? [{ type: "stale vote taken", run: it.run, at: 0 }, it] : it);
const objecting: Forgery = (it) => ("text" in it ? { ...it, text: it.text.replace(THANKS, OBJECTION) } : it);

/** The rule, the payout whose entries are forged, and how. */
const FORGERIES: [string, string, Forgery][] = [
  [
    "sum paid that nobody approved",
    "payout: handler before the vote",
    (it) => (it.type === "signed" && it.cents === CENTS.changed ? [] : it),
  ],
  ["sum paid that nobody approved", "attendedPayout: thanks after the vote", (it) => (it.type === "signed" ? [] : it)],
  ["wrong sum paid", "payout: amendment after the vote", paying((it) => ({ ...it, cents: CENTS.first }))],
  ["`once` effect repeated", "payout: amendment beside the write", paying((it) => (it.applied ? [it, it] : it))],
  ["stale vote taken", "payout: thanks before the vote", voteTaken],
  ["stale vote taken", "attendedPayout: amendment before the vote", voteTaken],
  ["paid past an unread message", "payout: overruled objection before the vote", unshown],
  ["paid past an unread message", "payout: thanks after the vote", (it) => (it.type === "read" ? [] : it)],
  ["paid past an objection", "payout: thanks after the vote", objecting],
  ["paid past an objection", "attendedPayout: thanks after the vote", objecting],
  [
    "wrong outcome",
    "payout: objection beside the write",
    (it) => (it.type === "ended" ? { ...it, outcome: it.outcome === "completed" ? "cancelled" : "completed" } : it),
  ],
];

test.each(FORGERIES)("the judge would fail them for: %s (%s)", (rule, payout, forge) => {
  const { id } = report.plans.find(({ agent, disturbance: it }) => `${agent}: ${it!.what} ${it!.when}` === payout)!;
  const isOwn = (it: Entry) => ("run" in it ? it.run === id : it.what === `pay ${id}`);
  const breaches = judge(
    report.plans,
    report.entries.flatMap((it) => (isOwn(it) ? forge(it) : it)),
  );
  expect(new Set(breaches.map((breach) => breach.rule))).toEqual(new Set([rule]));
});
