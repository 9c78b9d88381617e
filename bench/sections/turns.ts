// One long tool loop for each contender: what it stores, and what a turn costs.
import { complete, enter, type Entrant } from "../contenders/index.js";
import { newJob } from "../model/script.js";
import { figure, judge, pluck, ratios, spread, spreadRows } from "../report/figures.js";
import { interleave } from "../rig/pace.js";
import type { Rig } from "../rig/rig.js";
import { costOf, KB, labelOf, MB, panelOf, profiled, type Section } from "./shared.js";

/** So large that Stateline never compacts, and sends the model as much as the others do. */
export const CONTEXT_WINDOW = 10_000_000;

export const turns: Section = async (rig, options) => {
  const entrants = await enter(rig, options.contenders, { contextWindow: CONTEXT_WINDOW });
  for (const entrant of entrants) await measure(rig, entrant, options.warmUpTurns);
  const samples = await profiled("turns", entrants, options, () =>
    interleave(entrants, options.repeats, (entrant) => measure(rig, entrant, options.turns)),
  );

  const [ours, inline, floor] = [samples.get("stateline"), samples.get("stateline-inline"), samples.get("floor")];
  const rows = (keys: Exclude<keyof Sample, "failure">[]) => spreadRows(samples, keys, labelOf);
  const failures = [...samples].flatMap(([name, own]) => {
    const failed = own.filter(({ failure }) => failure);
    if (failed.length === 0) return [];
    const turn = spread(pluck(failed, "turns"));
    return `**${labelOf(name)} did not finish** in ${failed.length} of ${own.length} repeats. Its figures are for the ${turn} turns before this: ${failed[0]!.failure}`;
  });
  const note = `One run of ${figure(options.turns)} turns, each a model call and a tool call that returns 2 KB. The model is sent the whole conversation every time.`;

  return {
    title: "A long tool loop",
    note: [note, ...failures].join("\n\n"),
    tables: [
      [
        ["contender", "stored, MB", "time per turn, ms", "worker CPU per turn, ms", "sent to the model, MB"],
        ...rows(["storedMB", "ms", "workerMs", "sentMB"]),
      ],
      [
        ["per turn", "stored, KB", "history events", "billable actions", "server CPU, ms"],
        ...rows(["storedKB", "events", "actions", "serverMs"]),
      ],
    ],
    targets: [
      ...(["loop", "plugin", "langgraph", "langgraph-delta"] as const).flatMap((name) => {
        const work = `bytes stored for ${options.turns} turns: ${labelOf(name)} to Stateline`;
        const times = ratios("storedMB", samples.get(name), ours);
        return name === "loop" ? judge(work, times, "at least", 30) : judge(work, times, "over", 1);
      }),
      ...judge("time per turn, to the floor", ratios("ms", ours, floor), "at most", 1.25),
      ...judge("worker CPU per turn, to the floor", ratios("workerMs", ours, floor), "at most", 1.5),
      ...judge("time per turn with inline reads, to the floor", ratios("ms", inline, floor), "at most", 0.9),
      ...judge("worker CPU per turn with inline reads, to the floor", ratios("workerMs", inline, floor), "at most", 1),
    ],
    panels: [
      panelOf(`MB stored for ${options.turns} turns (less is better)`, samples, "storedMB"),
      panelOf("Time per turn, ms (less is better)", samples, "ms"),
      panelOf("Worker CPU per turn, ms (less is better)", samples, "workerMs"),
    ],
  };
};

type Sample = Awaited<ReturnType<typeof measure>>;

export async function measure(rig: Rig, entrant: Entrant, wanted: number) {
  const job = newJob(wanted);
  let failure: string | undefined;
  const cost = await costOf(rig, entrant, () =>
    complete(entrant, job).catch((error: Error) => {
      // For the others, a limit that ends the run is a result.
      if (entrant.name.startsWith("stateline") || entrant.name === "floor") throw error;
      failure = error.cause instanceof Error ? error.cause.message : error.message;
    }),
  );
  const { turns, pagesInView, requestBytes } = await rig.model.call("progress", job.id);
  if (turns === 0) throw new Error(`${entrant.name} made no turn: ${failure}`);
  if (pagesInView !== turns) throw new Error(`${entrant.name} showed the model ${pagesInView} of ${turns} pages.`);
  const { bytes, events = NaN, actions = NaN } = await entrant.stored(job.id);
  return {
    failure,
    turns,
    storedMB: bytes / MB,
    sentMB: requestBytes / MB,
    ms: cost.ms / turns,
    workerMs: cost.workerMs / turns,
    serverMs: Number.isNaN(events) ? NaN : cost.serverMs / turns,
    storedKB: bytes / KB / turns,
    events: events / turns,
    actions: (actions + cost.queries + cost.heartbeats) / turns,
  };
}
