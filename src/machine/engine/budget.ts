// `maxSteps`, budgets and loops.
import { millis } from "../../util/duration.js";
import { digest, own } from "../../util/json.js";
import { BUDGET } from "../definition/check/options.js";
import { kindOf, type StateDef } from "../definition/kinds/kind.js";
import { parse } from "../definition/schema.js";
import type { Budget } from "../definition/types/contract.js";
import type { Failure } from "../definition/types/scope.js";
import type { Usage } from "../definition/types/status.js";
import type { Amounts, Call, Snapshot } from "../format/snapshot.js";
import { addUsage, NO_USAGE } from "../format/usage.js";
import type { RunDraft } from "./draft.js";

export type Cause = Omit<Failure, "state">;

const DEFAULT_MAX_STEPS = 100;
const AMOUNTS = ["modelCalls", "tokens", "dollars"] as const;
const AMOUNT_NAMES = { modelCalls: "model calls", tokens: "tokens", dollars: "dollars" };

/** Called at each input and timer, since `maxSteps` and the check for loops limit only what a run does by itself. */
export function resetStepCount(run: Snapshot): void {
  run.stepsSinceInput = 0;
  delete run.streak;
}

/** The failure, if `more` further steps would exceed `maxSteps`. */
export function pastMaxSteps(draft: RunDraft, more: number): Cause | undefined {
  const max = draft.machine.maxSteps ?? DEFAULT_MAX_STEPS;
  if (draft.run.stepsSinceInput + more <= max) return undefined;
  return {
    kind: "steps",
    message: `The run took ${max} steps with no input or timer. Raise \`maxSteps\` if it needs more.`,
  };
}

/** Asks the machine's `budget`, if that is a function. The answer is kept for the run's timer, which may run no such code. */
export function refreshBudget(draft: RunDraft): void {
  const { budget } = draft.machine;
  if (typeof budget !== "function") return;
  const parsed = parse(BUDGET, draft.runUserFunction("budget", budget), "budget");
  if (parsed.problem !== undefined) throw new Error(`\`budget\` returned an invalid budget: ${parsed.problem}.`);
  draft.run.budget = parsed.value as Budget;
}

function budgetOf({ definition, run }: RunDraft): Budget | undefined {
  return typeof definition?.budget === "function" ? run.budget : definition?.budget;
}

export function countsDollars(draft: RunDraft): boolean {
  return limitOf(draft, "dollars") !== Infinity;
}

function limitOf(draft: RunDraft, amount: keyof Amounts): number {
  return Math.min(budgetOf(draft)?.[amount] ?? Infinity, draft.run.allowance?.[amount] ?? Infinity);
}

export function budgetDeadline(draft: RunDraft): number {
  const time = budgetOf(draft)?.time;
  return time === undefined ? Infinity : draft.run.startedAt + millis(time);
}

export function outOfTime(draft: RunDraft): Cause {
  return { kind: "budget", message: `The run has used its time budget of ${budgetOf(draft)?.time}.` };
}

/** Asked before each model call. */
export function overBudget(draft: RunDraft): Cause | undefined {
  refreshBudget(draft);
  if (draft.now >= budgetDeadline(draft)) return outOfTime(draft);
  for (const amount of AMOUNTS) {
    const [spent, limit] = [draft.run.spent[amount] ?? 0, limitOf(draft, amount)];
    if (spent < limit - 1e-12) continue;
    const whose = limit === draft.run.allowance?.[amount] ? "its share of its parent's budget" : "its budget";
    const round = (value: number): number => Number(value.toPrecision(6));
    return {
      kind: "budget",
      message: `The run has used ${whose}: ${round(spent)} of ${round(limit)} ${AMOUNT_NAMES[amount]}.`,
    };
  }
  return undefined;
}

/** An equal share, among `count` children still to start, of what is neither spent nor reserved. */
export function shareOfBudget(draft: RunDraft, count: number): Amounts {
  refreshBudget(draft);
  const share: Amounts = {};
  for (const amount of AMOUNTS) {
    const reserved = Object.values(draft.run.children).reduce((sum, child) => sum + (child.allowance[amount] ?? 0), 0);
    const left = Math.max(0, limitOf(draft, amount) - (draft.run.spent[amount] ?? 0) - reserved);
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

/** Counts how many times in a row the model has made this same call with this same result. */
export function countRepeats(run: Snapshot, { tool, args, result, error }: Call): number {
  const key = digest([tool, args, result, error?.message]);
  run.streak = run.streak?.key === key ? { ...run.streak, count: run.streak.count + 1 } : { key, count: 1 };
  return run.streak.count;
}

/** No new work starts once the state's time is up. */
export function isOverdue({ visit, clock }: Snapshot): boolean {
  return visit.deadline !== undefined && visit.deadline <= clock;
}

/** Starts the state's `timeout` if it counts now and has not begun, and drops it if it does not count. */
export function updateDeadline({ run: { visit }, now }: RunDraft, state: StateDef): void {
  const isTimed = kindOf(state).isTimed?.(state, visit) ?? true;
  if (isTimed && state.timeout) visit.deadline ??= now + millis(state.timeout.after);
  else delete visit.deadline;
}
