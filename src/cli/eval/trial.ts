// Plays one case against one agent, and judges how it went.
import type { Status, Usage } from "../../client.js";
import type { Agent } from "../../index.js";
import type { Case } from "../../testing/cases/case.js";
import type { FiledCase } from "../../testing/cases/file.js";
import type { Scorer } from "../../testing/cases/judge.js";
import { play, wrongOutput, type Played, type PlayOptions } from "../../testing/cases/play.js";
import { caseOf, withStoredFiles, type Decided } from "../../testing/cases/record.js";
import type { Departure } from "../../testing/cases/stage.js";
import { codedError } from "../../util/errors.js";
import { messageOf } from "../output.js";
import { clip, json } from "../text.js";

type Judged = FiledCase & Played & { agent: string };

/** What a set-up module may export. */
export interface Judging {
  /** Judges a run that ended as its case says, in place of `expect`. */
  score?: (trial: Judged) => unknown;
  scorers?: Record<string, Scorer>;
}

export type TrialSetup = PlayOptions & Judging;

export interface Trial {
  id: string;
  line: number;
  success: boolean;
  /** Why it did not succeed. */
  problem?: string;
  left?: Departure;
  phase: Status["phase"];
  /** Children's included. */
  steps: number;
  usage: Usage;
  /** The simulated user's. */
  userUsage?: Usage;
  /** The names of the models that answered. */
  models: string[];
  /** The writes that tools really carried out. */
  writes: number;
  scores: Record<string, number>;
  output?: unknown;
}

/** Throws for what would spoil every case alike, such as a wrong key. */
export async function runTrial(
  agent: Agent,
  testCase: FiledCase,
  setup: TrialSetup,
  record?: (made: Case) => unknown,
): Promise<Trial> {
  const { id, line, goal, results, meta } = testCase;
  const decisions: Decided[] = [];
  const onDecision = record && ((decided: Decided): unknown => decisions.push(decided));
  const { played, problem: early, loadFile, ...counts } = await play(agent, testCase, { ...setup, onDecision });
  setup.signal?.throwIfAborted();
  if (record) record({ ...(await withStoredFiles(caseOf(decisions), loadFile)), goal, results, meta });

  const { status, output, left } = played;
  const trial = { ...testCase, ...played, agent: status.agent };
  const problem = early ?? (await judge(trial, setup.score));
  const scores = await scoresOf(trial, setup.scorers);
  return {
    id,
    line,
    success: problem === undefined,
    problem,
    left,
    phase: status.phase,
    ...counts,
    usage: status.usage,
    scores,
    output,
  };
}

async function judge(trial: Judged, score: Judging["score"]): Promise<string | undefined> {
  if (!score) return wrongOutput(trial.output, trial.expect);
  const verdict = await call("score", score, trial);
  if (typeof verdict !== "boolean")
    throw codedError(
      "invalid-setup",
      `\`score\` must return true or false, not ${typeof verdict}. Put numbers in \`scorers\`.`,
    );
  return verdict ? undefined : `\`score\` refused ${clip(json(trial.output), 100)}.`;
}

async function scoresOf(trial: Judged, scorers: Judging["scorers"] = {}): Promise<Trial["scores"]> {
  const scores: [string, number][] = [];
  for (const [name, scorer] of Object.entries(scorers)) {
    const score = await call(`scorers.${name}`, scorer, trial);
    if (score === undefined) continue;
    if (typeof score !== "number" || !Number.isFinite(score)) {
      const given = typeof score === "number" ? score : typeof score;
      throw codedError("invalid-setup", `\`scorers.${name}\` must return a number or undefined, not ${given}.`);
    }
    scores.push([name, score]);
  }
  return Object.fromEntries(scores);
}

async function call(name: string, scorer: (trial: Judged) => unknown, trial: Judged): Promise<unknown> {
  try {
    return await scorer(trial);
  } catch (cause) {
    throw codedError("invalid-setup", `\`${name}\` threw for the case on line ${trial.line}: ${messageOf(cause)}`, {
      cause,
    });
  }
}
