// Plays each recorded case with its own answers, and on the way puts each changed step to the candidate.
import type { Usage } from "../../client.js";
import type { Agent } from "../../index.js";
import { BUILT_INS } from "../../interfaces/built-ins.js";
import type { ModelMessage, ModelRequest } from "../../interfaces/model.js";
import { definitionOf } from "../../machine/definition/definition.js";
import { withDescendants } from "../../machine/definition/uses.js";
import type { ModelOutcome } from "../../machine/format/events.js";
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import { Cache } from "../../testing/cache.js";
import type { Asker } from "../../testing/cases/ask.js";
import type { Case } from "../../testing/cases/case.js";
import { readCases, type Cases, type FiledCase } from "../../testing/cases/file.js";
import type { RecordedStep } from "../../testing/cases/follow.js";
import { describeDeparture, play, type PlayOptions } from "../../testing/cases/play.js";
import { askAgain, planStep, type Asking, type PlanOptions, type StepPlan } from "../../testing/compare/ask-again.js";
import { StateTally, type Sample, type StateFigures } from "../../testing/compare/tally.js";
import { eachCase } from "../eval/lanes.js";
import { checkSetup, checkStates, isAmong, modelPicker } from "../eval/setup.js";
import type { ModelChoice } from "../options.js";
import { agentNamed, type Project } from "../project.js";
import { clip } from "../text.js";

const EXAMPLES = 20;

export interface Settings extends PlanOptions {
  model?: ModelChoice[];
  /** Only these states are asked. */
  state?: string[];
  /** States that are meant to differ. */
  allow?: string[];
  ignore?: string[];
  /** In percentage points. */
  margin: number;
  /** A folder that keeps the answers. */
  cache?: string;
  concurrency: number;
  limit?: number;
}

/** What a comparison is going to ask. */
export interface Estimate {
  cases: number;
  steps: number;
  /** The steps whose request or model has changed. */
  changed: number;
  /** The calls that the cache will answer. */
  kept: number;
  usage: Usage;
  /** The most that asking the unchanged model adds. */
  baseline: Usage;
  /** The time that those calls took in the recording, one after another. */
  ms: number;
}

export interface Comparison {
  cases: number;
  /** Why some cases did not run. */
  stopped?: string;
  margin: number;
  states: (StateFigures & { isAllowed: boolean })[];
  /** The cases that today's code takes another way or to another end, even with the recorded answers. */
  moved: { count: number; examples: { case: string; line: number; problem: string }[] };
  /** The model states in which no case has a step, so that a change there goes unseen. */
  unreached: string[];
  /** What this comparison has cost, beside the calls that the cache answered. */
  spent: Usage;
  kept: number;
  /** The model calls in the recordings, which playing them all again would take. */
  recordedCalls: number;
}

/** A comparison passes only on evidence, so a sample that cannot tell does not. */
export function passes({ states, moved, stopped }: Comparison): boolean {
  const isCleared = states.every(({ verdict, isAllowed }) => isAllowed || ["same", "unchanged"].includes(verdict));
  return isCleared && moved.count === 0 && stopped === undefined;
}

type Visit = (step: RecordedStep, plan: StepPlan, asker: Asker) => Promise<void> | void;

export class Comparer {
  private readonly cases: Cases;
  private readonly used = new Set<Agent>();
  private readonly cache: Cache<ModelOutcome> | undefined;
  private readonly modelOf: PlayOptions["modelOf"];

  /** Throws for whatever is wrong with the file, the flags or the set-up. */
  constructor(
    private readonly project: Project,
    path: string,
    private readonly settings: Settings,
  ) {
    this.modelOf = modelPicker(project, settings.model ?? []);
    checkStates(project, "--state", settings.state);
    checkStates(project, "--allow", settings.allow);
    const use = (found: Case): Agent[] => {
      const agent = this.agentOf(found);
      this.used.add(agent);
      return [agent];
    };
    this.cases = readCases(path, use, settings.limit);
    checkSetup(project, [...this.used], false);
    this.cache = settings.cache === undefined ? undefined : new Cache(settings.cache);
  }

  /** Asks no model. */
  async estimate(interrupted: AbortSignal): Promise<Estimate> {
    const total = { steps: 0, changed: 0, kept: 0, usage: NO_USAGE, baseline: NO_USAGE, ms: 0 };
    const { cases } = await eachCase(this.cases, 1, interrupted, async (found, signal) => {
      await this.walk(found, signal, ({ recorded }, { candidate, baseline }) => {
        total.steps++;
        if (!candidate) return;
        total.changed++;
        if (this.cache?.get(candidate.key)) return void total.kept++;
        [total.usage, total.ms] = [addUsage(total.usage, candidate.estimate), total.ms + recorded.ms];
        if (baseline && !this.cache?.get(baseline.key)) total.baseline = addUsage(total.baseline, baseline.estimate);
      });
    });
    return { cases, ...total };
  }

