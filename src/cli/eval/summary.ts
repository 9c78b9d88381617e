// An evaluation, as people read it.
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import { describeDeparture } from "../../testing/cases/play.js";
import { own } from "../../util/json.js";
import { colors, table } from "../output.js";
import { clip, count, line } from "../text.js";
import { describeUsage, range } from "../trace/amounts.js";
import { examplesOf, type Evaluation, type Tally } from "./tally.js";
import type { Trial } from "./trial.js";

export const SCRIPTED = "The model is scripted: these figures say nothing about a real model.";

export function labelOf({ agent, variant }: Tally): string {
  return line(variant === undefined ? agent : `${agent} (${variant})`);
}

export function summary({ cases, repeat, stopped, unscored, agents }: Evaluation, path: string): string {
  if (cases === 0) return line(stopped ?? "");
  const share = (hits: number, total: number): string => `${hits}/${total} (${((100 * hits) / total).toFixed(1)}%)`;
  const row = (label: string, cell: (tally: Tally) => string | undefined): (string | undefined)[] => [
    label,
    ...agents.map(cell),
  ];
  const mean = (label: string, total: (tally: Tally) => number, digits: number): (string | undefined)[] =>
    row(`${label} per case`, (tally) => (total(tally) / tally.played).toFixed(digits));
  const scorers = [...new Set(agents.flatMap(({ scores }) => Object.keys(scores)))];
  const figures = table(
    ["", ...agents.map(labelOf)],
    [
      row("model", ({ models }) => models.join(", ") || undefined),
      row("success", ({ successes, played }) => share(successes, played)),
      row("95% interval", ({ interval }) => range(interval)),
      ...(repeat > 1 ? [row(`pass^${repeat}`, (it) => share(it.alwaysPassed, it.cases))] : []),
      ...(agents.some(({ left }) => left > 0) ? [row("left the recording", ({ left }) => `${left}`)] : []),
      ...scorers.map((name) => row(name, ({ scores }) => own(scores, name)?.toFixed(2))),
      mean("steps", ({ steps }) => steps, 1),
      mean("model calls", ({ usage }) => usage.modelCalls, 1),
      mean("tokens", ({ usage }) => usage.inputTokens + usage.outputTokens, 0),
      row("dollars in all", ({ usage }) => usage.dollars?.toFixed(4)),
    ],
  );
  const user = agents.map(({ userUsage }) => userUsage).reduce(addUsage, NO_USAGE);
  const writes = agents.reduce((sum, tally) => sum + tally.writes, 0);
  const remarks = [
    stopped,
    writes > 0 && `Tools really made ${count(writes, "write")}.`,
    user.modelCalls > 0 && `The simulated user took a further ${describeUsage(user)}.`,
    unscored > 0 &&
      `The output of ${count(unscored, "case")} was not checked: with no \`expect\`, any run that completes passes.`,
    agents.some(({ scripted }) => scripted) && SCRIPTED,
  ].flatMap((remark) => (remark ? [colors.yellow(line(remark))] : []));
  return [...agents.flatMap((tally) => findings(tally, path)), figures, remarks.join("\n")]
    .filter(Boolean)
    .join("\n\n");
}

function findings(tally: Tally, path: string): string[] {
  const list = (heading: string, trials: Trial[], total: number): string => {
    const times = new Map<string, number>();
    for (const { line: number, id, problem, left } of trials) {
      const [first, second] = [problem && clip(problem, 500), left && describeDeparture(left)].filter(Boolean);
      const text = [`${path}:${number} (${id}) ${first}`, ...(second ? [second] : [])].map(line).join("\n    ");
      times.set(text, (times.get(text) ?? 0) + 1);
    }
    const lines = [...times].map(([text, repeats]) => `  ${text}${repeats > 1 ? ` (${repeats} times)` : ""}`);
    if (total > trials.length) lines.push(`  and ${total - trials.length} more; --json lists them all.`);
    return trials.length > 0 ? [heading, ...lines].join("\n") : "";
  };
  const [{ failed, strayed }, failures] = [examplesOf(tally.trials), tally.played - tally.successes];
  const noun = tally.played > tally.cases ? "trial" : "case";
  return [
    list(`${colors.red("✗")} ${labelOf(tally)} failed ${count(failures, noun)}:`, failed, failures),
    list(`${labelOf(tally)} passed ${count(tally.strayed, noun)} by another way:`, strayed, tally.strayed),
  ];
}
