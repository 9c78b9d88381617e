import { InvalidArgumentError, type Command } from "commander";
import type { Period } from "../../client/list.js";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { positiveInteger, withPeriod } from "../options.js";
import { note, print, table, writeOut } from "../output.js";
import { agentsOf } from "../project.js";
import { count, json, line } from "../text.js";

interface Flags extends ClientFlags, Period {
  module?: string;
  by?: string;
  out?: string;
  limit: number;
}

export function reportCommand(): Command {
  const report = clientCommand("report", "Write one HTML page over an agent's runs", [
    "report refund",
    "report refund --module src/agent.ts --limit 200 --out refund.html",
    "report refund --since 7d --by memo.arm",
  ]);
  return withPeriod(report)
    .argument("<agent>", "the agent's name")
    .option("--by <what>", "compare groups of runs, by `version` or by `memo.<key>`", groupBy)
    .option("--module <module>", "the module that exports the agent, to show what runs never reached")
    .option("--out <file>", "where to write the page (default: <agent>-report.html; with --json, nowhere)")
    .option("--limit <count>", "the most runs to read: open ones first, then the newest", positiveInteger, 1000)
    .action(async (agent: string, flags: Flags) => {
      const { gather } = await import("../report/gather.js");
      const { figuresOf } = await import("../report/figures.js");
      const { chooseAgent, drawable } = await import("../graph/choose.js");
      const { describeGroups } = await import("../report/groups.js");
      const diagram =
        flags.module === undefined ? undefined : drawable(chooseAgent(await agentsOf(flags.module), agent));
      const gathered = await withClient(flags, (client) => gather(client, agent, { ...flags, diagram }, showProgress));
      const { figures, marks } = figuresOf(gathered, new Date(), flags);
      if (figures.more) note(`There are more than ${flags.limit} runs. Raise --limit to count them.`);
      if (figures.unread > 0) note(`${count(figures.unread, "run")} could not be read.`);

      const file = flags.out ?? `${agent.replace(/[^\p{L}\p{N}_-]/gu, "_").slice(0, 60)}-report.html`;
      if (flags.out !== undefined || !flags.json) {
        const { svgOf } = await import("../graph/svg.js");
        const { pageOf } = await import("../report/page.js");
        await writeOut(file, pageOf(figures, svgOf(gathered.diagram, marks)));
      }
      if (figures.groups && !flags.json) {
        const { head, rows, note: remark } = describeGroups(figures.groups);
        print(`${table(head.map(line), rows)}\n\n${remark}`);
      }
      print(flags.json ? json(figures, 2) : `Wrote ${line(file)}, over ${count(figures.runs, "run")}.`);
    });
}

function groupBy(text: string): string {
  if (/^(version|memo\..+)$/s.test(text)) return text;
  throw new InvalidArgumentError("Give version, or a key of the memo, as in memo.arm.");
}

function showProgress(done: number, total: number): void {
  if (process.stderr.isTTY) process.stderr.write(done === total ? "\r\x1b[K" : `\rRead ${done} of ${total} runs`);
}
