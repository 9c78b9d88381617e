import { Option, type Command } from "commander";
import type { Redact } from "../../testing/cases/redact.js";
import { codedError } from "../../util/errors.js";
import type { Filter, Skipped } from "../cases/gather.js";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { onInterrupt, INTERRUPTED } from "../interrupt.js";
import { memoEntry, positiveInteger, repeated, withPeriod } from "../options.js";
import { note } from "../output.js";
import { exportsOf } from "../project.js";
import { count, line } from "../text.js";

/** These are worth a word only where the run was named. */
const EXPECTED: Skipped[] = ["child", "filtered"];

interface Flags extends ClientFlags, Filter {
  redact?: string;
  out?: string;
  limit: number;
}

export function casesCommand(): Command {
  const cases = clientCommand("cases", "Turn runs into a file of cases, for `compare`, `eval` and tests", [
    "cases --agent refund --since 7d --redact redact.ts --out cases.jsonl",
    "cases refund-1042 --out wrong-refund.jsonl",
  ]);
  return withPeriod(cases)
    .argument("[runs...]", "the ids of runs (default: all that match)")
    .option("--agent <name>", "only this agent's runs")
    .addOption(
      new Option("--outcome <outcomes...>", "only runs that ended so").choices([
        "completed",
        "failed",
        "cancelled",
        "open",
      ]),
    )
    .option("--state <name>", "only runs that have been in this state; may be repeated", repeated)
    .option("--memo <key=value>", "only runs with this in their memo; may be repeated", memoEntry)
    .option("--redact <module>", "a module that exports `redact(text)`, through which every text goes")
    .option("--limit <count>", "the most cases: open runs first, then the newest", positiveInteger, 1000)
    .option("--out <file>", "where to write them (default: standard output)")
    .action(async (ids: string[], flags: Flags) => {
      const { gatherCases, WHY_SKIPPED } = await import("../cases/gather.js");
      const { writingCases } = await import("../eval/case-writer.js");
      const { redacted } = await import("../../testing/cases/redact.js");
      const redact = flags.redact === undefined ? undefined : await redactOf(flags.redact);
      const interrupted = onInterrupt();
      const [skipped, taken] = [new Map<Skipped, number>(), new Set<string>()];
      await writingCases(flags.out, (write) =>
        withClient(flags, async (client) => {
          for await (const found of gatherCases(client, ids, flags)) {
            if (interrupted.aborted) return void (process.exitCode = INTERRUPTED);
            if ("skipped" in found) {
              if (!EXPECTED.includes(found.skipped) || ids.length > 0)
                skipped.set(found.skipped, (skipped.get(found.skipped) ?? 0) + 1);
              continue;
            }
            if (taken.size === flags.limit)
              return note(`More than ${flags.limit} runs match. Raise --limit to take them.`);
            const made = redact ? redacted(found, redact) : found;
            // Redaction may make two ids alike.
            const id = taken.has(made.id) ? `${made.id} ${taken.size + 1}` : made.id;
            taken.add(id);
            write({ ...made, id });
          }
        }),
      );
      for (const [why, runs] of skipped) note(`Left out ${count(runs, "run")}: ${WHY_SKIPPED[why]}`);
      if (taken.size === 0 && !interrupted.aborted)
        throw codedError("not-found", "No run makes a case. `stateline runs` lists runs.");
      if (flags.out !== undefined && taken.size > 0) note(`Wrote ${count(taken.size, "case")} to ${line(flags.out)}.`);
    });
}

async function redactOf(module: string): Promise<Redact> {
  const { redact } = await exportsOf(module);
  if (typeof redact === "function") return redact as Redact;
  throw codedError(
    "invalid-setup",
    `${line(module)} must export a function \`redact(text)\` that returns the text to keep.`,
  );
}
