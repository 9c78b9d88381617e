import type { Command } from "commander";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { voter, withPersonOption, type VoterFlags } from "../options.js";
import { report } from "../output.js";
import { line } from "../text.js";

export function pauseCommand(): Command {
  return withPersonOption(clientCommand("pause", "Let no model or tool call begin in a run", ["pause refund-1042"]))
    .argument("<run>", "the run's id")
    .action(async (run: string, flags: ClientFlags & VoterFlags) => {
      await withClient(flags, (client) => client.get(run).pause({ by: voter(flags) }));
      report(
        flags,
        { run, accepted: true },
        () => `${line(run)} is paused. Calls under way finish, and deadlines run.`,
      );
    });
}
