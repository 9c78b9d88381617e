// One HTML page that loads nothing and runs no script.
import { markup, Markup } from "../graph/markup.js";
import { count } from "../text.js";
import { cost, describeUsage, duration } from "../trace/amounts.js";
import type { Figures } from "./figures.js";

const RUNS_NAMED = 3;
const STATES_NAMED = 30;
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const STYLE = new Markup(`
body { font: 15px/1.45 system-ui, Helvetica, Arial, sans-serif; color: #1f2328; background: #fff; max-width: 1100px; margin: 2rem auto; padding: 0 1rem }
h1 { margin: 0; overflow-wrap: anywhere }
h2 { font-size: 1.15rem; margin: 2rem 0 0.4rem }
p { color: #59636e; margin: 0.3rem 0 }
dl { display: flex; flex-wrap: wrap; gap: 0.75rem; margin: 1rem 0 }
dl div { display: flex; flex-direction: column-reverse; border: 1px solid #d1d9e0; border-radius: 6px; padding: 0.5rem 1rem; min-width: 5rem }
dt { color: #59636e }
dd { font-size: 1.5rem; font-weight: 600; margin: 0 }
section { overflow-x: auto }
svg { max-width: 100%; height: auto }
table { border-collapse: collapse; width: 100% }
th, td { border-bottom: 1px solid #d1d9e0; padding: 0.35rem 0.6rem; text-align: left; vertical-align: top }
th { color: #59636e; font-size: 0.85rem }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.warning { color: #9a6700 }
`);

type Cell = string | number | Markup;

export function pageOf(figures: Figures, picture: Markup): string {
  const { agent, runs, madeAt, usage, outcomes, unread, more } = figures;
  const totals = Object.entries({ runs, ...outcomes });
  return markup`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<link rel="icon" href="data:,">
<title>${agent}: Stateline report</title>
<style>${STYLE}</style>
<h1>${agent}</h1>
<p>${describeUsage(usage)}. Made ${madeAt.replace(/\.\d+Z$/, "Z")}.</p>
${more && markup`<p class="warning">There are more runs than these. Open runs come first, then the newest.</p>`}
${unread > 0 && markup`<p class="warning">${count(unread, "run")} could not be read, and nothing here counts them.</p>`}
<dl>${totals.map(([name, total]) => markup`<div><dt>${name}</dt><dd>${total}</dd></div>`)}</dl>
${waitingOf(figures)}
<section id="graph"><h2>Edges taken</h2>
<p>Bold edges were taken, as often as ×n says; faint ones never were. Time-outs are dashed and errors dotted.</p>
${picture}</section>
${statesOf(figures)}
${pathsOf(figures)}
${edgesOf(figures)}
</html>
`.source;
}

/** A heading that starts with # is that of a column of numbers. */
function section(id: string, title: string, head: string[], rows: Cell[][], otherwise: string): Markup {
  const classOf = (index: number): Markup => new Markup(head[index]!.startsWith("#") ? ' class="number"' : "");
  const table = markup`<table>
<thead><tr>${head.map((name, index) => markup`<th${classOf(index)}>${name.replace("#", "")}</th>`)}</tr></thead>
<tbody>${rows.map((row) => markup`<tr>${row.map((cell, index) => markup`<td${classOf(index)}>${cell}</td>`)}</tr>\n`)}</tbody></table>`;
  return markup`<section id="${id}"><h2>${title}</h2>${rows.length > 0 ? table : markup`<p>${otherwise}</p>`}</section>`;
}

function waitingOf({ waiting, madeAt }: Figures): Markup {
  const rows = waiting.map(({ state, phase, runs }) => [
    markup`<b>${state}</b>`,
    phase === "blocked" ? "an operator (blocked)" : phase.replace("waiting_", ""),
    runs.length,
    duration(Math.max(0, Date.parse(madeAt) - Date.parse(runs[0]!.since))),
    runs
      .slice(0, RUNS_NAMED)
      .map(({ id }) => id)
      .join(", "),
  ]);
  const head = ["State", "Waits for", "#Runs", "#Longest in the state", "Oldest runs"];
  return section("waiting", "Where runs wait now", head, rows, "No run waits.");
}

function statesOf({ states }: Figures): Markup {
  const rows = states.map(({ name, kind = "no longer declared", visits, ms, errors, usage }) => [
    markup`<b>${name}</b>`,
    kind,
    visits,
    ...[ms?.median, ms?.p95, ms?.total].map((time) => (time === undefined ? "" : duration(time))),
    usage.modelCalls || "",
    usage.inputTokens + usage.outputTokens || "",
    cost(usage),
    Object.entries(errors)
      .map(([error, times]) => `${error} ×${times}`)
      .join(", "),
  ]);
  const head = ["State", "Kind", "#Visits", "#Median", "#p95", "#Total", "#Model calls", "#Tokens", "#Cost", "Errors"];
  return section("states", "Time, cost and errors by state", head, rows, "");
}

function pathsOf({ paths, runs }: Figures): Markup {
  const rows = paths.map(({ states, outcome, count: times, example }) => {
    const hidden = states.length - STATES_NAMED;
    const named = hidden > 0 ? states.toSpliced(STATES_NAMED / 2, hidden, `(${hidden} more)`) : states;
    return [times, `${Math.round((times / runs) * 100)}%`, named.join(" → "), outcome, example];
  });
  return section("paths", "Commonest paths", ["#Runs", "#Share", "Path", "Outcome", "For example"], rows, "");
}

function edgesOf({ edges, undeclared }: Figures): Markup {
  const never = edges
    .filter((edge) => edge.count === 0)
    .map(({ from, to, label }) => [from ?? markup`<i>any state</i>`, to, label || "next"]);
  const gone = undeclared.map(({ from, to, via, count: times }) => [from, to, via, times]);
  return markup`${section("never", "Edges never taken", ["From", "To", "When"], never, "Every edge has been taken.")}
${gone.length > 0 && section("undeclared", "Edges taken that are no longer declared", ["From", "To", "By", "#Times"], gone, "")}`;
}
