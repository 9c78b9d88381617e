// The parts of the measurement. Each returns its figures as Markdown.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { trip } from "../../examples/trip/agent.js";
import { passes, type Comparison } from "../../src/cli/compare/compare.js";
import { pageOf } from "../../src/cli/compare/page.js";
import { writingCases } from "../../src/cli/eval/case-writer.js";
import type { Tally } from "../../src/cli/eval/tally.js";
import { range } from "../../src/cli/trace/amounts.js";
import type { StateFigures } from "../../src/testing/compare/tally.js";
import { lead } from "../../src/util/interval.js";
import { table } from "../report/markdown.js";
import { CHANGES } from "./changes.js";
import { compare, converse } from "./play.js";
import type { Players } from "./players.js";

/** The recorded conversations on which the model is asked for a second time. */
const ASKED_TWICE = 10;

export interface Bench {
  folder: string;
  first: Players;
  second?: Players;
  /** How many conversations are recorded, and how many are played for each change or state. */
  conversations: number;
  again: number;
  log(text: string): void;
}

export const casesIn = (folder: string): string => join(folder, "cases.jsonl");
const userCallsIn = (folder: string): string => join(folder, "user-calls.txt");
const percent = (part: number, whole: number): string => `${Math.round((100 * part) / whole)}%`;
const metIn = ({ trials }: Tally): string => `${trials.filter(({ scores }) => scores.met).length} of ${trials.length}`;
const agreement = ({ state, verdict, equal }: StateFigures): string =>
  `${state}: ${verdict}${equal ? ` (${equal.hits}/${equal.total})` : ""}`;

/** The change in the share of travellers who got what they wanted. Both sides met the same travellers. */
function shift(before: Tally, after: Tally): string {
  const moves = after.trials.map(({ scores }, index) => scores.met! - before.trials[index]!.scores.met!);
  const [won, lost] = [1, -1].map((move) => moves.filter((it) => it === move).length) as [number, number];
  return `${won} won, ${lost} lost (${range(lead(won, lost, moves.length).interval)})`;
}

export async function record({ folder, first, conversations: count, log }: Bench): Promise<string> {
  const models = { default: first.agent, user: first.user };
  const [tally] = await writingCases(casesIn(folder), (onRecorded) =>
    converse(trip, models, { folder, count, log }, { onRecorded }),
  );
  const { usage, userUsage } = tally!;
  writeFileSync(userCallsIn(folder), String(userUsage.modelCalls));
  return (
    `${first.agent.name} gave ${metIn(tally!)} travellers what they wanted, in ${usage.modelCalls} model calls. ` +
    `The simulated user took ${userUsage.modelCalls} more.`
  );
}

function findingOf(comparison: Comparison): "flagged" | "passed" | "undecided" {
  if (passes(comparison)) return "passed";
  const differs = comparison.states.some(({ verdict }) => verdict === "differs");
  return differs || comparison.moved.count > 0 ? "flagged" : "undecided";
}

export async function changes({ folder, first, log }: Bench): Promise<string> {
  const twice = await compare(trip, { default: first.fresh }, casesIn(folder), { all: true, limit: ASKED_TWICE });
  const userCalls = Number(readFileSync(userCallsIn(folder), "utf8"));
  const results: ((typeof CHANGES)[number] & { comparison: Awaited<ReturnType<typeof compare>>; finding: string })[] =
    [];
  for (const [index, change] of CHANGES.entries()) {
    const comparison = await compare(change.agent, { default: first.mute }, casesIn(folder));
    writeFileSync(join(folder, `change-${index + 1}.html`), pageOf(comparison, change.name));
    results.push({ ...change, comparison, finding: findingOf(comparison) });
    log(`${index + 1}/${CHANGES.length} ${change.name}: ${findingOf(comparison)}`);
  }

  const rows = results.map(({ name, isHarmful, state = "all", comparison, finding }) => [
    ...[name, isHarmful ? "harm" : "none", state, finding],
    comparison.states
      .filter(({ equal }) => equal)
      .map(agreement)
      .join("; "),
    String(comparison.moved.count),
    String(comparison.spent.modelCalls),
  ]);
  const right = [true, false].map(
    (harm) => results.filter((it) => it.isHarmful === harm && it.finding === (harm ? "flagged" : "passed")).length,
  );
  const calls = results.filter(({ state }) => state).map(({ comparison }) => comparison.spent.modelCalls);
  const [mean, most] = [calls.reduce((sum, it) => sum + it) / calls.length, Math.max(...calls)];
  const shares = (whole: number): string =>
    `${percent(mean, whole)} of ${whole} on average and ${percent(most, whole)} at most`;
  const { recordedCalls } = results.at(-1)!.comparison;
  return [
    table([["change", "meant to do", "edits", "finding", "states asked", "cases moved", "model calls"], ...rows]),
    `\`compare\` flagged ${right[0]} of the 10 harmful changes, and passed ${right[1]} of the 10 harmless ones.`,
    `Of the calls that playing the conversations again takes, a change to one state took ${shares(recordedCalls + userCalls)}. ` +
      `With the simulated user's calls left out, it took ${shares(recordedCalls)}.`,
    `Asked again with nothing changed, in ${twice.cases} conversations: ${twice.states.map(agreement).join("; ")}.`,
  ].join("\n\n");
}

/** Whether the changes do what they are meant to. */
export async function harm({ folder, first, again: count, log }: Bench): Promise<string> {
  const models = { default: first.agent, user: first.user };
  const [before] = await converse(trip, models, { folder, count });
  const rows = [["none", "", metIn(before!), ""]];
  for (const { name, isHarmful, agent } of CHANGES) {
    const [after] = await converse(agent, models, { folder, count });
    rows.push([name, isHarmful ? "harm" : "none", metIn(after!), shift(before!, after!)]);
    log(rows.at(-1)!.join(" | "));
  }
  return table([["change", "meant to do", "got what they wanted", "against no change"], ...rows]);
}

export async function cheaper({ folder, first, second, again: count, log }: Bench): Promise<string> {
  if (!second) throw new Error("The stage `cheaper` needs --second.");
  const mutes = { default: first.mute, second: second.mute };
  const comparison = await compare(trip, mutes, casesIn(folder), { model: [{ key: "second" }] });
  writeFileSync(join(folder, "cheaper.html"), pageOf(comparison, second.agent.name));
  log(comparison.states.map(agreement).join("\n"));

  const models = { default: first.agent, user: first.user, second: second.agent };
  const model = comparison.states.map(({ state }) => ({ key: "second", states: [state] }));
  const [before, ...after] = await converse(trip, models, { folder, count, log }, { model });
  const rows = comparison.states.map((figures, index) => [
    agreement(figures),
    range(figures.equal!.interval),
    metIn(after[index]!),
    shift(before!, after[index]!),
  ]);
  const head = [`\`compare\` on ${second.agent.name}`, "equal", "got what they wanted", "against the first model"];
  return `${table([head, ...rows])}\n\nOn ${first.agent.name} alone, ${metIn(before!)} got what they wanted.`;
}
