import type { Command } from "commander";
import type { Fork } from "../../client/types.js";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { positiveInteger } from "../options.js";
import { colors, note, report } from "../output.js";
import { clip, count, json, line, shellWord } from "../text.js";

const MAX_LISTED = 20;

interface Flags extends ClientFlags {
  at: number;
  id?: string;
  dryRun?: boolean;
}

export function forkCommand(): Command {
  return clientCommand("fork", "Start a new run from an earlier step of another, on today's machine", [
    "fork refund-1042 --at 6 --dry-run",
    "fork refund-1042 --at 6 --task-queue my-laptop",
  ])
    .argument("<run>", "the original's id")
    .requiredOption("--at <step>", "a step, as `trace` shows it", positiveInteger)
    .option("--id <id>", "the new run's id")
    .option("--dry-run", "only say where it would begin, and what could repeat")
    .action(async (original: string, flags: Flags) => {
      const { at, id, taskQueue, dryRun } = flags;
      const fork = await withClient(flags, (client) => client.fork(original, { at, id, taskQueue, dryRun }));
      if (fork.step !== at) note(`The run did not pause at step ${at}, so a fork begins at the next pause.`);
      if (fork.repeats.length > 0) note(warningOf(fork, original));
      note("No approval carries over: a fork asks again at its first write, also for those given before this step.");
      const where = `at step ${fork.step}, in ${line(fork.state)}`;
      report(flags, fork, () =>
        dryRun
          ? `A fork would begin ${where}. Nothing was started.`
          : `Started ${line(fork.id)} ${where}.\nFollow it: stateline trace ${shellWord(fork.id)} --follow`,
      );
    });
}

function warningOf({ repeats }: Fork, original: string): string {
  const listed = repeats.slice(0, MAX_LISTED).map(({ run, state, tool, effect = "effect unknown", args }) => {
    const place = run === original ? state : `${state} of ${run}`;
    return `  ${line(`${tool} (${effect}) in ${place}`)}: ${clip(json(args))}`;
  });
  return [
    `${colors.yellow("warning:")} the fork could repeat ${count(repeats.length, "effect")}:`,
    ...listed,
    ...(repeats.length > MAX_LISTED ? ["  … and more: --json lists all."] : []),
    "It asks a person first, unless the tool is `harmless`. Its idempotency keys are new, unless the tool makes its own.",
  ].join("\n");
}
