import { parseArgs } from "node:util";
import { CONTENDERS, type Name } from "./contenders/index.js";

const FULL = {
  repeats: 3,
  turns: 200,
  warmUpTurns: 40,
  shortRuns: 150,
  cachedRuns: 150,
  waitingRuns: 5000,
  stalledRuns: 500,
  chunks: 150,
  longRunTurns: 5000,
};
const QUICK: typeof FULL = {
  repeats: 1,
  turns: 30,
  warmUpTurns: 10,
  shortRuns: 50,
  cachedRuns: 50,
  waitingRuns: 200,
  stalledRuns: 120,
  chunks: 30,
  longRunTurns: 100,
};

export type Options = typeof FULL & {
  sections: string[];
  contenders: Name[];
  /** Only the features whose names hold this. */
  feature?: string;
  profile: boolean;
  production: boolean;
  /** Nothing was left out or resized, so the figures are fit for the docs. */
  isFull: boolean;
};

/** Returns `undefined` once it has printed the help. */
export function readOptions(sections: string[]): Options | undefined {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      only: { type: "string" },
      feature: { type: "string" },
      repeats: { type: "string" },
      turns: { type: "string" },
      quick: { type: "boolean" },
      profile: { type: "boolean" },
      production: { type: "boolean" },
      help: { type: "boolean", short: "h" },
    },
  });
  const names = Object.keys(CONTENDERS) as Name[];
  if (values.help) return void console.log(help(sections, names));

  const sizes = values.quick ? QUICK : FULL;
  return {
    ...sizes,
    repeats: count("--repeats", values.repeats) ?? sizes.repeats,
    turns: count("--turns", values.turns) ?? sizes.turns,
    sections: positionals.length > 0 ? choose("section", positionals, sections) : sections,
    contenders: values.only ? choose("contender", values.only.split(","), names) : names,
    feature: values.feature,
    profile: values.profile ?? false,
    production: values.production ?? false,
    isFull: positionals.length === 0 && Object.keys(values).every((flag) => flag === "repeats"),
  };
}

function help(sections: string[], names: string[]): string {
  return `Usage: npm run bench -- [section ...] [flags]

Sections: ${sections.join(", ")}

  --only a,b    the contenders, from: ${names.join(", ")}
  --feature s   in "features", only those whose names hold this text
  --repeats n   ${FULL.repeats} if left out
  --turns n     of a run in "turns" and "scaling"; ${FULL.turns} if left out
  --quick       small sizes and one repeat
  --production  on Temporal's production server with PostgreSQL, which Go compiles on first use
  --profile     writes CPU profiles of Stateline's worker in "turns", "message" and "throughput" to .stateline/bench

With no section, and no flag but --repeats, it also writes bench/performance.md and its plot.`;
}

function count(flag: string, text: string | undefined): number | undefined {
  if (text !== undefined && !/^[1-9]\d*$/.test(text)) throw new RangeError(`${flag} takes a whole number from 1.`);
  return text === undefined ? undefined : Number(text);
}

function choose<T extends string>(kind: string, chosen: string[], known: T[]): T[] {
  const unknown = chosen.find((name) => !known.includes(name as T));
  if (unknown !== undefined)
    throw new RangeError(`There is no ${kind} "${unknown}". Choose from: ${known.join(", ")}.`);
  return known.filter((name) => chosen.includes(name));
}
