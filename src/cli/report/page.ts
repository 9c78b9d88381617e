// The page of `stateline report`.
import { markup, type Markup } from "../graph/markup.js";
import { htmlPage, section } from "../html.js";
import { count, toSecond } from "../text.js";
import { cost, describeUsage, duration } from "../trace/amounts.js";
import type { Figures } from "./figures.js";
import { describeGroups } from "./groups.js";

const RUNS_NAMED = 3;
const STATES_NAMED = 30;
const TRACED =
  "These edges were taken, as often as ×n says. With --module, the report also shows those that never were.";

export function pageOf(figures: Figures, picture: Markup): string {
  const { agent, runs, madeAt, usage, outcomes, unread, more, since, until, forks, isTraced } = figures;
  const period = [since && `since ${toSecond(since)}`, until && `before ${toSecond(until)}`]
    .filter(Boolean)
    .join(" and ");
  const totals = Object.entries({ runs, ...outcomes });
  return htmlPage(
    `${agent}: Stateline report`,
    markup`<h1>${agent}</h1>
<p>${describeUsage(usage)}. ${period && `Runs that began ${period}. `}${forks > 0 && `Left out: ${count(forks, "run")} of forks. `}Made ${toSecond(madeAt)}.</p>
${more && markup`<p class="warning">There are more runs than these. Open runs come first, then the newest.</p>`}
${unread > 0 && markup`<p class="warning">${count(unread, "run")} could not be read, and nothing here counts them.</p>`}
<dl>${totals.map(([name, total]) => markup`<div><dt>${name}</dt><dd>${total}</dd></div>`)}</dl>
${groupsOf(figures)}
${waitingOf(figures)}
<section id="graph"><h2>Edges taken</h2>
<p>${isTraced ? TRACED : "Bold edges were taken, as often as ×n says; faint ones never were. Time-outs are dashed and errors dotted."}</p>
${picture}</section>
${statesOf(figures)}
${pathsOf(figures)}
${!isTraced && edgesOf(figures)}`,
  );
}

function groupsOf({ groups }: Figures): Markup | undefined {
  if (!groups) return undefined;
  const { head, rows, note } = describeGroups(groups);
  const titles = head.map((title, index) => (index > 0 ? `#${title}` : title));
  const cells = rows.map((row) => row.map((cell) => (cell.endsWith("*") ? markup`<b>${cell}</b>` : cell)));
  return markup`${section("groups", `By ${groups.by}`, titles, cells, "")}<p>${note}</p>`;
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

function statesOf({ states, isTraced }: Figures): Markup {
  const rows = states.map(({ name, kind = "no longer declared", visits, ms, errors, usage }) => [
    markup`<b>${name}</b>`,
    isTraced ? "" : kind,
    visits,
    ...[ms?.median, ms?.p95, ms?.total].map((time) => (time === undefined ? "" : duration(time))),
    usage.modelCalls || "",
    usage.inputTokens + usage.outputTokens || "",
    usage.inputTokens > 0 ? `${Math.round((100 * (usage.cachedInputTokens ?? 0)) / usage.inputTokens)}%` : "",
    cost(usage),
    Object.entries(errors)
      .map(([error, times]) => `${error} ×${times}`)
      .join(", "),
  ]);
  const head = [
    "State",
    "Kind",
    "#Visits",
    "#Median",
    "#p95",
    "#Total",
    "#Model calls",
    "#Tokens",
    "#Input cached",
    "#Cost",
    "Errors",
  ];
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
