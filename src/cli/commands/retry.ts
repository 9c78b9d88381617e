import type { Command } from "commander";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { report } from "../output.js";
import { line } from "../text.js";

export function retryCommand(): Command {
  return clientCommand("retry", "Make a run that is blocked on a bug or a model try again", ["retry refund-1042"])
    .argument("<run>", "the run's id")
    .action(async (run: string, flags: ClientFlags) => {
      await withClient(flags, async (client) => {
        const { blocked, phase } = await client.get(run).status();
        if (!blocked) throw new Error(`The run ${run} is not blocked: its phase is ${phase}.`);
        await client.get(run).retry();
      });
      report(flags, { run, accepted: true }, () => `${line(run)} is trying again.`);
    });
}
