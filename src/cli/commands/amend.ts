import type { Command } from "commander";
import { codedError } from "../../util/errors.js";
import { isRecord } from "../../util/json.js";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { parseJson, voter, withPersonOption, type VoterFlags } from "../options.js";
import { report } from "../output.js";
import { line } from "../text.js";

interface Flags extends ClientFlags, VoterFlags {
  data?: string;
  to?: string;
  reason: string;
}

export function amendCommand(): Command {
  const examples = [
    `amend refund-1042 --data '{"reason": "Wrong size."}' --reason "The customer rang."`,
    'amend refund-1042 --to intake --reason "Begin again."',
  ];
  return withPersonOption(clientCommand("amend", "Change a run's data, or move it to another state", examples))
    .argument("<run>", "the run's id")
    .option("--data <json>", "the fields to replace, or @file; null clears one")
    .option("--to <state>", "the state to move the run to")
    .requiredOption("--reason <text>", "why, for the trace")
    .action(async (run: string, flags: Flags) => {
      const { to, reason } = flags;
      const data = flags.data === undefined ? undefined : parseJson("--data", flags.data);
      if (data !== undefined && !isRecord(data))
        throw codedError("invalid-argument", `--data must be a JSON object, such as '{"cents": 500}'.`);
      if (data === undefined && to === undefined) throw codedError("invalid-argument", "Give --data, --to or both.");
      await withClient(flags, (client) => client.get(run).amend({ data, to, reason, by: voter(flags) }));
      report(
        flags,
        { run, accepted: true },
        () => `${line(run)} accepted the amendment. \`stateline status\` shows where it has led.`,
      );
    });
}
