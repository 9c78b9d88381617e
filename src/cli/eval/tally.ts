// An evaluation, as --json gives it.
import type { Usage } from "../../client.js";
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import { wilson, type Interval } from "../../util/interval.js";
import { own } from "../../util/json.js";
import type { Trial } from "./trial.js";

/** Totals over the trials of one agent in one variant. */
export interface Tally {
  agent: string;
  variant?: string;
  /** Those that answered. */
  models: string[];
  scripted: boolean;
  cases: number;
  successes: number;
  /** Of the rate of success. It counts cases, since the repeats of one are not independent. */
  interval: Interval;
  /** The cases that succeeded in every repeat. */
  alwaysPassed: number;
  /** The means. */
  scores: Record<string, number>;
  steps: number;
  usage: Usage;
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

/** `rows` has the repeats of each case. */
export function tallyOf(agent: string, variant: string | undefined, rows: Trial[][]): Tally {
  const trials = rows.flat().sort((a, b) => a.line - b.line);
  const models = [...new Set(trials.flatMap(({ models }) => models))];
  const successes = trials.filter(({ success }) => success).length;
  const names = [...new Set(trials.flatMap(({ scores }) => Object.keys(scores)))];
  const meanOf = (name: string): number => {
    const given = trials.flatMap(({ scores }) => own(scores, name) ?? []);
    return given.reduce((sum, score) => sum + score) / given.length;
  };
  return {
    ...{ agent, variant, models, scripted: models.some(isScripted), cases: rows.length, successes },
    interval: rows.length > 0 ? wilson((successes * rows.length) / trials.length, rows.length) : [0, 1],
    alwaysPassed: rows.filter((row) => row.every(({ success }) => success)).length,
    scores: Object.fromEntries(names.map((name) => [name, meanOf(name)])),
    steps: trials.reduce((sum, { steps }) => sum + steps, 0),
    usage: trials.map(({ usage }) => usage).reduce(addUsage, NO_USAGE),
    trials,
  };
}
