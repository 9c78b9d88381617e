// `maxSteps`, budgets and loops.
import { own } from "../definition.js";
import { millis } from "../duration.js";
import { digest } from "../json.js";
import type { Amounts, Call, Snapshot } from "../snapshot.js";
import type { Failure } from "../types/scope.js";
import type { Usage } from "../types/status.js";
import { addUsage, NO_USAGE } from "../usage.js";
import type { Turn } from "./turn.js";

export type Cause = Omit<Failure, "state">;

const DEFAULT_MAX_STEPS = 100;
const AMOUNTS = ["modelCalls", "tokens", "dollars"] as const;
const AMOUNT_NAMES = { modelCalls: "model calls", tokens: "tokens", dollars: "dollars" };

/** An input or a timer: whatever repeats after this is not the run going round by itself. */
export function noteProgress(run: Snapshot): void {
  run.stepsSinceInput = 0;
  delete run.streak;
}

/** `more` counts the steps about to be taken. */
export function pastMaxSteps(turn: Turn, more: number): Cause | undefined {
  const max = turn.machine.maxSteps ?? DEFAULT_MAX_STEPS;
  if (turn.run.stepsSinceInput + more <= max) return undefined;
  return {
    kind: "steps",
    message: `The run took ${max} steps with no input or timer. Raise \`maxSteps\` if it needs more.`,
  };
}

function limitOf(turn: Turn, amount: keyof Amounts): number {
  return Math.min(turn.machine.budget?.[amount] ?? Infinity, turn.run.allowance?.[amount] ?? Infinity);
}

export function budgetDeadline(turn: Turn): number {
  const time = turn.definition?.budget?.time;
  return time === undefined ? Infinity : turn.run.startedAt + millis(time);
}

export function outOfTime(turn: Turn): Cause {
  return { kind: "budget", message: `The run has used its time budget of ${turn.machine.budget?.time}.` };
}

/** Asked before each model call. */
export function overBudget(turn: Turn): Cause | undefined {
  if (turn.now >= budgetDeadline(turn)) return outOfTime(turn);
  for (const amount of AMOUNTS) {
    const [spent, limit] = [turn.run.spent[amount] ?? 0, limitOf(turn, amount)];
    if (spent < limit - 1e-12) continue;
    const whose = limit === turn.run.allowance?.[amount] ? "its share of its parent's budget" : "its budget";
    const round = (value: number): number => Number(value.toPrecision(6));
    return {
      kind: "budget",
      message: `The run has used ${whose}: ${round(spent)} of ${round(limit)} ${AMOUNT_NAMES[amount]}.`,
    };
  }
  return undefined;
}

/** An equal share, among `count` children still to start, of what is neither spent nor reserved. */
export function shareOfBudget(turn: Turn, count: number): Amounts {
  const share: Amounts = {};
  for (const amount of AMOUNTS) {
    const reserved = Object.values(turn.run.children).reduce((sum, child) => sum + (child.allowance[amount] ?? 0), 0);
    const left = Math.max(0, limitOf(turn, amount) - (turn.run.spent[amount] ?? 0) - reserved);
    if (left !== Infinity) share[amount] = amount === "dollars" ? left / count : Math.ceil(left / count);
  }
  return share;
}

export function amountsOf({ modelCalls, inputTokens, outputTokens, dollars }: Usage): Amounts {
  return { modelCalls, tokens: inputTokens + outputTokens, dollars };
}

export function charge(run: Snapshot, usage: Usage, spent: Amounts = amountsOf(usage)): void {
  for (const amount of AMOUNTS) if (spent[amount]) run.spent[amount] = (run.spent[amount] ?? 0) + spent[amount];
  if (usage.modelCalls === 0) return;
  run.usage = addUsage(run.usage, usage);
  run.usageByState = {
    ...run.usageByState,
    [run.state]: addUsage(own(run.usageByState, run.state) ?? NO_USAGE, usage),
  };
}

/** Counts how many times running the model has made this same call with this same result. */
export function countRepeats(run: Snapshot, { tool, args, result, error }: Call): number {
  const key = digest([tool, args, result, error?.message]);
  run.streak = { key, count: run.streak?.key === key ? run.streak.count + 1 : 1 };
  return run.streak.count;
}

/** No new work starts once the state's time is up. */
export function isOverdue({ visit, clock }: Snapshot): boolean {
  return visit.deadline !== undefined && visit.deadline <= clock;
}
