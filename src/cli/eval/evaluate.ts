// Runs every case against each agent and variant.
import type { Agent } from "../../index.js";
import { withDescendants } from "../../machine/definition/uses.js";
import type { Case } from "../../testing/cases/case.js";
import { readCases } from "../../testing/cases/file.js";
import { millis } from "../../util/duration.js";
import { codedError } from "../../util/errors.js";
import { isRecord, own } from "../../util/json.js";
import { listOf, quote } from "../../util/text.js";
import type { ModelChoice } from "../options.js";
import { agentNamed, type Project } from "../project.js";
import { eachCase } from "./lanes.js";
import { checkModelKey, checkSetup, modelPicker } from "./setup.js";
import { Tallier, type Evaluation } from "./tally.js";
import { runTrial, type Judging, type Trial, type TrialSetup } from "./trial.js";

export interface Settings {
  agent?: string[];
  /** Each is a variant. */
  model?: ModelChoice[];
  /** Other versions of the project, by their names. */
  variants?: Record<string, Project>;
  writes?: boolean;
  repeat?: number;
  userModel?: string;
  maxMessages?: number;
  minScore?: Record<string, number>;
  concurrency: number;
  limit?: number;
  timeout: string;
  /** Keeps only the trials that a summary shows, so that memory does not grow with the cases. */
  brief?: boolean;
  /** Gets each trial as a case. */
  onRecorded?(found: Case): void;
}

interface Variant {
  name?: string;
  project: Project;
  choices: ModelChoice[];
}

/** After an interrupt or an error it gives the cases that every agent had finished. */
export async function evaluate(
  project: Project,
  path: string,
  settings: Settings,
  interrupted: AbortSignal,
): Promise<Evaluation> {
  const { repeat = 1, writes, userModel, maxMessages, onRecorded } = settings;
  const chosen = settings.agent?.map((name) => agentNamed(project, name));
  const agentsFor = (found: Case): Agent[] =>
    chosen ?? (found.agent ? [agentNamed(project, found.agent)] : rootsOf(project));
  const variants = variantsOf(project, settings);
  const used = new Set<Agent>(chosen);
  let [needsTools, hasGoal] = [false, false];
  const cases = readCases(
    path,
    (found) => {
      needsTools ||= !found.timeline && !found.results;
      hasGoal ||= Boolean(found.goal);
      for (const agent of agentsFor(found)) used.add(agent);
      return variants.flatMap((it) => agentsFor(found).map(({ contract }) => agentNamed(it.project, contract.name)));
    },
    settings.limit,
  );

  const judging = judgingOf(project, settings);
  const { models: ownModels } = project.options;
  const user = userModel ?? (own(ownModels, "user") ? "user" : "default");
  if (hasGoal || userModel) checkModelKey(project, "--user-model", user);
  const columns = [...used].flatMap((original) =>
    variants.map(({ name, project: version, choices }) => {
      const agent = agentNamed(version, original.contract.name);
      const setup: TrialSetup = {
        ...{ ...judging, writes, models: version.options.models, hasStore: version.options.store !== undefined },
        tools: checkSetup(version, [agent], needsTools),
        modelOf: modelPicker(version, choices),
        // Every variant meets the same user.
        user: { model: ownModels[user]!, maxMessages },
        timeoutMs: millis(settings.timeout),
      };
      return { original, agent, name, setup, tallier: new Tallier(settings.brief ?? false) };
    }),
  );

  let unscored = 0;
  const ran = await eachCase(cases, settings.concurrency, interrupted, async (found, signal) => {
    const mine = columns.filter(({ original }) => agentsFor(found).includes(original));
    const [rows, recorded]: [Trial[][], Case[]] = [[], []];
    for (const { agent, name, setup } of mine) {
      const trials: Trial[] = [];
      for (let round = 1; round <= repeat; round++) {
        const id = [found.id, mine.length > 1 && agent.contract.name, name, repeat > 1 && round]
          .filter(Boolean)
          .join(" ");
        const record = onRecorded && ((made: Case): unknown => recorded.push({ ...made, id }));
        trials.push(await runTrial(agent, found, { ...setup, signal }, record));
      }
      rows.push(trials);
    }
    if (signal.aborted) return;
    for (const [index, column] of mine.entries()) column.tallier.add(rows[index]!);
    for (const made of recorded) onRecorded?.(made);
    if (!judging.score && found.expect === undefined && found.ends?.state === undefined) unscored++;
  });
  const agents = columns
    .map(({ agent, name, tallier }) => tallier.tally(agent.contract.name, name))
    .filter(({ cases }) => cases > 0 || ran.cases === 0);
  return { ...ran, repeat, unscored, agents };
}

function rootsOf({ agents }: Project): Agent[] {
  const roots = agents.filter(
    (agent) => !agents.some((other) => other !== agent && withDescendants([other]).includes(agent)),
  );
  if (roots.length === 1 || roots.length === 2) return roots;
  const known = listOf(agents.map(({ contract }) => contract.name));
  throw codedError("invalid-argument", `Name the agents to run with --agent. The module has: ${known}.`);
}

function variantsOf(project: Project, { model = [], variants = {} }: Settings): Variant[] {
  const nameOf = ({ key, states }: ModelChoice): string => (states ? `${states.join(",")}=${key}` : key);
  return [
    { project, choices: [] },
    ...model.map((choice) => ({ name: nameOf(choice), project, choices: [choice] })),
    ...Object.entries(variants).map(([name, version]) => ({ name, project: version, choices: [] })),
  ];
}

function judgingOf({ options, setup }: Project, { minScore = {} }: Settings): Judging {
  const { score, scorers = {} } = options as Judging;
  if (score !== undefined && typeof score !== "function")
    throw codedError("invalid-setup", `The \`score\` of ${setup} must be a function that returns true or false.`);
  if (!isRecord(scorers) || Object.values(scorers).some((scorer) => typeof scorer !== "function"))
    throw codedError(
      "invalid-setup",
      `The \`scorers\` of ${setup} must be an object of functions that return numbers.`,
    );
  const stray = Object.keys(minScore).find((name) => !own(scorers, name));
  if (stray !== undefined)
    throw codedError(
      "not-found",
      `--min-score: \`scorers\` has no ${quote(stray)}. It has: ${listOf(Object.keys(scorers))}.`,
    );
  return { score, scorers };
}
