// What a comparison has counted for one state, and what follows from it.
import type { Usage } from "../../machine/definition/types/status.js";
import type { ModelOutcome } from "../../machine/format/events.js";
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import { difference, wilson, type Interval, type Share } from "../../util/interval.js";
import { equal } from "../../util/json.js";
import type { Choice } from "../cases/choice.js";

const EXAMPLES = 20;
const PARTS = ["edge", "fields", "calls", "verdict", "unusable"] as const;

/** One model's answer to a step. */
export interface Sample {
  outcome: ModelOutcome;
  choice: Choice;
}

export interface Difference {
  case: string;
  line: number;
  /** The index in the case's timeline. */
  entry: number;
  /** The last thing that the model read. */
  after: string;
  recorded: Choice & { text: string };
  candidate: Choice & { text: string };
  /** The unchanged model too decided otherwise than in the recording. */
  isUnsteady?: boolean;
}

interface Cost {
  models: string[];
  usage: Usage;
  ms: number;
}

/**
 * - `unchanged`: no step's request or model has changed, so none was asked.
 * - `same`: the candidate agrees with the recording as often as the unchanged model does, within the margin.
 * - `differs`: it agrees less often.
 * - `too few`: the sample cannot tell those two apart.
 * - `unsteady`: the unchanged model mostly disagrees with itself, so that agreement says nothing.
 */
export type Verdict = "unchanged" | "same" | "differs" | "too few" | "unsteady";

export interface StateFigures {
  agent: string;
  state: string;
  verdict: Verdict;
  steps: number;
  /** Of the steps that were asked, those that the candidate decided as in the recording. */
  equal?: Share & { interval: Interval };
  /** The same for the unchanged model, on the recorded request. */
  itself?: Share & { interval: Interval };
  /** How many decisions differ in each part. */
  differing: Partial<Record<(typeof PARTS)[number], number>>;
  /** Over the steps that were asked. */
  recorded: Cost;
  candidate: Cost;
  /** The first few. */
  differences: Difference[];
}

export class StateTally {
  steps = 0;
  private readonly equal = { hits: 0, total: 0 };
  private readonly itself = { hits: 0, total: 0 };
  private readonly differing: StateFigures["differing"] = {};
  private readonly recorded: Cost = { models: [], usage: NO_USAGE, ms: 0 };
  private readonly candidate: Cost = { models: [], usage: NO_USAGE, ms: 0 };
  private readonly differences: Difference[] = [];

  constructor(
    private readonly agent: string,
    private readonly state: string,
  ) {}

  add(
    place: Pick<Difference, "case" | "line" | "entry" | "after">,
    recorded: Sample,
    candidate: Sample,
    baseline?: Sample,
  ): void {
    const parts = PARTS.filter((part) => !equal(recorded.choice[part], candidate.choice[part]));
    const isSteady = baseline && equal(recorded.choice, baseline.choice);
    count(this.equal, parts.length === 0);
    if (baseline) count(this.itself, isSteady!);
    for (const part of parts) this.differing[part] = (this.differing[part] ?? 0) + 1;
    charge(this.recorded, recorded.outcome);
    charge(this.candidate, candidate.outcome);
    if (parts.length === 0) return;
    this.differences.push({
      ...place,
      recorded: shown(recorded),
      candidate: shown(candidate),
      isUnsteady: baseline && !isSteady,
    });
    this.differences.sort((a, b) => a.line - b.line || a.entry - b.entry).splice(EXAMPLES);
  }

  /** `margin` is the loss of agreement, from 0 to 1, that still counts as the same. */
  figures(margin: number): StateFigures {
    const { agent, state, steps, differing, recorded, candidate, differences } = this;
    const [equal, itself] = [this.equal, this.itself].map((share) =>
      share.total > 0 ? { ...share, interval: wilson(share.hits, share.total) } : undefined,
    );
    const verdict = verdictOf(equal, itself, margin);
    return { agent, state, verdict, steps, equal, itself, differing, recorded, candidate, differences };
  }
}

/** With no figure for the unchanged model, it is taken to agree with itself always. */
export function verdictOf(candidate: Share | undefined, itself: Share | undefined, margin: number): Verdict {
  if (!candidate) return "unchanged";
  const [low, high] = itself
    ? difference(candidate, itself)
    : wilson(candidate.hits, candidate.total).map((end) => end - 1);
  if (low! <= -margin && high! < 0 && candidate.hits < candidate.total) return "differs";
  if (itself && itself.hits < itself.total / 2) return "unsteady";
  return low! > -margin ? "same" : "too few";
}

function count(share: Share, isHit: boolean): void {
  share.total++;
  if (isHit) share.hits++;
}

function charge(cost: Cost, outcome: ModelOutcome): void {
  cost.usage = addUsage(cost.usage, outcome.usage ?? NO_USAGE);
  if (!("answer" in outcome)) return;
  cost.ms += outcome.ms;
  if (!cost.models.includes(outcome.answer.model)) cost.models.push(outcome.answer.model);
}

function shown({ choice, outcome }: Sample): Difference["recorded"] {
  return { ...choice, text: "answer" in outcome ? outcome.answer.text : "failed" in outcome ? outcome.failed : "" };
}
