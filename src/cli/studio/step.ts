// One step of a run, in full.
import { recordedStatus } from "../../client/follow.js";
import type { Link } from "../../client/link.js";
import { requestOf, type PastRequest } from "../../client/past-requests.js";
import { readEvents, readPast, readStep } from "../../client/past.js";
import type { Answer } from "../../machine/format/snapshot.js";
import { equal, own, type Fields } from "../../util/json.js";

export interface StepDetail {
  changes: { field: string; before?: unknown; after?: unknown }[];
  call?: PastRequest;
  answer?: Pick<Answer, "text" | "calls" | "finish">;
}

/**
 * A run's data is known only where it paused. So a change is shown at the step at which the run was waiting, also if a
 * state that it then passed through made it.
 */
export async function readStepDetail(link: Link, id: string, step: number): Promise<StepDetail> {
  const [{ state, answer }, status, events] = await Promise.all([
    readStep(link, id, step),
    recordedStatus(link, id),
    readEvents(link, id),
  ]);
  const before: Fields = step === 1 ? {} : state.snapshot.data;
  const after: Fields = step < status.step ? (await readPast(link, id, step + 1)).snapshot.data : status.data;
  const changes = Object.keys({ ...before, ...after })
    .map((field) => ({ field, before: own(before, field), after: own(after, field) }))
    .filter((change) => !equal(change.before, change.after));
  return {
    changes,
    call: requestOf(state, step, events),
    answer: answer && { text: answer.text, calls: answer.calls, finish: answer.finish },
  };
}
