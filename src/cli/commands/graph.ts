import { extname } from "node:path";
import { Option, type Command } from "commander";
import { hasEnded } from "../../machine/view/phase.js";
import { codedError } from "../../util/errors.js";
import { clientCommand, take, withClient, type ClientFlags } from "../connection.js";
import { note, print, writeOut } from "../output.js";
import { agentsOf, MODULE_HELP } from "../project.js";
import { json, line } from "../text.js";

type Format = "mermaid" | "svg" | "json";

const FORMATS: Record<string, Format> = { ".svg": "svg", ".mmd": "mermaid", ".mermaid": "mermaid", ".json": "json" };
const ENDINGS = Object.keys(FORMATS).join(", ");

interface Flags extends ClientFlags {
  agent?: string;
  format?: "mermaid" | "svg";
  run?: string;
  out?: string;
}

export function graphCommand(): Command {
  return clientCommand("graph", "Draw an agent's states and edges", [
    "graph src/agent.ts",
    "graph src/agent.ts --run refund-1042 --out path.svg",
  ])
    .argument("<module>", MODULE_HELP)
    .option("--agent <name>", "which agent, where the module has several")
    .addOption(
      new Option("--format <format>", "(default: by the ending of --out, else mermaid)")
        .choices(["mermaid", "svg"])
        .conflicts("json"),
    )
    .addOption(new Option("--run <id>", "mark the path that this run took").conflicts("agent"))
    .option("--out <file>", `write to this file: ${ENDINGS}`)
    .action(async (module: string, flags: Flags) => {
      const text = await draw(module, flags);
      if (flags.out === undefined) return print(text);
      await writeOut(flags.out, `${text}\n`);
      note(`Wrote ${line(flags.out)}.`);
    });
}

function formatOf({ json, format, out }: Flags): Format {
  const chosen = json ? "json" : (format ?? (out === undefined ? "mermaid" : FORMATS[extname(out).toLowerCase()]));
  if (chosen) return chosen;
  throw codedError(
    "invalid-argument",
    `--out: ${out} names no format that can be written. End it in one of ${ENDINGS}, or give --format. For a PNG or a PDF, convert the SVG.`,
  );
}

async function draw(module: string, flags: Flags): Promise<string> {
  const { run: id } = flags;
  const format = formatOf(flags);
  const { chooseAgent, drawable } = await import("../graph/choose.js");
  const { Marks } = await import("../../present/diagram/marks.js");
  const agents = await agentsOf(module);
  const run =
    id === undefined
      ? undefined
      : await withClient(flags, async (client) => ({
          status: await client.get(id).status(),
          events: (await take(client.get(id).events({ follow: false }))).items,
        }));
  if (run && !agents.some(({ contract }) => contract.name === run.status.agent))
    throw codedError(
      "invalid-argument",
      `${id} is a run of ${run.status.agent}, which ${module} does not export. Give the module that does.`,
    );

  const diagram = drawable(chooseAgent(agents, run?.status.agent ?? flags.agent));
  const marks = run && new Marks(diagram).add(run.events, !hasEnded(run.status));
  for (const { from, to, via } of marks?.undeclared.values() ?? [])
    note(line(`The run also went from ${from} to ${to} by ${via}, an edge that this machine does not have.`));

  if (format === "json") {
    const edges = diagram.edges.map((edge) => ({ ...edge, taken: marks && (marks.taken.get(edge) ?? 0) }));
    return json({ ...diagram, edges }, 2);
  }
  if (format === "svg") return (await import("../graph/svg.js")).svgOf(diagram, marks).source;
  return (await import("../../present/diagram/mermaid.js")).mermaidOf(diagram, marks);
}
