// Makes Temporal show the same outcome as the run.
import { ApplicationFailure, CancelledFailure, scheduleActivity, upsertMemo } from "@temporalio/workflow";
import type { Ending } from "../machine/snapshot.js";
import { clip } from "../machine/text.js";
import { ACTIVITIES, MEMO } from "../machine/wire.js";

const MAX_MEMO_REASON = 1000;

/** A workflow can neither end as cancelled unasked nor cancel itself, but an activity can ask for it. */
export async function askForCancel(): Promise<void> {
  await scheduleActivity(ACTIVITIES.cancelSelf, [], { startToCloseTimeout: "15s", summary: "end as cancelled" });
}

export function finish({ outcome, output, reason, failure }: Ending, state: string): unknown {
  if (outcome === "completed") return output;
  if (outcome === "cancelled") {
    upsertMemo({ [MEMO.reason]: clip(reason ?? "", MAX_MEMO_REASON) });
    throw new CancelledFailure(reason);
  }
  const where = failure && failure.message === reason ? failure.state : state;
  throw ApplicationFailure.create({
    message: `The run failed in the state ${JSON.stringify(where)}: ${reason}`,
    type: failure?.kind ?? "failed",
    nonRetryable: true,
    details: failure ? [failure] : [],
  });
}