  async compare(interrupted: AbortSignal): Promise<Comparison> {
    const { margin, ignore, allow = [], concurrency } = this.settings;
    const tallies = new Map<string, StateTally>();
    const moved: Comparison["moved"] = { count: 0, examples: [] };
    const total = { spent: NO_USAGE, kept: 0, recordedCalls: 0 };

    const nameOf = ({ question: { caller } }: RecordedStep): string => JSON.stringify([caller.agent, caller.state]);
    const sampler = (step: RecordedStep, asking: Asking, asker: Asker) => async (): Promise<Sample> => {
      const { outcome, wasKept } = await askAgain(asking, asker, this.cache);
      if (wasKept) total.kept++;
      else total.spent = addUsage(total.spent, outcome.usage ?? NO_USAGE);
      return sampleOf(step, outcome);
    };
    const sampleOf = (step: RecordedStep, outcome: ModelOutcome): Sample => ({
      outcome,
      choice: step.choiceOf(outcome, ignore),
    });

    let ran = await eachCase(this.cases, concurrency, interrupted, async (found, signal) => {
      const problem = await this.walk(found, signal, async (step, { request, candidate, baseline }, asker) => {
        const { agent, state } = step.question.caller;
        const tally = tallies.get(nameOf(step)) ?? new StateTally(agent, state);
        tallies.set(nameOf(step), tally);
        if (candidate) {
          const place = { case: found.id, line: found.line, entry: step.entry, after: clip(newsIn(request), 500) };
          const answered = await sampler(step, candidate, asker)();
          await tally.add(place, sampleOf(step, step.recorded), answered, baseline && sampler(step, baseline, asker));
        }
        tally.steps++;
      });
      if (signal.aborted) return;
      total.recordedCalls += found.timeline!.filter(({ type }) => type === "model").length;
      if (problem !== undefined && moved.count++ < EXAMPLES)
        moved.examples.push({ case: found.id, line: found.line, problem });
    });

    const doubtful = new Map([...tallies].filter(([, tally]) => tally.needsCheck(margin / 100)));
    if (doubtful.size > 0 && ran.stopped === undefined) {
      const { stopped } = await eachCase(this.cases, concurrency, interrupted, async (found, signal) => {
        await this.walk(found, signal, async (step, { candidate, baseline }, asker) => {
          const [tally, place] = [doubtful.get(nameOf(step)), { line: found.line, entry: step.entry }];
          if (candidate)
            await tally?.check(place, sampleOf(step, step.recorded), baseline && sampler(step, baseline, asker));
        });
      });
      if (stopped) ran = { ...ran, stopped: `The check of the unchanged model did not end. ${stopped}` };
    }

    const states = [...tallies.values()]
      .map((tally) => tally.figures(margin / 100))
      .map((figures) => ({ ...figures, isAllowed: isAmong(allow, figures.state, figures.agent) }))
      .sort((a, b) => a.agent.localeCompare(b.agent) || a.state.localeCompare(b.state));
    return { ...ran, margin, states, moved, unreached: this.unreached(states), ...total };
  }

  private unreached(reached: StateFigures[]): string[] {
    const [family, wanted] = [withDescendants([...this.used]), this.settings.state];
    return family.flatMap((it) => {
      const agent = it.contract.name;
      return Object.entries(definitionOf(it).states)
        .filter(([state, { kind }]) => (wanted ? isAmong(wanted, state, agent) : kind === "model"))
        .filter(([state]) => !reached.some((other) => other.agent === agent && other.state === state))
        .map(([state]) => (family.length > 1 ? `${agent}.${state}` : state));
    });
  }

  private agentOf({ agent, timeline }: Case): Agent {
    if (!agent || !timeline)
      throw new Error(
        "this case has no `agent` and `timeline`. Record some with `stateline cases` or `stateline eval --record`.",
      );
    return agentNamed(this.project, agent);
  }

  /** Says how the run has moved, if it has. The player is given no model and no tool, so it can call none. */
  private async walk(found: FiledCase, signal: AbortSignal, visit: Visit): Promise<string | undefined> {
    const { project, settings, modelOf } = this;
    const { played } = await play(this.agentOf(found), found, {
      ...{ signal, modelOf, hasStore: project.options.store !== undefined },
      async onStep(step, stage) {
        const { state, agent } = step.question.caller;
        if (settings.state && !isAmong(settings.state, state, agent)) return;
        const asker = { ...stage.asker, models: project.options.models };
        await visit(step, await planStep(step, asker, settings), asker);
      },
    });
    const { blocked } = played.status;
    return played.left ? describeDeparture(played.left) : blocked?.kind === "bug" ? blocked.message : undefined;
  }
}

/** The user's latest message or a tool's latest result, or else the note of the data. */
function newsIn({ messages }: ModelRequest): string {
  const isNews = (it: ModelMessage): boolean =>
    it.role === "tool" ? !BUILT_INS.includes(it.name) : it.role === "user" && !it.note;
  return (messages.findLast(isNews) ?? messages.at(-1))?.content ?? "";
}
