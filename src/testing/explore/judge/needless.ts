// A gate that never opens would pass every other rule. So a yes on untouched data must lead to its write.
import type { TraceEvent } from "../../../machine/definition/types/status.js";
import { equal, type Fields } from "../../../util/json.js";
import { quote } from "../../../util/text.js";
import { argumentsOf, viewOf } from "./authored.js";
import type { Breach, Case } from "./memory.js";

/** `trace` is that of one turn, up to an event that asks the approvers of `state`. `before` is the data as the turn began. */
export function judgeAsking(at: Case, state: string, trace: TraceEvent[], before: Fields): Breach | undefined {
  const { run, machine, lineage } = at;
  const grant = run.grants.find((it) => it.state === state);
  const moves = trace.filter(({ type }) => type === "entered" || type === "handled");
  const [move] = moves;
  const isStraight = moves.length === 1 && move?.type === "entered" && move.via === "approved" && move.from === state;
  if (!isStraight || !grant?.data || machine.states[run.state]?.kind !== "action") return undefined;
  if (run.grants.length > 1 || run.writes.length > 0 || lineage.some(({ unread }) => unread.length > 0))
    return undefined;
  const isUntouched =
    equal(before, grant.data) &&
    equal(viewOf(at, state, before)[0], grant.subject) &&
    equal(argumentsOf(at, before), argumentsOf(at, run.datas.at(-1)!));
  return isUntouched
    ? { rule: "needless", message: `${quote(state)} asks again, though nothing has changed.` }
    : undefined;
}
