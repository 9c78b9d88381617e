import type { Command } from "commander";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { optionalPerson, withOptionalPerson, type VoterFlags } from "../options.js";
import { report } from "../output.js";
import { line } from "../text.js";

export function stopCommand(): Command {
  return withOptionalPerson(clientCommand("stop", "End the model's turn in a chat, not the run", ["stop refund-1042"]))
    .argument("<run>", "the run's id")
    .action(async (run: string, flags: ClientFlags & VoterFlags) => {
      await withClient(flags, (client) => client.get(run).stop(optionalPerson(flags)));
      report(
        flags,
        { run, accepted: true },
        () => `Any answer under way in ${line(run)} is stopped. \`stateline cancel\` ends a run.`,
      );
    });
}
