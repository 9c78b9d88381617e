import type { Command } from "commander";
import { clientCommand, take, withClient, type ClientFlags } from "../connection.js";
import { positiveInteger } from "../options.js";
import { report } from "../output.js";
import { describeRequest } from "../trace/requests.js";

export function transcriptCommand(): Command {
  return clientCommand("transcript", "Show what the model saw in a run", [
    "transcript refund-1042",
    "transcript refund-1042 --at 6 --json",
  ])
    .argument("<run>", "the run's id")
    .option("--at <step>", "only this model call (default: the last call of each visit to a state)", positiveInteger)
    .action(async (id: string, flags: ClientFlags & { at?: number }) => {
      const { linkOf } = await import("../../client/past.js");
      const { readRequests } = await import("../../client/past-requests.js");
      const { items } = await withClient(flags, (client) => take(readRequests(linkOf(client), id, flags.at)));
      const text = (): string => items.map((call, index) => describeRequest(call, items[index - 1])).join("\n\n");
      report(flags, items, () => text() || "The run has made no model call. A child's calls are under its own id.");
    });
}
