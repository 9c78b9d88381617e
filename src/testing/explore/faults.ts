// What fails an exploration: a breach of the gate's rules, a bug, a run that is stuck, or one of the user's invariants.
import type { Status, TraceEvent } from "../../machine/definition/types/status.js";
import { deepFreeze } from "../../util/json.js";
import { messageOf, quote } from "../../util/text.js";
import type { Judge } from "./judge/judge.js";
import { RULES } from "./judge/memory.js";
import type { ExploreOptions } from "./options.js";
import type { ExploredCall } from "./tools.js";

export interface Fault {
  message: string;
  cause?: unknown;
}

/** `isIdle`: no call is under way and no timer is set. A bug that follows an amendment is of the staff's making. */
export function faultOf(
  { blocked, settled }: Status,
  judge: Judge,
  isIdle: boolean,
  isAmended = false,
): Fault | undefined {
  const [breach] = judge.breaches;
  if (breach) return { message: `The rule ${quote(RULES[breach.rule])} does not hold. ${breach.message}` };
  if (blocked?.kind === "bug") return isAmended ? undefined : { message: `The machine has a bug. ${blocked.message}` };
  if (settled || !isIdle) return undefined;
  return { message: "The run is stuck, with no call or timer to wait for. This is a fault in Stateline." };
}

export async function firstBroken(
  { invariants = {} }: ExploreOptions,
  status: Status,
  traceOf: () => TraceEvent[],
  calls: Iterable<ExploredCall>,
): Promise<Fault | undefined> {
  let trace: TraceEvent[] | undefined;
  const run = {
    ...deepFreeze(status),
    get trace() {
      return (trace ??= traceOf());
    },
    calls: [...calls].map(({ run, state, tool, args, ...rest }) => ({
      run,
      state,
      tool,
      args,
      ...("result" in rest && { result: rest.result }),
    })),
  };
  for (const [name, holds] of Object.entries(invariants)) {
    const message = `The invariant ${quote(name)} does not hold`;
    try {
      if ((await holds(run)) === false) return { message: `${message}.` };
    } catch (cause) {
      return { message: `${message}: ${messageOf(cause)}`, cause };
    }
  }
  return undefined;
}
