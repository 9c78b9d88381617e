import type { Command } from "commander";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { voter, withVoterOptions, type VoterFlags } from "../options.js";
import { report } from "../output.js";
import { line } from "../text.js";

export function releaseCommand(): Command {
  const examples = ["release refund-1042 --role support"];
  return withVoterOptions(clientCommand("release", "End a human state, and hand the run back", examples), "who does it")
    .argument("<run>", "the run's id")
    .action(async (run: string, flags: ClientFlags & VoterFlags) => {
      await withClient(flags, (client) => client.get(run).release({ by: voter(flags) }));
      report(flags, { run, accepted: true }, () => `${line(run)} was released.`);
    });
}
