import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import type { Settings } from "../compare/compare.js";
import { DEV_FOLDER } from "../connection.js";
import { INTERRUPTED, onInterrupt } from "../interrupt.js";
import { command, modelChoice, percent, positiveInteger, repeated } from "../options.js";
import { note, report, writeOut } from "../output.js";
import { loadProject, LOCAL_HELP, MODULE_HELP, SETUP_HELP, withLocalModel } from "../project.js";
import { line } from "../text.js";

/** A model can change and keep its name, so answers are kept here only until a comparison has finished. */
const UNFINISHED = join(DEV_FOLDER, "compare");

interface Flags extends Settings {
  setup?: string;
  local?: string | true;
  dryRun?: boolean;
  out?: string;
  json?: boolean;
}

export function compareCommand(): Command {
  return command(
    "compare",
    "Ask recorded steps again, with today's prompts or another model, and compare the decisions",
    [
      "compare src/agent.ts cases.jsonl --allow listen",
      "compare src/agent.ts cases.jsonl --model listen,confirm=cheap --ignore summary",
    ],
  )
    .argument("<module>", MODULE_HELP)
    .argument("<cases>", "a file from `stateline cases` or `stateline eval --record`")
    .option("--model <[states=]key>", "ask this key of `models`, in some states or all; may be repeated", modelChoice)
    .option("--state <name>", "ask only in this state; may be repeated", repeated)
    .option("--ignore <field>", "a field or argument whose value does not count; may be repeated", repeated)
    .option("--all", "also ask the steps whose request and model are unchanged")
    .option("--no-baseline", "do not ask the recorded model how often it agrees with itself")
    .option("--margin <points>", "the loss of agreement that still counts as the same", percent, 10)
    .option("--allow <state>", "a state whose decisions may change; may be repeated", repeated)
    .option("--dry-run", "only say what it would cost")
    .option("--setup <module>", SETUP_HELP)
    .option("--local [model]", LOCAL_HELP)
    .option("--limit <count>", "use only the first cases", positiveInteger)
    .option("--concurrency <count>", "cases at a time", positiveInteger, 4)
    .option("--cache <folder>", "keep answers there for later comparisons (default: only to resume this one)")
    .option("--out <file>", "where to write the page (default: compare.html; with --json, nowhere)")
    .option("--json", "print JSON")
    .action(async (module: string, path: string, flags: Flags) => {
      const { Comparer, passes } = await import("../compare/compare.js");
      const { describeEstimate, summary } = await import("../compare/summary.js");
      const { pageOf } = await import("../compare/page.js");
      const project = await withLocalModel(await loadProject(module, flags.setup), flags.local);
      const comparer = new Comparer(project, path, { ...flags, cache: flags.cache ?? UNFINISHED });
      const interrupted = onInterrupt();
      const estimate = await comparer.estimate(interrupted);
      if (interrupted.aborted) return void (process.exitCode = INTERRUPTED);
      if (flags.dryRun) return report(flags, estimate, () => describeEstimate(estimate, flags.concurrency));
      note(describeEstimate(estimate, flags.concurrency));

      const comparison = await comparer.compare(interrupted);
      if (flags.cache === undefined && !comparison.stopped) await rm(UNFINISHED, { recursive: true, force: true });
      report(flags, comparison, () => summary(comparison, path));
      if (!passes(comparison)) process.exitCode = interrupted.aborted ? INTERRUPTED : 1;

      const file = flags.out ?? (flags.json ? undefined : "compare.html");
      if (file === undefined) return;
      await writeOut(file, pageOf(comparison, path));
      note(`Wrote ${line(file)}.`);
    });
}
