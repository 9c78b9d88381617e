import type { Command } from "commander";
import type { Run, Status } from "../../client.js";
import { isCourier } from "../../machine/format/wire.js";
import { hasEnded } from "../../machine/view/phase.js";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { optionalPerson, withOptionalPerson, type VoterFlags } from "../options.js";
import { report } from "../output.js";
import { line } from "../text.js";

export function cancelCommand(): Command {
  return withOptionalPerson(clientCommand("cancel", "Ask a run to cancel", ["cancel refund-1042"]))
    .argument("<run>", "the run's id, or a courier's, to give up what it has yet to deliver")
    .action(async (run: string, flags: ClientFlags & VoterFlags) => {
      const said = await withClient(flags, (client) => (isCourier(run) ? giveUp : cancel)(client.get(run), flags));
      report(flags, { run, accepted: true }, () => said);
    });
}

/** `run.cancel` accepts a run that has ended, but a person should hear that it came too late. It needs no worker. */
async function cancel(run: Run, flags: VoterFlags): Promise<string> {
  const { RefusedError, UnavailableError } = await import("../../client.js");
  const status = await run.status().catch((error: unknown) => {
    if (!(error instanceof UnavailableError)) throw error;
  });
  if (status && hasEnded(status))
    throw new RefusedError("ended", `The run ${run.id} has already ended as ${status.phase}.`);
  await run.cancel(optionalPerson(flags));
  return `Asked ${line(run.id)} to cancel. ${outlook(status)}`;
}

async function giveUp(courier: Run, flags: VoterFlags): Promise<string> {
  await courier.cancel(optionalPerson(flags));
  return `The courier ${line(courier.id)} has ended, and will deliver nothing more.`;
}

function outlook(status: Status | void): string {
  if (status?.blocked?.kind === "call" && !status.blocked.notRun)
    return "It cannot end until its blocked call is resolved: see `stateline status`.";
  if (status?.reason !== undefined) return "That changes nothing: it is already undoing its calls, and then ends.";
  return "`stateline status` shows how it ends.";
}
