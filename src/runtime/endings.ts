// How a run that did not complete is described, on Temporal and in `simulate` alike.
import { CANCELLED, type Ending } from "../machine/format/snapshot.js";
import { quote } from "../util/text.js";

export function cancelledMessage(id: string, reason: string | undefined): string {
  return `The run ${quote(id)} was cancelled.${reason && reason !== CANCELLED ? ` ${reason}` : ""}`;
}

/** It names the state that met the failure, unless the final `state` gave a reason of its own. */
export function failedMessage({ reason, failure }: Ending, state: string): string {
  const where = failure && failure.message === reason ? failure.state : state;
  return `The run failed in the state ${JSON.stringify(where)}: ${reason}`;
}
