import { resolve } from "node:path";
import { InvalidArgumentError, type Command } from "commander";
import { codedError } from "../../util/errors.js";
import type { Settings } from "../eval/evaluate.js";
import type { Evaluation } from "../eval/tally.js";
import { INTERRUPTED, onInterrupt } from "../interrupt.js";
import { command, duration, modelChoice, percent, positiveInteger, repeated } from "../options.js";
import { note, report } from "../output.js";
import { loadProject, LOCAL_HELP, MODULE_HELP, SETUP_HELP, withLocalModel, type Project } from "../project.js";
import { line } from "../text.js";

interface Flags extends Settings {
  setup?: string;
  local?: string | true;
  variant?: string[];
  record?: string;
  minSuccess?: number;
  json?: boolean;
}

export function evalCommand(): Command {
  return command("eval", "Play a file of cases against real models, and count the successes", [
    "eval src/agent.ts cases.jsonl",
    "eval src/agent.ts cases.jsonl --agent phased --agent loop --limit 20",
    "eval src/agent.ts cases.jsonl --model listen=cheap --variant src/terse.ts --repeat 3",
  ])
    .argument("<module>", MODULE_HELP)
    .argument("<cases>", 'a JSONL file with a case on each line: {"input": {…}, "expect": …}')
    .option(
      "--agent <name>",
      "an agent to run; may be repeated (default: the case's, or those that are not children)",
      repeated,
    )
    .option(
      "--model <[states=]key>",
      "a variant with this key of `models`, in some states or all; may be repeated",
      modelChoice,
    )
    .option("--variant <module>", "a variant with another module's agents, as for a prompt; may be repeated", repeated)
    .option("--setup <module>", SETUP_HELP)
    .option("--local [model]", LOCAL_HELP)
    .option("--writes", "let tools carry out the writes that have no recorded result")
    .option("--repeat <count>", "play each case this often, and give pass^k", positiveInteger)
    .option("--user-model <key>", "the model that plays a user with a `goal` (default: user, else default)")
    .option("--max-messages <count>", "the most that such a user writes (default: 20)", positiveInteger)
    .option("--record <file>", "write each trial there as a case")
    .option("--limit <count>", "run only the first cases", positiveInteger)
    .option("--concurrency <count>", "cases at a time", positiveInteger, 4)
    .option("--timeout <duration>", "for one agent on one case", duration, "10m")
    .option("--min-success <percent>", "exit with 1 if an agent succeeds less often", percent)
    .option("--min-score <name=number>", "exit with 1 if a scorer's mean is lower; may be repeated", leastScore)
    .option("--json", "print JSON, with every case")
    .action(async (module: string, path: string, flags: Flags) => {
      if (flags.record !== undefined && resolve(flags.record) === resolve(path))
        throw codedError("invalid-argument", "--record would overwrite the cases that are played. Name another file.");
      const { evaluate } = await import("../eval/evaluate.js");
      const { labelOf, summary } = await import("../eval/summary.js");
      const { writingCases } = await import("../eval/case-writer.js");
      const project = await withLocalModel(await loadProject(module, flags.setup), flags.local);
      const variants: Record<string, Project> = {};
      for (const other of flags.variant ?? []) {
        const variant = await loadProject(other, project.setup);
        variants[other] = { ...variant, options: project.options };
      }
      const interrupted = onInterrupt();
      const run = (onRecorded?: Settings["onRecorded"]): Promise<Evaluation> =>
        evaluate(project, path, { ...flags, variants, onRecorded, brief: !flags.json }, interrupted);
      const evaluation = await (flags.record === undefined ? run() : writingCases(flags.record, run));
      report(flags, evaluation, () => summary(evaluation, path));

      const { minSuccess = 0, minScore = {} } = flags;
      const shortfalls = evaluation.agents.flatMap((tally) =>
        [
          ...(100 * tally.successes < minSuccess * tally.played ? [`--min-success ${minSuccess}`] : []),
          ...Object.entries(minScore)
            .filter(([name, least]) => !(tally.scores[name]! >= least))
            .map(([name, least]) => `--min-score ${line(name)}=${least}`),
        ].map((flag) => `${labelOf(tally)} is below ${flag}.`),
      );
      shortfalls.forEach((shortfall) => note(shortfall));
      if (shortfalls.length > 0 || evaluation.stopped) process.exitCode = interrupted.aborted ? INTERRUPTED : 1;
    });
}

function leastScore(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const [, name, least] = /^(.+)=(-?\d*\.?\d+)$/.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Give a scorer and a number, as in polite=0.8.");
  return { ...earlier, [name]: Number(least) };
}
