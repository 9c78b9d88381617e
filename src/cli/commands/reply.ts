import type { Command } from "commander";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { voter, withVoterOptions, type VoterFlags } from "../options.js";
import { report } from "../output.js";
import { line } from "../text.js";

export function replyCommand(): Command {
  const examples = ['reply refund-1042 "I have your order here." --role support'];
  return withVoterOptions(clientCommand("reply", "Answer the user as staff, in a human state", examples), "who answers")
    .argument("<run>", "the run's id")
    .argument("<text>", "the answer")
    .action(async (run: string, text: string, flags: ClientFlags & VoterFlags) => {
      await withClient(flags, (client) => client.get(run).reply(text, { by: voter(flags) }));
      report(flags, { run, accepted: true }, () => `${line(run)} accepted the reply.`);
    });
}
