import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { CONTENDERS, type Entrant, type Name } from "../contenders/index.js";
import type { Driver } from "../contenders/types.js";
import type { Options } from "../options.js";
import { pluck } from "../report/figures.js";
import type { Finding, Panel } from "../report/types.js";
import { timed } from "../rig/pace.js";
import { ROOT } from "../rig/paths.js";
import type { Rig } from "../rig/rig.js";

export type Section = (rig: Rig, options: Options) => Promise<Finding>;

export const AT_ONCE = 50;
/** A worker holds up to 10 MB from its start for some 10 s, so its heap is read only after this long. */
export const START_UP_MS = 15_000;
export const [KB, MB] = [1e3, 1e6];

export interface Cost {
  ms: number;
  workerMs: number;
  serverMs: number;
  /** The billed requests that history does not show. */
  queries: number;
  heartbeats: number;
  /** All requests to Temporal but workers' polls. */
  rpcs: number;
}

/** The time that some work takes, and the CPU time of the worker and of Temporal meanwhile. */
export async function costOf(rig: Rig, { worker, others = [] }: Driver, work: () => Promise<unknown>): Promise<Cost> {
  const cpuMs = async () =>
    (await Promise.all([worker, ...others].map((it) => it.call("cpuMs")))).reduce((a, b) => a + b);
  const [before, workerMs, serverMs] = [await rig.requests(), await cpuMs(), rig.serverCpuMs()];
  const { ms } = await timed(work);
  const cpu = { workerMs: (await cpuMs()) - workerMs, serverMs: rig.serverCpuMs() - serverMs };
  const { all, queries, heartbeats } = await rig.requests();
  return {
    ms,
    ...cpu,
    queries: queries - before.queries,
    heartbeats: heartbeats - before.heartbeats,
    rpcs: all - before.all,
  };
}

/** Profiles Stateline's worker during the work, if that was asked for. */
export async function profiled<T>(
  name: string,
  entrants: Pick<Entrant, "name" | "worker">[],
  options: Options,
  work: () => Promise<T>,
) {
  const worker = options.profile ? entrants.find((entrant) => entrant.name === "stateline")?.worker : undefined;
  if (!worker) return work();
  const folder = join(ROOT, ".stateline", "bench");
  await mkdir(folder, { recursive: true });
  await worker.call("startProfile");
  const result = await work();
  for (const path of await worker.call("stopProfile", join(folder, name))) console.error(`  wrote ${path}`);
  return result;
}

export function labelOf(name: Name): string {
  return CONTENDERS[name].label;
}

export function panelOf<Key extends string>(
  title: string,
  samples: Map<Name, (Record<Key, number> & { failure?: string })[]>,
  key: Key,
): Panel {
  const bars = [...samples].map(([name, own]) => ({
    label: labelOf(name),
    values: pluck(own, key),
    isOurs: name.startsWith("stateline"),
    unfinished: own.some(({ failure }) => failure),
  }));
  return { title, bars };
}
