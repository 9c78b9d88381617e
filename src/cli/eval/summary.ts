// An evaluation, as --json gives it and as people read it.
import type { Usage } from "../../client.js";
import { colors, table } from "../output.js";
import { clip, count, line } from "../text.js";
import type { Trial } from "./trial.js";

const FAILURES_SHOWN = 5;

/** Totals over the cases. */
export interface Tally {
  agent: string;
  models: string[];
  scripted: boolean;
  successes: number;
  steps: number;
  usage: Usage;
  trials: Trial[];
}

export interface Evaluation {
  cases: number;
  /** Why some cases did not run. */
  stopped?: string;
  /** Cases that have no `expect` and no `score`, whether or not they completed. */
  unscored: number;
  agents: Tally[];
}

export function summary({ cases, stopped, unscored, agents }: Evaluation, path: string): string {
  if (cases === 0) return line(stopped ?? "");
  const mean = (total: number, digits: number): string => (total / cases).toFixed(digits);
  const row = (label: string, cell: (tally: Tally) => string | undefined): (string | undefined)[] => [
    label,
    ...agents.map(cell),
  ];
  const figures = table(
    ["", ...agents.map(({ agent }) => line(agent))],
    [
      row("model", ({ models }) => models.join(", ") || undefined),
      row("success", ({ successes }) => `${successes}/${cases} (${mean(100 * successes, 1)}%)`),
      row("steps per case", ({ steps }) => mean(steps, 1)),
      row("model calls per case", ({ usage }) => mean(usage.modelCalls, 1)),
      row("tokens per case", ({ usage }) => mean(usage.inputTokens + usage.outputTokens, 0)),
      row("dollars in all", ({ usage }) => usage.dollars?.toFixed(4)),
    ],
  );
  const remarks = [
    stopped,
    unscored > 0 &&
      `The output of ${count(unscored, "case")} was not checked: with no \`expect\`, any run that completes passes.`,
    agents.some(({ scripted }) => scripted) && "The model is scripted: these figures say nothing about a real model.",
  ].flatMap((remark) => (remark ? [colors.yellow(line(remark))] : []));
  return [...agents.map((tally) => failures(tally, path)), figures, remarks.join("\n")].filter(Boolean).join("\n\n");
}

function failures({ agent, trials }: Tally, path: string): string {
  const failed = trials.filter(({ success }) => !success);
  if (failed.length === 0) return "";
  const lines = failed
    .slice(0, FAILURES_SHOWN)
    .map((trial) => line(`  ${path}:${trial.line} (${trial.id}) ${clip(trial.problem ?? "", 300)}`));
  if (failed.length > FAILURES_SHOWN)
    lines.push(`  and ${failed.length - FAILURES_SHOWN} more; --json lists them all.`);
  return [`${colors.red("✗")} ${line(agent)} failed ${count(failed.length, "case")}:`, ...lines].join("\n");
}
