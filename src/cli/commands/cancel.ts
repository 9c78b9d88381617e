import type { Command } from "commander";
import type { Run, Status } from "../../client.js";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { optionalPerson, withOptionalPerson, type VoterFlags } from "../options.js";
import { report } from "../output.js";
import { hasEnded } from "../phase.js";
import { line } from "../text.js";

export function cancelCommand(): Command {
  return withOptionalPerson(clientCommand("cancel", "Ask a run to cancel", ["cancel refund-1042"]))
    .argument("<run>", "the run's id")
    .action(async (run: string, flags: ClientFlags & VoterFlags) => {
      const status = await withClient(flags, (client) => cancel(client.get(run), flags));
      report(flags, { run, accepted: true }, () => `Asked ${line(run)} to cancel. ${outlook(status)}`);
    });
}

/** `run.cancel` accepts a run that has ended, but a person should hear that it came too late. It needs no worker. */
async function cancel(run: Run, flags: VoterFlags): Promise<Status | void> {
  const { RefusedError, UnavailableError } = await import("../../client.js");
  const status = await run.status().catch((error: unknown) => {
    if (!(error instanceof UnavailableError)) throw error;
  });
  if (status && hasEnded(status))
    throw new RefusedError("ended", `The run ${run.id} has already ended as ${status.phase}.`);
  await run.cancel(optionalPerson(flags));
  return status;
}

function outlook(status: Status | void): string {
  if (status?.blocked?.kind === "call" && !status.blocked.notRun)
    return "It cannot end until its blocked call is resolved: see `stateline status`.";
  if (status?.reason !== undefined) return "That changes nothing: it is already undoing its calls, and then ends.";
  return "`stateline status` shows how it ends.";
}
