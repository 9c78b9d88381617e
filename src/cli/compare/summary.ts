// A comparison in words and in a table, for the terminal and for the page.
import { describeChoice } from "../../testing/cases/choice.js";
import type { StateFigures, Verdict } from "../../testing/compare/tally.js";
import { equal } from "../../util/json.js";
import { listOf } from "../../util/text.js";
import { SCRIPTED } from "../eval/summary.js";
import { isScripted } from "../eval/tally.js";
import { colors, table } from "../output.js";
import { clip, count, line } from "../text.js";
import { cost, describeUsage, duration, range } from "../trace/amounts.js";
import type { Comparison, Estimate } from "./compare.js";

const SHOWN = 3;

/** A heading that starts with # is that of a column of numbers. */
export const HEAD = ["State", "Verdict", "#Steps", "#Equal", "#With itself", "Differs in", "#Cost", "#Time a call"];

export function nameOf({ agent, state }: StateFigures, { states }: Comparison): string {
  return states.every((other) => other.agent === agent) ? state : `${agent}.${state}`;
}

export function rowsOf(comparison: Comparison): (string | undefined)[][] {
  return comparison.states.map((figures) => {
    const { verdict, steps, equal, itself, differing, recorded, candidate, isAllowed } = figures;
    const sides = [recorded, candidate];
    const isPriced = sides.every(({ usage }) => usage.dollars !== undefined);
    const costs = sides.map(({ usage }) => (isPriced ? cost(usage) : usage.inputTokens + usage.outputTokens));
    return [
      nameOf(figures, comparison),
      isAllowed && verdict !== "unchanged" ? `${verdict} (allowed)` : verdict,
      String(steps),
      equal && `${equal.hits}/${equal.total} (${range(equal.interval)})`,
      itself && `${Math.round(100 * itself.value)}% (${range(itself.interval)})`,
      Object.entries(differing)
        .map(([part, times]) => `${part} ×${times}`)
        .join(", ") || undefined,
      equal && `${costs.join(" → ")}${isPriced ? "" : " tokens"}`,
      equal && sides.map(({ ms }) => duration(ms / equal.total)).join(" → "),
    ];
  });
}

export function conclusionsOf(comparison: Comparison): string[] {
  const { states, moved, margin, stopped, spent, kept, recordedCalls, cases, unreached } = comparison;
  const names = (some: StateFigures[]): string => listOf(some.map((figures) => nameOf(figures, comparison)));
  const about = (verdict: Verdict, sentence: (names: string) => string): string | false =>
    states.some((it) => it.verdict === verdict) && sentence(names(states.filter((it) => it.verdict === verdict)));
  const unmeasured = states.filter(({ equal, itself }) => equal && !itself);
  return [
    stopped,
    moved.count > 0 &&
      `Even with the recorded answers, ${count(moved.count, "case")} went another way. Steps after that were not asked.`,
    states.every(({ verdict }) => verdict === "unchanged") &&
      "No recorded request or model has changed, so nothing was asked. For a change in a model's settings, add --all.",
    unreached.length > 0 && `No case has a step in: ${listOf(unreached)}. A change there goes unseen.`,
    about("differs", (it) => `Decisions have changed in: ${it}.`),
    about("same", (it) => `Decisions are the same, to within ${margin} points, in: ${it}.`),
    ...states
      .filter(({ verdict, recorded, candidate }) => verdict === "same" && !equal(recorded.models, candidate.models))
      .map((figures) => `${names([figures])} can take ${listOf(figures.candidate.models)}${savingOf(figures)}.`),
    about(
      "too few",
      (it) =>
        `The sample is too small to tell in: ${it}. Give more cases or a wider --margin, or read the steps and --allow it.`,
    ),
    about(
      "unsteady",
      (it) => `The unchanged model mostly disagrees with itself in: ${it}. Leave free text out with --ignore.`,
    ),
    unmeasured.length > 0 &&
      `The recorded model was not asked again in: ${names(unmeasured)}. Any difference there counts as a change. To measure it, keep it under some key of \`models\`.`,
    `For ${count(cases, "case")} this took ${describeUsage(spent)}${kept > 0 ? `, beside ${kept} from the cache` : ""}. Playing them again would take ${count(recordedCalls, "model call")}.`,
    states.some(({ candidate }) => candidate.models.some(isScripted)) && SCRIPTED,
  ].filter((sentence) => typeof sentence === "string");
}

function savingOf({ recorded, candidate }: StateFigures): string {
  const [before, after] = [recorded.usage.dollars, candidate.usage.dollars];
  if (!before || after === undefined) return "";
  const amount = `$${Math.abs(before - after).toFixed(4)} (${Math.round((100 * Math.abs(before - after)) / before)}%)`;
  return `, which ${after <= before ? "saves" : "adds"} ${amount} on these cases`;
}

export function describeEstimate(estimate: Estimate, concurrency: number): string {
  const { cases, steps, changed, kept, usage, baseline, ms } = estimate;
  const found = `In ${count(cases, "case")}, ${changed} of ${count(steps, "step")} have changed.`;
  const cached = kept > 0 ? ` The cache has ${count(kept, "answer")}.` : "";
  if (usage.modelCalls === 0) return `${found}${cached} There is nothing to ask.`;
  const more =
    baseline.modelCalls > 0
      ? ` The recorded model is asked where that is needed to judge a difference: at most ${describeUsage(baseline)} more.`
      : "";
  return `${found}${cached} Asking takes about ${describeUsage(usage)}, and ${duration(ms / Math.min(concurrency, cases))}.${more}`;
}

export function summary(comparison: Comparison, path: string): string {
  const { states, moved } = comparison;
  const differences = states
    .filter(({ differences }) => differences.length > 0)
    .map((figures) =>
      [
        colors.bold(line(nameOf(figures, comparison))),
        ...figures.differences
          .slice(0, SHOWN)
          .flatMap(({ line: number, after, recorded, candidate, ...it }) =>
            [
              `  ${path}:${number} (${it.case}) after ${JSON.stringify(clip(after, 100))}`,
              `    recorded:  ${clip(describeChoice(recorded), 300)}`,
              `    candidate: ${clip(describeChoice(candidate), 300)}`,
            ].map(line),
          ),
      ].join("\n"),
    );
  const others = moved.examples.slice(0, SHOWN).map((it) => line(`${path}:${it.line} (${it.case}) ${it.problem}`));
  const figures = table(
    HEAD.map((title) => title.replace("#", "").toUpperCase()),
    rowsOf(comparison),
  );
  return [
    others.join("\n"),
    ...differences,
    states.length > 0 && figures,
    conclusionsOf(comparison).map(line).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}
