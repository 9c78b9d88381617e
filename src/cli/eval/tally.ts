// An evaluation, as --json gives it.
import type { Usage } from "../../client.js";
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import { wilson, type Interval } from "../../util/interval.js";
import type { Trial } from "./trial.js";

const EXAMPLES = 5;

/** Totals over the trials of one agent in one variant. */
export interface Tally {
  agent: string;
  variant?: string;
  /** Those that answered. */
  models: string[];
  scripted: boolean;
  cases: number;
  /** The cases times their repeats. */
  played: number;
  successes: number;
  /** The trials that left their recording, and those of them that succeeded. */
  left: number;
  strayed: number;
  /** Of the rate of success. It counts cases, since the repeats of one are not independent. */
  interval: Interval;
  /** The cases that succeeded in every repeat. */
  alwaysPassed: number;
  /** The means. */
  scores: Record<string, number>;
  steps: number;
  usage: Usage;
  /** The simulated user's. */
  userUsage: Usage;
  /** The writes that tools really carried out. */
  writes: number;
  /** In the order of the file. A brief evaluation has only the first few that failed or strayed. */
  trials: Trial[];
}

export interface Evaluation {
  cases: number;
  repeat: number;
  /** Why some cases did not run. */
  stopped?: string;
  /** Cases that have no `expect` and no `score`, whether or not they completed. */
  unscored: number;
  agents: Tally[];
}

export function isScripted(model: string): boolean {
  return /^scripted\b/i.test(model);
}

/** Adds cases up as they end. */
export class Tallier {
  private readonly counts = {
    cases: 0,
    played: 0,
    successes: 0,
    left: 0,
    strayed: 0,
    alwaysPassed: 0,
    steps: 0,
    writes: 0,
  };
  private readonly spent = { usage: NO_USAGE, userUsage: NO_USAGE };
  private readonly models = new Set<string>();
  private readonly scores = new Map<string, { sum: number; given: number }>();
  private trials: Trial[] = [];

  constructor(private readonly isBrief: boolean) {}

  /** Takes the repeats of one case. */
  add(repeats: Trial[]): void {
    const { counts, spent } = this;
    counts.cases++;
    if (repeats.every(({ success }) => success)) counts.alwaysPassed++;
    for (const { success, left, steps, writes, usage, userUsage = NO_USAGE, models, scores } of repeats) {
      counts.played++;
      if (success) counts.successes++;
      if (left) counts.left++;
      if (left && success) counts.strayed++;
      counts.steps += steps;
      counts.writes += writes;
      [spent.usage, spent.userUsage] = [addUsage(spent.usage, usage), addUsage(spent.userUsage, userUsage)];
      for (const model of models) this.models.add(model);
      for (const [name, score] of Object.entries(scores)) {
        const { sum = 0, given = 0 } = this.scores.get(name) ?? {};
        this.scores.set(name, { sum: sum + score, given: given + 1 });
      }
    }
    this.trials.push(...repeats);
    if (this.isBrief) this.trials = Object.values(examplesOf(this.trials.sort(byLine))).flat();
  }

  tally(agent: string, variant: string | undefined): Tally {
    const [{ cases, played, successes }, models] = [this.counts, [...this.models].sort()];
    return {
      ...{ agent, variant, models, scripted: models.some(isScripted), ...this.counts, ...this.spent },
      interval: cases > 0 ? wilson((successes * cases) / played, cases) : [0, 1],
      scores: Object.fromEntries([...this.scores].map(([name, { sum, given }]) => [name, sum / given])),
      trials: this.trials.sort(byLine),
    };
  }
}

export function examplesOf(trials: Trial[]): { failed: Trial[]; strayed: Trial[] } {
  return {
    failed: trials.filter(({ success }) => !success).slice(0, EXAMPLES),
    strayed: trials.filter(({ success, left }) => success && left).slice(0, EXAMPLES),
  };
}

function byLine(a: Trial, b: Trial): number {
  return a.line - b.line;
}
