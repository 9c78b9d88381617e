import type { Command } from "commander";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { voter, withPersonOption, type VoterFlags } from "../options.js";
import { report } from "../output.js";
import { line } from "../text.js";

export function resumeCommand(): Command {
  return withPersonOption(clientCommand("resume", "Let a paused run go on", ["resume refund-1042"]))
    .argument("<run>", "the run's id")
    .action(async (run: string, flags: ClientFlags & VoterFlags) => {
      await withClient(flags, (client) => client.get(run).resume({ by: voter(flags) }));
      report(flags, { run, accepted: true }, () => `Resumed ${line(run)}.`);
    });
}
