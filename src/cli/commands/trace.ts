import type { Command } from "commander";
import { clientCommand, take, withClient, type ClientFlags } from "../connection.js";
import { note, print } from "../output.js";
import { json, line } from "../text.js";
import { describeUsage } from "../trace/amounts.js";
import { HEADING, rowOf } from "../trace/rows.js";

const LOST = "Temporal no longer keeps the start of this run. Of that part, only the conversation is left.";

export function traceCommand(): Command {
  return clientCommand("trace", "Show a run's timeline, with its children's", [
    "trace refund-1042",
    "trace refund-1042 --follow --json",
  ])
    .argument("<run>", "the run's id")
    .option("-f, --follow", "go on until the run ends; with --json, one event to a line")
    .action((id: string, flags: ClientFlags & { follow?: boolean }) =>
      withClient(flags, async (client) => {
        const { liveTimelineOf, timelineOf } = await import("../trace/timeline.js");
        const lost = (child: string): void => note(`Temporal has no record of the child ${line(child)}.`);
        const entries = (flags.follow ? liveTimelineOf : timelineOf)(client, id, lost);
        if (flags.json && !flags.follow) return print(json((await take(entries)).items, 2));

        let start: number | undefined;
        for await (const entry of entries) {
          if (start === undefined && entry.seq > 1) note(LOST);
          if (start === undefined && !flags.json) print(`${line(id)}, from ${entry.at}\n${HEADING}`);
          start ??= Date.parse(entry.at);
          const row = flags.json ? json(entry) : rowOf(entry, start, Boolean(flags.follow));
          if (row !== undefined) print(row);
        }
        if (flags.json) return;
        const { phase, state, usage } = await client.get(id).status({ recorded: true });
        print(`\n${phase} in ${line(state)}: ${describeUsage(usage)}`);
      }),
    );
}
