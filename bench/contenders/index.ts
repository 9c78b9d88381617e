import { answerOf, type Job } from "../model/script.js";
import { installPeers } from "../rig/install.js";
import type { Rig } from "../rig/rig.js";
import { openBare } from "./bare/driver.js";
import { openLangGraph } from "./langgraph.js";
import { openStateline } from "./stateline/driver.js";
import type { Driver, Open, Settings } from "./types.js";

export const CONTENDERS = {
  floor: { label: "floor", isPeer: false, open: openBare("floor") },
  stateline: { label: "Stateline", isPeer: false, open: openStateline },
  "stateline-inline": {
    label: "Stateline, inline reads",
    isPeer: false,
    open: (rig, settings) => openStateline(rig, settings, true),
  },
  "stateline-journal": {
    label: "Stateline, journal only",
    isPeer: false,
    open: (rig, settings) => openStateline(rig, { ...settings, decideInActivities: false }),
  },
  loop: { label: "hand-written loop", isPeer: false, open: openBare("loop") },
  plugin: {
    label: "Agents plugin",
    isPeer: true,
    open: async (rig, settings) => (await import("../peers/plugin-driver.js")).openPlugin(rig, settings),
  },
  langgraph: { label: "LangGraph", isPeer: true, open: openLangGraph({ delta: false }) },
  "langgraph-delta": { label: "LangGraph, delta channel", isPeer: true, open: openLangGraph({ delta: true }) },
} satisfies Record<string, { label: string; isPeer: boolean; open: Open }>;

export type Name = keyof typeof CONTENDERS;
export type Entrant<N extends Name = Name> = Awaited<ReturnType<(typeof CONTENDERS)[N]["open"]>> & {
  name: N;
  settings: Settings;
};

/** Starts a worker for each name, on a task queue of its own. */
export async function enter<N extends Name>(rig: Rig, names: N[], more?: Partial<Settings>): Promise<Entrant<N>[]> {
  if (names.some((name) => CONTENDERS[name].isPeer)) installPeers();
  const entrants = [];
  for (const name of names) {
    const settings = await rig.settings(more);
    const driver = await CONTENDERS[name].open(rig, settings);
    for (const worker of [driver.worker, ...((driver as Driver).others ?? [])]) await worker.call("listen");
    entrants.push({ ...driver, name, settings } as Entrant<N>);
  }
  return entrants;
}

/** Runs a job, and throws unless it ends with the answer that the model gives after the last page. */
export async function complete({ execute }: Driver, job: Job): Promise<void> {
  checkAnswer(job, await execute(job));
}

export function checkAnswer(job: Job, answer: string): void {
  if (answer !== answerOf(job)) throw new Error(`The run ${job.id} gave a wrong answer: ${answer}`);
}
