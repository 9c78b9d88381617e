import { Option, type Command } from "commander";
import type { RunSummary } from "../../client.js";
import { clientCommand, take, withClient, type ClientFlags } from "../connection.js";
import { positiveInteger } from "../options.js";
import { note, report, table } from "../output.js";

interface Flags extends ClientFlags {
  agent?: string;
  state?: string;
  waiting?: RunSummary["waiting"];
  open?: boolean;
  limit: number;
}

export function runsCommand(): Command {
  return clientCommand("runs", "List runs", ["runs --open", "runs --agent refund --waiting approval --json"])
    .option("--agent <name>", "only this agent's runs")
    .option("--state <name>", "only runs in this state")
    .addOption(
      new Option("--waiting <for>", "only runs that wait").choices(["input", "approval", "children", "blocked"]),
    )
    .option("--open", "only runs that have not ended")
    .option("--limit <count>", "the most to list", positiveInteger, 50)
    .action(async (flags: Flags) => {
      const { agent, state, waiting, open, limit } = flags;
      const { items, more } = await withClient(flags, (client) =>
        take(client.list({ agent, state, waiting, open }), limit),
      );
      report(flags, items, () =>
        items.length > 0 ? table(["RUN", "AGENT", "STATE", "STATUS", "STARTED"], items.map(row)) : "No run matches.",
      );
      if (more) note(`More than ${limit} match. Raise --limit to see them.`);
    });
}

function row({ id, agent, state, waiting, outcome, startedAt }: RunSummary): (string | undefined)[] {
  const doing = waiting === "blocked" ? waiting : waiting && `waiting for ${waiting}`;
  return [id, agent, state, outcome ?? doing ?? "running", startedAt.replace(/\.\d+Z$/, "Z")];
}
