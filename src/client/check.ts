// Compares agents with the runs that are open now.
import { error, warning } from "../machine/definition/check/problem.js";
import { definitionOf, type Definition } from "../machine/definition/definition.js";
import type { Agent, Problem } from "../machine/definition/types/contract.js";
import { FORMAT, type Snapshot } from "../machine/format/snapshot.js";
import { messageOf, quote } from "../util/text.js";
import { RunNotFoundError, UnavailableError } from "./errors.js";
import type { Link } from "./link.js";
import { listRuns } from "./list.js";
import type { RunCheck, RunSummary } from "./types.js";

const AT_ONCE = 8;
/** Temporal's lists lag, so the runs are listed twice. The second list finds those that started or rolled over during the first. */
const LISTINGS = 2;

export async function* checkOpenRuns(link: Link, agents: readonly Agent[]): AsyncIterable<RunCheck> {
  // It brings every kind of state, which no other use of a client needs.
  const { withDescendants } = await import("../machine/definition/uses.js");
  const machines = new Map(withDescendants(agents).map((agent) => [agent.contract.name, definitionOf(agent)]));
  const checkAll = async (runs: RunSummary[]): Promise<RunCheck[]> =>
    (await Promise.all(runs.map((run) => checkOne(link, run, machines.get(run.agent))))).flat();

  const seen = new Set<string>();
  const batch: RunSummary[] = [];
  for (let listing = 0; listing < LISTINGS; listing++) {
    for await (const summary of listRuns(link, { open: true, taskQueue: link.taskQueue })) {
      if (seen.has(summary.id)) continue;
      seen.add(summary.id);
      if (batch.push(summary) === AT_ONCE) yield* await checkAll(batch.splice(0));
    }
    yield* await checkAll(batch.splice(0));
  }
  if (seen.size === 0) yield* await checkQueue(link, [...machines.keys()]);
}

/** For a task queue with no open runs: checks that it is not a mistyped name, which would look safe to deploy to. */
async function checkQueue(link: Link, agents: string[]): Promise<RunCheck[]> {
  const { temporal, taskQueue } = link;
  const request = { namespace: temporal.options.namespace, taskQueue: { name: taskQueue } };
  const { pollers } = await link.call("", "server", () => temporal.workflowService.describeTaskQueue(request));
  if (pollers.length > 0) return [];
  for (const agent of agents) {
    for await (const { id: run, state = "" } of listRuns(link, { open: true, agent })) {
      const message = `This run is on another task queue, and ${quote(taskQueue)} has neither runs nor workers. Name the queue that you deploy to.`;
      return [{ run, agent, state, problems: [error("wrong-queue", message)] }];
    }
  }
  return [];
}

/** Returns nothing for a run that has closed since it was listed. A run that cannot be read fails the check. */
export async function checkOne(
  link: Link,
  summary: Pick<RunSummary, "id" | "agent" | "state">,
  machine: Definition | undefined,
): Promise<RunCheck[]> {
  const { id: run, agent, state = "" } = summary;
  try {
    const { value: snapshot, cutShort } = await link.readWithClosure<Snapshot | null>(run, { what: "snapshot" });
    if (cutShort || snapshot?.ended) return [];
    return [{ run, agent, state: snapshot?.state ?? state, problems: await problemsOf(agent, machine, snapshot) }];
  } catch (cause) {
    if (cause instanceof RunNotFoundError) return [];
    if (cause instanceof UnavailableError) throw cause;
    const message = `The run cannot be read: ${messageOf(cause)}. Its page in Temporal UI shows what is wrong with it.`;
    return [{ run, agent, state, problems: [error("unreadable", message)] }];
  }
}

async function problemsOf(
  agent: string,
  machine: Definition | undefined,
  snapshot: Snapshot | null,
): Promise<Problem[]> {
  if (!machine && snapshot?.start)
    return [
      warning("agent-gone", `No worker has had an agent ${quote(agent)}. If the name is a mistake, cancel the run.`),
    ];
  if (!machine)
    return [error("agent-gone", `The agent ${quote(agent)} is not among these. Keep it until its runs have ended.`)];
  if (!snapshot) return [];
  // It is the whole engine, which no other use of a client needs.
  const { checkRun } = await import("../machine/check-run.js");
  if (snapshot.format <= FORMAT) return checkRun(machine, snapshot, Date.now());
  const formats = `The run is stored in format ${String(snapshot.format)}, and this Stateline reads up to format ${FORMAT}`;
  return [error("unreadable", `${formats}. Upgrade Stateline.`)];
}
