// What a comparison has counted for one state, and what follows from it.
//
// The unchanged model is asked only where the candidate differs from the recording. Its new answer and its recorded one
// are two draws of one kind, so the candidate agrees with each equally often. What the candidate loses in agreement is
// therefore how often the new answer sides with the recording, less how often it sides with the candidate. Where the
// candidate and the recording are equal, it sides with both or with neither, and so cannot move that figure.
//
// The two are not draws of one kind if the provider has changed the model, or if the cases were picked for going wrong.
// That would flatter the candidate, so a pass that rests on it is checked by asking the unchanged model everywhere.
import type { Usage } from "../../machine/definition/types/status.js";
import type { ModelOutcome } from "../../machine/format/events.js";
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import { lead, shareOf, wilson, type Estimate, type Interval } from "../../util/interval.js";
import { equal } from "../../util/json.js";
import { textOf, type Choice } from "../cases/choice.js";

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

type Place = Pick<Difference, "case" | "line" | "entry" | "after">;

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
  equal?: { hits: number; total: number; interval: Interval };
  /** The share of those steps in which the unchanged model agrees with itself. Absent if it could not be asked. */
  itself?: Estimate;
  /** How many decisions differ in each part. */
  differing: Partial<Record<(typeof PARTS)[number], number>>;
  /** Over the steps that were asked. */
  recorded: Cost;
  candidate: Cost;
  /** The first few. */
  differences: Difference[];
}

/** Of the steps that were asked. */
export interface Counts {
  total: number;
  equal: number;
  /** The candidate differs, and the unchanged model sides with the recording or could not be asked. */
  against: number;
  /** The candidate differs, and the unchanged model sides with it. */
  alike: number;
  /** The candidate is equal, and the unchanged model differs. Until that has been counted, `alike` stands for it. */
  lucky?: number;
}

export class StateTally {
  steps = 0;
  private readonly counts: Counts = { total: 0, equal: 0, against: 0, alike: 0 };
  private hasBaseline = false;
  /** The places of the steps that differ. */
  private readonly unequal = new Set<string>();
  private readonly differing: StateFigures["differing"] = {};
  private readonly recorded: Cost = { models: [], usage: NO_USAGE, ms: 0 };
  private readonly candidate: Cost = { models: [], usage: NO_USAGE, ms: 0 };
  private readonly differences: Difference[] = [];

  constructor(
    private readonly agent: string,
    private readonly state: string,
  ) {}

  /** `askBaseline` puts the recorded request to the recorded model. */
  async add(place: Place, recorded: Sample, candidate: Sample, askBaseline?: () => Promise<Sample>): Promise<void> {
    const parts = PARTS.filter((part) => !equal(recorded.choice[part], candidate.choice[part]));
    const baseline = parts.length > 0 ? await askBaseline?.() : undefined;
    const isSteady = !baseline || equal(recorded.choice, baseline.choice);
    this.hasBaseline ||= askBaseline !== undefined;
    this.counts.total++;
    if (parts.length === 0) this.counts.equal++;
    else if (isSteady) this.counts.against++;
    else if (equal(candidate.choice, baseline.choice)) this.counts.alike++;
    for (const part of parts) this.differing[part] = (this.differing[part] ?? 0) + 1;
    charge(this.recorded, recorded.outcome);
    charge(this.candidate, candidate.outcome);
    if (parts.length === 0) return;
    this.unequal.add(`${place.line} ${place.entry}`);
    this.differences.push({
      ...place,
      recorded: shown(recorded),
      candidate: shown(candidate),
      isUnsteady: baseline && !isSteady,
    });
    this.differences.sort((a, b) => a.line - b.line || a.entry - b.entry).splice(EXAMPLES);
  }

  /** Whether the state passes, or is put down as unsteady, only because `alike` stands for `lucky`. */
  needsCheck(margin: number): boolean {
    const verdict = verdictOf(this.counts, margin);
    return ["same", "unsteady"].includes(verdict) && verdict !== verdictOf({ ...this.counts, lucky: 0 }, margin);
  }

  /** Takes each step of such a state a second time. */
  async check(
    { line, entry }: Pick<Place, "line" | "entry">,
    recorded: Sample,
    askBaseline?: () => Promise<Sample>,
  ): Promise<void> {
    const baseline = this.unequal.has(`${line} ${entry}`) ? undefined : await askBaseline?.();
    this.counts.lucky =
      (this.counts.lucky ?? 0) + Number(baseline !== undefined && !equal(recorded.choice, baseline.choice));
  }

  /** `margin` is the loss of agreement, from 0 to 1, that still counts as the same. */
  figures(margin: number): StateFigures {
    const { agent, state, steps, counts, differing, recorded, candidate, differences } = this;
    const { equal: hits, total } = counts;
    const equal = total > 0 ? { hits, total, interval: wilson(hits, total) } : undefined;
    const itself = equal && this.hasBaseline ? selfAgreement(counts) : undefined;
    const verdict = verdictOf(counts, margin);
    return { agent, state, verdict, steps, equal, itself, differing, recorded, candidate, differences };
  }
}

export function verdictOf(counts: Counts, margin: number): Verdict {
  if (counts.total === 0) return "unchanged";
  const [least, most] = lead(counts.against, counts.lucky ?? counts.alike, counts.total).interval;
  if (least > 0 && most >= margin) return "differs";
  if (selfAgreement(counts).value < 0.5) return "unsteady";
  return most < margin ? "same" : "too few";
}

/** The candidate's agreement, with what it loses put back. */
export function selfAgreement({ total, equal, against, alike, lucky }: Counts): Estimate {
  if (lucky !== undefined) return shareOf(equal + against - lucky, total);
  const { value, interval } = lead(equal + against, alike, total);
  return { value: Math.max(0, value), interval: [Math.max(0, interval[0]), Math.max(0, interval[1])] };
}

function charge(cost: Cost, outcome: ModelOutcome): void {
  cost.usage = addUsage(cost.usage, outcome.usage ?? NO_USAGE);
  if (!("answer" in outcome)) return;
  cost.ms += outcome.ms;
  if (!cost.models.includes(outcome.answer.model)) cost.models.push(outcome.answer.model);
}

function shown({ choice, outcome }: Sample): Difference["recorded"] {
  return { ...choice, text: textOf(outcome) };
}
