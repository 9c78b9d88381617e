import type { Command } from "commander";
import type { Agent, Problem } from "../../index.js";
import { clientCommand, take, withClient, type ClientFlags } from "../connection.js";
import { colors, report } from "../output.js";
import { agentsOf, agentsUrlOf, exportsOf, MODULE_HELP } from "../project.js";
import { bundleAndLoad } from "../sandbox.js";
import { block, count, line } from "../text.js";

export function checkCommand(): Command {
  return clientCommand("check", "Find faults in agents, and open runs that their code would strand", [
    "check src/agent.ts",
    "check src/agent.ts --live && ./deploy",
  ])
    .argument("<module>", MODULE_HELP)
    .option("--live", "also compare the code with every open run")
    .action(async (module: string, flags: ClientFlags & { live?: boolean }) => {
      const { check } = await import("../../index.js");
      const loaded = await agentsOf(module);
      const agents = loaded.map((agent) => ({ agent: agent.contract.name, problems: check(agent) }));
      if (!agents.some(hasErrors)) {
        const setup = await exportsOf(flags.setup ?? module);
        await bundleAndLoad({
          ...(flags.setup !== undefined || setup.agents instanceof URL ? setup : {}),
          agents: await agentsUrlOf(module),
        });
      }
      const live = flags.live && !agents.some(hasErrors) ? await checkDeploy(loaded, flags) : undefined;
      const ok = !agents.some(hasErrors) && !live?.runs.some(hasErrors);

      report(flags, { ok, agents, ...live }, () => {
        const lines = agents.map((found) => describe(found.agent, found));
        if (live) {
          lines.push(
            ...live.runs.map((found) =>
              describe(`run ${found.run} (${found.agent}, in ${found.state || "no state yet"})`, found),
            ),
          );
          lines.push(
            `${count(live.checked, "open run")} checked, ${live.runs.filter(hasErrors).length} would be stranded.`,
          );
        } else if (flags.live) lines.push("Open runs were not checked: mend the errors first.");
        return lines.join("\n");
      });
      if (!ok) process.exitCode = 1;
    });
}

interface Findings {
  problems: Problem[];
}

interface LiveFindings {
  checked: number;
  /** Only those with problems. */
  runs: (Findings & { run: string; agent: string; state: string })[];
}

async function checkDeploy(agents: Agent[], flags: ClientFlags): Promise<LiveFindings> {
  const { items } = await withClient(flags, (client) => take(client.check(agents)));
  return { checked: items.length, runs: items.filter(({ problems }) => problems.length > 0) };
}

function hasErrors({ problems }: Findings): boolean {
  return problems.some(({ severity }) => severity === "error");
}

function describe(title: string, findings: Findings): string {
  const mark = hasErrors(findings) ? colors.red("✗") : colors.green("✓");
  const problems = findings.problems.map(({ severity, code, state, message, path }) => {
    const label = severity === "error" ? colors.red(severity) : colors.yellow(severity);
    const route = path?.length ? `\n    path: ${line(path.join(" → "))}` : "";
    return `  ${label} ${line(code)}${state ? ` in ${line(state)}` : ""}: ${block(message)}${route}`;
  });
  return [`${mark} ${line(title)}`, ...problems].join("\n");
}
