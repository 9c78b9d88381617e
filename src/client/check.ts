// Compares agents with the runs that are open now.
import { checkRun } from "../machine/check/live.js";
import { error } from "../machine/check/problem.js";
import { definitionOf, withDescendants } from "../machine/definition.js";
import type { Snapshot } from "../machine/snapshot.js";
import { quote } from "../machine/text.js";
import type { Agent } from "../machine/types/contract.js";
import type { Link } from "./link.js";
import { listRuns } from "./list.js";
import type { RunCheck, RunSummary } from "./types.js";

const AT_ONCE = 8;

export async function* checkOpenRuns(link: Link, agents: readonly Agent[]): AsyncIterable<RunCheck> {
  const machines = new Map(withDescendants(agents).map((agent) => [agent.contract.name, definitionOf(agent)]));
  const checkOne = async ({ id: run, agent }: RunSummary): Promise<RunCheck> => {
    const snapshot = await link.read<Snapshot | null>(run, { what: "snapshot" });
    const machine = machines.get(agent);
    const state = snapshot?.state ?? "";
    if (!snapshot || snapshot.ended) return { run, agent, state, problems: [] };
    if (machine) return { run, agent, state, problems: checkRun(machine, snapshot, Date.now()) };
    return {
      run,
      agent,
      state,
      problems: [
        error("agent-gone", `The agent ${quote(agent)} is not among these. Keep it until its runs have ended.`),
      ],
    };
  };

  let batch: RunSummary[] = [];
  for await (const summary of listRuns(link, { open: true, taskQueue: link.taskQueue })) {
    if (batch.push(summary) < AT_ONCE) continue;
    yield* await Promise.all(batch.map(checkOne));
    batch = [];
  }
  yield* await Promise.all(batch.map(checkOne));
}
