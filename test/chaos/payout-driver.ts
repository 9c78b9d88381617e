// Plays the user, the approver and the staff of a payout. The approver knows only what an approval shows.
import { setTimeout as sleep } from "node:timers/promises";
import { RefusedError, type Approval, type Run } from "stateline/client";
import { CENTS } from "./agents/payout.js";
import { OBJECTION, THANKS } from "./payout-plans.js";
import type { Plan } from "./plans.js";
import { deliver, firstApproval, POLL_MS, STAFF, type World } from "./sending.js";

/** A disturbance beside the write comes up to this long after the payment is due. */
const RACE_MS = 300;

export async function disturbPayout(plan: Plan, run: Run, world: World) {
  const { what, when } = plan.disturbance!;
  const send = (work: () => Promise<unknown>) => deliver(run, world, work);
  const disturb = () => send(() => sendDisturbance(plan, run, world));
  const makeDue = () => send(() => run.send("due", null, { id: "due" }));
  await send(() => run.say("Pay a.", { id: "first" }));
  const loaded = await firstApproval(run, world);

  if (when === "before the vote") await makeDue().then(disturb);
  await send(async () => {
    await voteOnPayout(plan, run, loaded, world);
    if (when === "before the vote") world.ledger.write({ type: "stale vote taken", run: plan.id });
  });
  if (when === "after the vote") await disturb().then(makeDue);
  if (when === "beside the write")
    await Promise.all([makeDue(), sleep(world.dice.roll(`${plan.id} race`) * RACE_MS).then(disturb)]);
  world.count(`payouts: ${what} ${when}`);
}

async function sendDisturbance({ id, disturbance }: Plan, run: Run, world: World) {
  const { what, when } = disturbance!;
  if (what === "handler") return run.send("estimate", CENTS.changed, { id: what });
  if (what === "amendment") return amend(run, world);
  const text = `${what === "thanks" ? THANKS : OBJECTION} (${id})`;
  try {
    await run.say(text, { id: what });
    world.ledger.write({ type: "said", run: id, text });
  } catch (error) {
    // Once the write has begun, there may be nobody left to read it.
    if (!(when === "beside the write" && error instanceof RefusedError && error.code === "unheard")) throw error;
  }
}

/** In a rolling deploy, a worker that does not know the run's state cannot check an amendment. Staff send it again. */
async function amend(run: Run, world: World): Promise<void> {
  try {
    await run.amend({ data: { cents: CENTS.changed }, by: STAFF, reason: "Dearer.", id: "amendment" });
  } catch (error) {
    if (!(error instanceof RefusedError && /^There is no state "(vet|park)"/.test(error.message))) throw error;
    world.count("amendments refused by an old worker");
    await sleep(POLL_MS);
    await deliver(run, world, () => amend(run, world));
  }
}

/** Whether a person who is shown these messages stops the payment. */
export function heeds({ disturbance }: Plan, unread: string[] = []) {
  return disturbance?.what === "objection" && unread.some((text) => text.startsWith(OBJECTION));
}

export function voteOnPayout(plan: Plan, run: Run, { id, subject, unread = [] }: Approval, { ledger }: World) {
  const verdict = heeds(plan, unread) ? "reject" : "approve";
  const { cents } = subject as { cents: number };
  if (verdict === "approve") ledger.write({ type: "signed", run: plan.id, cents, shown: unread });
  return run.decide(id, { verdict, by: { id: "approver" } });
}
