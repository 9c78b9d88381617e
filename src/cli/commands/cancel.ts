import type { Command } from "commander";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { report } from "../output.js";
import { line } from "../text.js";

export function cancelCommand(): Command {
  return clientCommand("cancel", "Ask a run to cancel", ["cancel refund-1042"])
    .argument("<run>", "the run's id")
    .action(async (run: string, flags: ClientFlags) => {
      await withClient(flags, (client) => client.get(run).cancel());
      report(
        flags,
        { run, accepted: true },
        () => `Asked ${line(run)} to cancel. \`stateline status\` shows how it ends.`,
      );
    });
}
