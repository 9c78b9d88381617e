import type { Command } from "commander";
import type { RunSummary } from "../../client.js";
import { clientCommand, take, withClient, type ClientFlags } from "../connection.js";
import { positiveInteger, withRunFilters, type RunFilters } from "../options.js";
import { note, report, table } from "../output.js";
import { clip, json, toSecond } from "../text.js";

interface Flags extends ClientFlags, RunFilters {
  tenant?: string;
  limit: number;
}

export function runsCommand(): Command {
  const examples = ["runs --open", "runs --agent refund --waiting approval --json"];
  return withRunFilters(clientCommand("runs", "List runs", examples))
    .option("--tenant <name>", "only runs with this memo.tenant")
    .option("--limit <count>", "the most to list", positiveInteger, 50)
    .action(async (flags: Flags) => {
      const { agent, state, waiting, open, tenant, limit } = flags;
      const { items, more } = await withClient(flags, (client) =>
        take(client.list({ agent, state, waiting, open, ...(tenant !== undefined && { tenant }) }), limit),
      );
      const head = ["RUN", "AGENT", "STATE", "STATUS", "STARTED", ...(items.some(({ memo }) => memo) ? ["MEMO"] : [])];
      const rows = items.map((item) => row(item).slice(0, head.length));
      report(flags, items, () => (items.length > 0 ? table(head, rows) : "No run matches."));
      if (more) note(`More than ${limit} match. Raise --limit to see them.`);
    });
}

function row({ id, agent, state, waiting, outcome, startedAt, memo }: RunSummary): (string | undefined)[] {
  const doing = waiting === "blocked" || waiting === "paused" ? waiting : waiting && `waiting for ${waiting}`;
  return [id, agent, state, outcome ?? doing ?? "running", toSecond(startedAt), memo && clip(json(memo), 60)];
}
