import type { Command } from "commander";
import type { Run } from "../../client.js";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { report } from "../output.js";
import { hasEnded } from "../phase.js";
import { line } from "../text.js";

export function cancelCommand(): Command {
  return clientCommand("cancel", "Ask a run to cancel", ["cancel refund-1042"])
    .argument("<run>", "the run's id")
    .action(async (run: string, flags: ClientFlags) => {
      await withClient(flags, (client) => cancel(client.get(run)));
      report(
        flags,
        { run, accepted: true },
        () => `Asked ${line(run)} to cancel. \`stateline status\` shows how it ends.`,
      );
    });
}

/** `run.cancel` accepts a run that has ended, but a person should hear that it came too late. It needs no worker. */
async function cancel(run: Run): Promise<void> {
  const { RefusedError, UnavailableError } = await import("../../client.js");
  const status = await run.status().catch((error: unknown) => {
    if (!(error instanceof UnavailableError)) throw error;
  });
  if (status && hasEnded(status))
    throw new RefusedError("ended", `The run ${run.id} has already ended as ${status.phase}.`);
  await run.cancel();
}
