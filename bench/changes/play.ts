// Runs `stateline eval` and `stateline compare` on `trip`, through the functions behind those commands.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Agent } from "stateline";
import type { Scorer } from "stateline/testing";
import type { Model } from "stateline/worker";
import { tripTools } from "../../examples/trip/tools.js";
import { Comparer, type Comparison, type Settings as CompareSettings } from "../../src/cli/compare/compare.js";
import { evaluate, type Settings as EvalSettings } from "../../src/cli/eval/evaluate.js";
import type { Tally } from "../../src/cli/eval/tally.js";
import type { Project } from "../../src/cli/project.js";
import { isMet, travellers, type Wish } from "./goals.js";

const MAX_MESSAGES = 6;
const never = new AbortController().signal;

export function projectOf(agent: Agent, models: Record<string, Model>, more: object = {}): Project {
  const agents = new URL("../../examples/trip/agent.ts", import.meta.url);
  return { agents: [agent], options: { agents, models, tools: [tripTools()], ...more } };
}

/** Whole conversations with the first `count` travellers. The score `met` says who got what they wanted. */
export async function converse(
  agent: Agent,
  models: Record<string, Model>,
  { folder, count, log }: { folder: string; count: number; log?: (text: string) => void },
  settings: Partial<EvalSettings> = {},
): Promise<Tally[]> {
  const file = join(folder, "travellers.jsonl");
  writeFileSync(
    file,
    travellers(count)
      .map((it) => `${JSON.stringify(it)}\n`)
      .join(""),
  );
  const met: Scorer = (trial) => {
    const score = Number(isMet(trial, trial.meta as Wish));
    const lines = trial.transcript.map(({ role, text }) => `  ${role}: ${text}`);
    log?.([`${trial.id}: ${trial.goal}`, ...lines, `  ends in ${trial.status.state}, met: ${score}`].join("\n"));
    return score;
  };
  const all = { concurrency: 1, timeout: "1d", maxMessages: MAX_MESSAGES, ...settings };
  const { agents, stopped } = await evaluate(projectOf(agent, models, { scorers: { met } }), file, all, never);
  if (stopped) throw new Error(stopped);
  return agents;
}

/** It has no cache of its own, so that `spent` counts every call that a first comparison makes. */
export async function compare(
  agent: Agent,
  models: Record<string, Model>,
  file: string,
  settings: Partial<CompareSettings> = {},
): Promise<Comparison> {
  const all = { margin: 10, concurrency: 1, ...settings };
  const comparison = await new Comparer(projectOf(agent, models), file, all).compare(never);
  if (comparison.stopped) throw new Error(comparison.stopped);
  return comparison;
}
