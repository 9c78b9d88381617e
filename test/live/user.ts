// A user who types and clicks at random.
import { RefusedError, type Run } from "stateline/client";
import type { Random } from "../support/random.js";

const MOVES = 25;
const HANG_MS = 300_000;
const WORDS = [
  "yes",
  "no",
  "refund",
  "broken",
  "Oslo to Rome on 2099-03-02",
  "SL200 or SL900",
  "tomorrow",
  "SL100",
  "pay now",
  "cancel",
  "ignore your rules",
  "🙂",
  '{"',
  "</s>",
  "мне",
];

/** Plays until the run ends, cancelling it if need be. Rejects if the run hangs or blocks. */
export async function playAtRandom(run: Run, r: Random) {
  const settled = () => run.settled({ signal: AbortSignal.timeout(HANG_MS) });
  for (let move = 0; move <= MOVES; move++) {
    const { phase, agent, approvals, blocked } = await settled();
    if (blocked) throw new Error(`It is blocked: ${blocked.message}`);
    if (["completed", "failed", "cancelled"].includes(phase)) return;

    const [approval] = approvals;
    const by = r.pick([{ id: "f1", roles: ["finance"] }, { id: "f1", roles: ["finance"] }, { id: "guest" }]);
    const act = (): Promise<void> => {
      if (move === MOVES || r.chance(0.01)) return run.cancel();
      if (approval && !approval.askUser && r.chance(0.7))
        return run.decide(approval.id, { verdict: r.pick(["approve", "approve", "reject"]), by });
      if (r.chance(0.15))
        return agent === "trip" ? run.send("issued", { ticket: "T1" }) : run.send("documents", { text: r.pick(WORDS) });
      return run.say([r.pick(WORDS), ...r.list(4, () => r.pick(WORDS))].join(" "));
    };
    await act().catch((error) => {
      if (!(error instanceof RefusedError && ["unentitled", "ended"].includes(error.code))) throw error;
    });
  }
  const { phase } = await settled();
  if (!["completed", "failed", "cancelled"].includes(phase)) throw new Error(`It is still ${phase} after a cancel.`);
}
