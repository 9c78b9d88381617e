// Many short runs at once.
import { complete, enter, type Entrant } from "../contenders/index.js";
import { newJob } from "../model/script.js";
import { figure, judge, pluck, ratios, spreadRows } from "../report/figures.js";
import { inParallel, interleave } from "../rig/pace.js";
import type { Rig } from "../rig/rig.js";
import { AT_ONCE, costOf, KB, labelOf, panelOf, profiled, type Section } from "./shared.js";

export const throughput: Section = async (rig, options) => {
  const { contenders, repeats, shortRuns } = options;
  const entrants = await enter(rig, contenders);
  for (const entrant of entrants) await measure(rig, entrant, Math.ceil(shortRuns / 2));
  const samples = await profiled("throughput", entrants, options, () =>
    interleave(entrants, repeats, (entrant) => measure(rig, entrant, shortRuns)),
  );

  const against = (name: "floor" | "plugin") => ratios("perSecond", samples.get("stateline"), samples.get(name));
  const keys = ["perSecond", "workerMs", "serverMs", "storedKB", "events", "actions"] as const;
  return {
    title: "Short runs",
    note: `${figure(shortRuns)} runs, ${AT_ONCE} at once. Each makes two model calls and one tool call. All figures but the first are for one run.`,
    tables: [
      [
        ["contender", "runs a second", "worker CPU, ms", "server CPU, ms", "stored, KB", "events", "billable actions"],
        ...spreadRows(samples, keys, labelOf),
      ],
    ],
    targets: [
      ...judge("billable actions for a short run", pluck(samples.get("stateline") ?? [], "actions"), "at most", 6, ""),
      ...judge("short runs a second, to the floor", against("floor"), "at least", 0.8),
      ...judge("short runs a second, to the Agents plugin", against("plugin"), "at least", 2.2),
    ],
    panels: [panelOf(`Short runs a second, ${AT_ONCE} at once (more is better)`, samples, "perSecond")],
  };
};

async function measure(rig: Rig, entrant: Entrant, count: number) {
  const jobs = Array.from({ length: count }, () => newJob(1));
  const cost = await costOf(rig, entrant, () => inParallel(count, AT_ONCE, (index) => complete(entrant, jobs[index]!)));
  const { bytes, events = NaN, actions = NaN } = await entrant.stored(jobs.at(-1)!.id);
  // A database tells only what all the runs have added.
  const onTemporal = !Number.isNaN(events);
  return {
    perSecond: count / (cost.ms / 1000),
    workerMs: cost.workerMs / count,
    serverMs: onTemporal ? cost.serverMs / count : NaN,
    storedKB: bytes / KB / (onTemporal ? 1 : count),
    events,
    actions: actions + (cost.queries + cost.heartbeats) / count,
  };
}
