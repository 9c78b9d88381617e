import { Option, type Command } from "commander";
import type { Run } from "../../client.js";
import { codedError } from "../../util/errors.js";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { optionalPerson, parseJson, withOptionalPerson, type VoterFlags } from "../options.js";
import { report } from "../output.js";
import { line } from "../text.js";

interface Flags extends ClientFlags, VoterFlags {
  result?: string;
  error?: string;
  retry?: boolean;
}

export function resolveCommand(): Command {
  return withOptionalPerson(
    clientCommand("resolve", "Give the outcome of a call that blocks a run, or decide one that has not run", [
      `resolve refund-1042 <call> --result '{"receipt": "R-17"}'`,
      'resolve refund-1042 <call> --error "The bank has no record of it."',
    ]),
  )
    .argument("<run>", "the run's id")
    .argument("<call>", "the block's id, from `status`; each can be answered once")
    .addOption(new Option("--result <json>", "it took effect, with this result").conflicts(["error", "retry"]))
    .addOption(
      new Option("--error <text>", "it had no effect, or is given up: it fails with this message").conflicts("retry"),
    )
    .option("--retry", "make the call, or make it again")
    .action(async (run: string, call: string, flags: Flags) => {
      const outcome = outcomeOf(flags);
      await withClient(flags, (client) => client.get(run).resolve(call, outcome, optionalPerson(flags)));
      report(flags, { run, call, accepted: true }, () => line(`${run} accepted the answer to ${call}.`));
    });
}

function outcomeOf({ result, error, retry }: Flags): Parameters<Run["resolve"]>[1] {
  if (result !== undefined) return { result: parseJson("--result", result) };
  if (error !== undefined) return { error };
  if (retry) return { retry };
  throw codedError("invalid-argument", "Say what became of the call: --result <json>, --error <text> or --retry.");
}
