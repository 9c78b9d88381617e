import type { Command } from "commander";
import { clientCommand, withClient, type ClientFlags } from "../connection.js";
import { positiveInteger } from "../options.js";
import { note, print, writeOut } from "../output.js";
import { count, json, line } from "../text.js";

interface Flags extends ClientFlags {
  out?: string;
  limit: number;
}

export function reportCommand(): Command {
  return clientCommand("report", "Write one HTML page over an agent's runs", [
    "report refund",
    "report refund --limit 200 --out refund.html",
  ])
    .argument("<agent>", "the agent's name")
    .option("--out <file>", "where to write the page (default: <agent>-report.html; with --json, nowhere)")
    .option("--limit <count>", "the most runs to read: open ones first, then the newest", positiveInteger, 1000)
    .action(async (agent: string, flags: Flags) => {
      const { gather } = await import("../report/gather.js");
      const { figuresOf } = await import("../report/figures.js");
      const gathered = await withClient(flags, (client) => gather(client, agent, flags, showProgress));
      const { figures, marks } = figuresOf(gathered, new Date());
      if (figures.more) note(`There are more than ${flags.limit} runs. Raise --limit to count them.`);
      if (figures.unread > 0) note(`${count(figures.unread, "run")} could not be read.`);
      if (gathered.isTraced) note("No worker with this agent answered, so the graph has only what the runs did.");

      const file = flags.out ?? `${agent.replace(/[^\p{L}\p{N}_-]/gu, "_").slice(0, 60)}-report.html`;
      if (flags.out !== undefined || !flags.json) {
        const { svgOf } = await import("../graph/svg.js");
        const { pageOf } = await import("../report/page.js");
        await writeOut(file, pageOf(figures, svgOf(gathered.diagram, marks)));
      }
      print(flags.json ? json(figures, 2) : `Wrote ${line(file)}, over ${count(figures.runs, "run")}.`);
    });
}

function showProgress(done: number, total: number): void {
  if (process.stderr.isTTY) process.stderr.write(done === total ? "\r\x1b[K" : `\rRead ${done} of ${total} runs`);
}
