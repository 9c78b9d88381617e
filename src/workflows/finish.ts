// Makes Temporal show the same outcome as the run.
import { ApplicationFailure, CancelledFailure, scheduleActivity } from "@temporalio/workflow";
import type { Ending } from "../machine/snapshot.js";
import { ACTIVITIES } from "../machine/wire.js";

/** A workflow can neither end as cancelled unasked nor cancel itself, but an activity can ask for it. */
export async function askForCancel(): Promise<void> {
  await scheduleActivity(ACTIVITIES.cancelSelf, [], { startToCloseTimeout: "15s", summary: "end as cancelled" });
}

export function finish({ outcome, output, reason, failure }: Ending, state: string): unknown {
  if (outcome === "completed") return output;
  if (outcome === "cancelled") throw new CancelledFailure(reason);
  const where = failure && failure.message === reason ? failure.state : state;
  throw ApplicationFailure.create({
    message: `The run failed in the state ${JSON.stringify(where)}: ${reason}`,
    type: failure?.kind ?? "failed",
    nonRetryable: true,
    details: failure ? [failure] : [],
  });
}
