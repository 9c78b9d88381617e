// Sets groups of runs side by side, as the two arms of a rollout.
import type { Usage } from "../../machine/definition/types/status.js";
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import { codedError } from "../../util/errors.js";
import { difference, meanOf, shareOf, type Estimate } from "../../util/interval.js";
import { own } from "../../util/json.js";
import { count, line } from "../text.js";
import { duration } from "../trace/amounts.js";
import { visitsOf } from "../trace/visits.js";
import type { ReadRun } from "./gather.js";

const GROUPS_SHOWN = 6;
const KEYS_SHOWN = 20;

/** "version", or "memo." and a key. */
export type GroupBy = string;

type Unit = "share" | "count" | "dollars" | "ms";

/** What one run gives, or undefined where it is not known. */
type Measure = [name: string, unit: Unit, of: (run: Facts) => number | boolean | undefined];

export interface Groups {
  by: GroupBy;
  /** The largest first. */
  groups: { name: string; runs: number; ended: number }[];
  /** The smaller groups that are left out. */
  more: number;
  /** Over the runs that have ended, since an open one has had only a part of its cost and no outcome. */
  measures: {
    name: string;
    unit: Unit;
    /** One for each group, or null where it has nothing to measure. `change` is its difference from the first group. */
    values: ((Estimate & { change?: Estimate & { isClear: boolean } }) | null)[];
  }[];
}

interface Facts {
  outcome?: string;
  state?: string;
  hadError: boolean;
  messages: number;
  usage: Usage;
  ms: number;
}

export function groupsOf(runs: ReadRun[], by: GroupBy): Groups {
  if (by !== "version") checkKey(runs, by);
  const members = new Map<string, ReadRun[]>();
  for (const run of runs) {
    const name = nameOf(run, by);
    if (!members.get(name)?.push(run)) members.set(name, [run]);
  }
  const shown = [...members]
    .sort(([a, first], [b, second]) => second.length - first.length || a.localeCompare(b))
    .slice(0, GROUPS_SHOWN);
  const ended = shown.map(([, some]) => some.filter(({ outcome }) => outcome).map(factsOf));
  const measures = measuresOf(ended.flat()).map(([name, unit, of]) => {
    const estimates = ended.map((some) => estimateOf(some.map(of), unit));
    const values = estimates.map((estimate, index) => {
      if (!estimate || !estimates[0] || index === 0) return estimate ?? null;
      const change = difference(estimate, estimates[0]);
      return { ...estimate, change: { ...change, isClear: change.interval[0] > 0 || change.interval[1] < 0 } };
    });
    return { name, unit, values };
  });
  return {
    by,
    groups: shown.map(([name, some], index) => ({ name, runs: some.length, ended: ended[index]!.length })),
    more: members.size - shown.length,
    measures: measures.filter(({ values }) => values.some(Boolean)),
  };
}

function checkKey(runs: ReadRun[], by: GroupBy): void {
  const known = new Set(runs.flatMap(({ memo = {} }) => Object.keys(memo).map((key) => `memo.${key}`)));
  if (runs.length === 0 || known.has(by)) return;
  const choices = ["version", ...known].slice(0, KEYS_SHOWN).join(", ");
  throw codedError("invalid-argument", line(`No run has ${by}. Give --by one of: ${choices}.`));
}

/** A run that a deploy has passed through belongs to neither version, so such runs are a group of their own. */
function nameOf({ events, memo }: ReadRun, by: GroupBy): string {
  if (by !== "version") return own(memo, by.slice("memo.".length)) ?? "(none)";
  const versions = events.flatMap((event) => (event.type === "version" ? [event.version] : []));
  // A label is traced before the first state. A run that began with none has no event for that.
  const first = events.find(({ type }) => type === "version" || type === "entered");
  return [...new Set(first?.type === "version" ? versions : ["unlabelled", ...versions])].join(" → ");
}

function factsOf({ events, outcome }: ReadRun): Facts {
  const visits = visitsOf(events);
  return {
    outcome,
    state: visits.at(-1)?.entry.state,
    hadError: events.some(({ type }) => type === "error" || type === "blocked"),
    messages: events.filter(({ type }) => type === "message").length,
    usage: visits.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE),
    ms: visits.reduce((sum, { ms = 0 }) => sum + ms, 0),
  };
}

function measuresOf(all: Facts[]): Measure[] {
  const seen = (key: "outcome" | "state"): string[] => [...new Set(all.flatMap((run) => run[key] ?? []))].sort();
  const isPriced = all.some(({ usage }) => usage.dollars !== undefined);
  return [
    ...seen("outcome").map((name): Measure => [name, "share", ({ outcome }) => outcome === name]),
    ...seen("state").map((name): Measure => [`ended in ${name}`, "share", ({ state }) => state === name]),
    ["met an error or a block", "share", ({ hadError }) => hadError],
    ["user's messages", "count", ({ messages }) => messages],
    ["model calls", "count", ({ usage }) => usage.modelCalls],
    ["tokens", "count", ({ usage }) => usage.inputTokens + usage.outputTokens],
    ["cost", "dollars", ({ usage }) => (isPriced && usage.modelCalls === 0 ? 0 : usage.dollars)],
    ["time", "ms", ({ ms }) => ms],
  ];
}

function estimateOf(values: ReturnType<Measure[2]>[], unit: Unit): Estimate | undefined {
  if (values.length === 0 || values.includes(undefined)) return undefined;
  return unit === "share" ? shareOf(values.filter(Boolean).length, values.length) : meanOf(values as number[]);
}

const FORMATS: Record<Unit, (value: number) => string> = {
  share: (value) => `${Math.round(100 * value)}%`,
  count: (value) => value.toFixed(value < 100 ? 1 : 0),
  dollars: (value) => `$${value.toFixed(4)}`,
  ms: duration,
};

/** The groups in words, for the terminal and for the page. */
export function describeGroups({ groups, measures, more }: Groups): { head: string[]; rows: string[][]; note: string } {
  const rows = measures.map(({ name, unit, values }) => {
    const plain = (value: number): string => FORMATS[unit](Math.max(0, value));
    const signed = (value: number): string => `${value < 0 ? "−" : "+"}${FORMATS[unit](Math.abs(value))}`;
    const shown = ({ value, interval }: Estimate, format: typeof plain): string =>
      `${format(value)}${interval.every(Number.isFinite) ? ` (${interval.map(format).join(" to ")})` : ""}`;
    const cells = values.flatMap((it, index) => {
      const change = it?.change ? `${shown(it.change, signed)}${it.change.isClear ? " *" : ""}` : "-";
      return [it ? shown(it, plain) : "-", ...(index > 0 ? [change] : [])];
    });
    return [name, ...cells];
  });
  const columns = <T>(cell: (group: Groups["groups"][number]) => T, beside: T): T[] =>
    groups.flatMap((group, index) => (index > 0 ? [cell(group), beside] : [cell(group)]));
  const note = [
    "Shares and means are over the runs that have ended, with 95% intervals.",
    groups.length > 1 &&
      "Differences are absolute, and a * marks one whose interval excludes 0. Chance alone marks one in twenty.",
    more > 0 && `Left out: ${count(more, "smaller group")}.`,
  ];
  return {
    head: ["", ...columns(({ name }) => name, `against ${groups[0]!.name}`)],
    rows: [["runs ended", ...columns(({ runs, ended }) => `${ended} of ${runs}`, "")], ...rows],
    note: note.filter(Boolean).join(" "),
  };
}
