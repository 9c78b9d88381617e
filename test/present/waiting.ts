// Runs of the real engine, each stopped where a write waits.
import { payout } from "../cli/fixtures/payout.js";
import { Driver } from "../machine/driver.js";

const by = (id: string) => ({ id, roles: ["finance"] });

/** The messages come before the run sets off. */
export function started(amount: number, ...messages: string[]) {
  const run = new Driver(payout, { amount });
  for (const text of messages) run.say(text);
  run.input("event", { name: "go" });
  return run;
}

export function vote(run: Driver, voter: string, verdict = "approve") {
  run.input("decide", { approval: run.status.approvals[0]!.id, verdict, by: by(voter) });
  return run;
}

export function pausedBeforeWrite() {
  const run = started(500);
  run.input("pause", { by: by("u1") });
  return vote(vote(run, "u1"), "u2");
}

/** The sum is amended between its approval and its payment. */
export function askedAgain() {
  const run = pausedBeforeWrite();
  run.input("amend", { data: { amount: 900 }, reason: "A typo.", by: by("u1") });
  run.input("resume", { by: by("u1") });
  return run;
}

export const notRun = (text = "Wait, no!") => started(5, text);
export const inDoubt = () => started(5).tool({ unknown: "The line went dead." });
