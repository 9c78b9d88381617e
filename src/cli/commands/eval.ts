import { InvalidArgumentError, type Command } from "commander";
import type { Settings } from "../eval/evaluate.js";
import { summary } from "../eval/summary.js";
import { INTERRUPTED, onInterrupt } from "../interrupt.js";
import { command, duration, positiveInteger, repeated } from "../options.js";
import { note, report } from "../output.js";
import { loadProject, LOCAL_HELP, MODULE_HELP, SETUP_HELP, withLocalModel } from "../project.js";
import { line } from "../text.js";

interface Flags extends Settings {
  setup?: string;
  local?: string | true;
  minSuccess?: number;
  json?: boolean;
}

export function evalCommand(): Command {
  return command("eval", "Run a file of cases against one or two agents, and compare them", [
    "eval src/agent.ts cases.jsonl",
    "eval src/agent.ts cases.jsonl --agent phased --agent loop --limit 20",
  ])
    .argument("<module>", MODULE_HELP)
    .argument("<cases>", 'a JSONL file with a case on each line: {"input": {…}, "expect": …}')
    .option("--agent <name>", "an agent to run; may be given twice (default: those that are not children)", repeated)
    .option("--setup <module>", SETUP_HELP)
    .option("--local [model]", LOCAL_HELP)
    .option("--limit <count>", "run only the first cases", positiveInteger)
    .option("--concurrency <count>", "cases at a time", positiveInteger, 4)
    .option("--timeout <duration>", "for one agent on one case", duration, "10m")
    .option("--min-success <percent>", "exit with 1 if an agent succeeds less often", percent)
    .option("--json", "print JSON, with every case")
    .action(async (module: string, path: string, flags: Flags) => {
      const { evaluate } = await import("../eval/evaluate.js");
      const project = await withLocalModel(await loadProject(module, flags.setup), flags.local);
      const interrupted = onInterrupt();
      const evaluation = await evaluate(project, path, flags, interrupted);
      report(flags, evaluation, () => summary(evaluation, path));

      const { minSuccess = 0 } = flags;
      const short = evaluation.agents.filter(({ successes }) => 100 * successes < minSuccess * evaluation.cases);
      for (const { agent } of short) note(`${line(agent)} is below --min-success ${minSuccess}.`);
      if (short.length > 0 || evaluation.stopped) process.exitCode = interrupted.aborted ? INTERRUPTED : 1;
    });
}

function percent(text: string): number {
  const value = /^\d+(\.\d+)?%?$/.test(text) ? Number.parseFloat(text) : NaN;
  if (value <= 100) return value;
  throw new InvalidArgumentError("Give a percentage from 0 to 100.");
}
