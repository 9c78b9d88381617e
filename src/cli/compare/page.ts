// The page of `stateline compare`.
import { describeChoice } from "../../testing/cases/choice.js";
import type { Difference } from "../../testing/compare/tally.js";
import { markup, type Markup } from "../graph/markup.js";
import { htmlPage, section } from "../html.js";
import { clip } from "../text.js";
import type { Comparison } from "./compare.js";
import { conclusionsOf, HEAD, nameOf, rowsOf } from "./summary.js";

export function pageOf(comparison: Comparison, path: string): string {
  const { states, moved } = comparison;
  const rows = rowsOf(comparison).map((row) => row.map((cell) => cell ?? ""));
  const others = moved.examples.map(({ case: id, line, problem }) => [`${id} (line ${line})`, problem]);
  const differences = states.map((figures, index) => {
    const { equal = { hits: 0, total: 0 }, differences } = figures;
    const title = `${nameOf(figures, comparison)}: ${differences.length} of the ${equal.total - equal.hits} steps that differ`;
    const head = [
      "Case",
      "After",
      `Recorded (${figures.recorded.models.join(", ")})`,
      `Candidate (${figures.candidate.models.join(", ")})`,
    ];
    return differences.length > 0 && section(`state-${index}`, title, head, differences.map(rowOf), "");
  });
  return htmlPage(
    `${path}: Stateline comparison`,
    markup`<h1>${path}</h1>
<ul>${conclusionsOf(comparison).map((sentence) => markup`<li>${sentence}</li>`)}</ul>
${section("states", "Decisions by state", HEAD, rows, "No step was reached.")}
<p>“Equal” counts the candidate's decisions that are the recorded ones, and “With itself” estimates that share for the unchanged model, from asking it where the candidate differs. Intervals are 95%.</p>
${others.length > 0 && section("moved", "Cases that went another way with the recorded answers", ["Case", "Where"], others, "")}
${differences}`,
  );
}

function rowOf({ case: id, line, entry, after, recorded, candidate, isUnsteady }: Difference): (string | Markup)[] {
  const side = (it: Difference["recorded"]): Markup =>
    markup`${clip(describeChoice(it), 2000)}<p>${clip(it.text, 1000)}</p>`;
  const remark = isUnsteady && markup`<p class="warning">The unchanged model differs here too.</p>`;
  return [markup`${id}<p>line ${line}, timeline[${entry}]</p>${remark}`, after, side(recorded), side(candidate)];
}
