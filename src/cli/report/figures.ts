// What a report says, as plain JSON.
import type { Period } from "../../client/list.js";
import type { TraceEvent, Usage } from "../../machine/definition/types/status.js";
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import type { DiagramEdge } from "../../present/diagram/diagram.js";
import { increase, Marks } from "../../present/diagram/marks.js";
import { iso } from "../../util/duration.js";
import { visitsOf, type Visit } from "../trace/visits.js";
import type { Gathered } from "./gather.js";
import { groupsOf, type GroupBy, type Groups } from "./groups.js";

const PATHS_SHOWN = 10;

export interface Figures {
  agent: string;
  madeAt: string;
  /** The period in which the runs began. */
  since?: string;
  until?: string;
  runs: number;
  unread: number;
  more: boolean;
  /** The forks, and their children, that are left out. */
  forks: number;
  /** No machine was given, so only the states and edges that runs took are known. */
  isTraced: boolean;
  groups?: Groups;
  outcomes: Record<string, number>;
  usage: Usage;
  edges: (DiagramEdge & { count: number })[];
  undeclared: { from: string; to: string; via: string; count: number }[];
  paths: { states: string[]; outcome: string; count: number; example: string }[];
  states: StateFigures[];
  /** Oldest first. `since` is when the run entered the state. */
  waiting: { state: string; phase: string; runs: { id: string; since: string }[] }[];
}

export interface StateFigures {
  name: string;
  /** Absent for a state that today's machine does not have. */
  kind?: string;
  visits: number;
  /** Of the visits that have ended. */
  ms?: { median: number; p95: number; total: number };
  /** Failures of the state by kind; and `blocked`, `tool call` and `timeout`. */
  errors: Record<string, number>;
  usage: Usage;
}

export function figuresOf(
  { diagram, runs, unread, more, forks = 0, isTraced = false }: Gathered,
  now: Date,
  { since, until, by }: Period & { by?: GroupBy } = {},
): { figures: Figures; marks: Marks } {
  const marks = new Marks(diagram);
  const outcomes = new Map<string, number>();
  const byState = new Map<string, Visit[]>(diagram.states.map(({ name }) => [name, []]));
  const timeouts = new Map<string, number>();
  const paths = new Map<string, Figures["paths"][number]>();
  const waiting = new Map<string, Figures["waiting"][number]>();

  for (const { id, events, outcome = "open", phase } of runs) {
    marks.add(events, outcome === "open");
    increase(outcomes, outcome);
    const visits = visitsOf(events);
    for (const visit of visits) {
      const { state, from, via } = visit.entry;
      entryOf(byState, state, []).push(visit);
      if (via === "timeout" && from !== undefined) increase(timeouts, from);
    }
    const states = visits.map(({ entry }) => entry.state);
    entryOf(paths, JSON.stringify([states, outcome]), { states, outcome, count: 0, example: id }).count++;
    const last = visits.at(-1)?.entry ?? events.at(-1);
    if (last && phase && /^waiting|^blocked/.test(phase)) {
      const { state, at } = last;
      entryOf(waiting, JSON.stringify([state, phase]), { state, phase, runs: [] }).runs.push({ id, since: at });
    }
  }

  const states = [...byState].map(([name, visits]): StateFigures => {
    const kind = diagram.states.find((state) => state.name === name)?.kind;
    const errors = { ...errorsOf(visits), ...(timeouts.has(name) && { timeout: timeouts.get(name)! }) };
    return { name, kind, visits: visits.length, ms: timesOf(visits), errors, usage: sum(visits) };
  });
  for (const group of waiting.values()) group.runs.sort((a, b) => a.since.localeCompare(b.since));
  const figures: Figures = {
    ...{ agent: diagram.agent, madeAt: now.toISOString(), runs: runs.length, unread, more, forks, isTraced },
    ...(since !== undefined && { since: iso(since) }),
    ...(until !== undefined && { until: iso(until) }),
    ...(by !== undefined && { groups: groupsOf(runs, by) }),
    outcomes: Object.fromEntries(outcomes),
    usage: sum(states),
    edges: diagram.edges.map((edge) => ({ ...edge, count: marks.taken.get(edge) ?? 0 })),
    undeclared: [...marks.undeclared.values()],
    paths: [...paths.values()].sort((a, b) => b.count - a.count).slice(0, PATHS_SHOWN),
    states,
    waiting: [...waiting.values()].sort((a, b) => b.runs.length - a.runs.length),
  };
  return { figures, marks };
}

function entryOf<T>(map: Map<string, T>, key: string, empty: T): T {
  if (!map.has(key)) map.set(key, empty);
  return map.get(key)!;
}

function sum(items: { usage: Usage }[]): Usage {
  return items.reduce((total, { usage }) => addUsage(total, usage), NO_USAGE);
}

function timesOf(visits: Visit[]): StateFigures["ms"] {
  const times = visits.flatMap(({ ms }) => ms ?? []).sort((a, b) => a - b);
  if (times.length === 0) return undefined;
  const rank = (share: number): number => times[Math.ceil(times.length * share) - 1]!;
  return { median: rank(0.5), p95: rank(0.95), total: times.reduce((total, ms) => total + ms, 0) };
}

function errorsOf(visits: Visit[]): Record<string, number> {
  const errors = new Map<string, number>();
  for (const { events } of visits) {
    for (const [index, event] of events.entries()) {
      if (event.type === "error") increase(errors, event.error.kind);
      else if (event.type === "blocked" && !("replaces" in event.blocked)) increase(errors, "blocked");
      // A call that fails its state counts once, as the state's failure.
      else if (hasFailed(event) && events[index + 1]?.type !== "error") increase(errors, "tool call");
    }
  }
  return Object.fromEntries(errors);
}

/** A call that was dropped before it began, as when its approvers are asked again, has not. */
function hasFailed(event: TraceEvent): boolean {
  return event.type === "result" && event.error?.kind === "tool" && event.attempts > 0;
}
