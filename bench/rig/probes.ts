// What every worker's process can tell of itself.
import { writeFile } from "node:fs/promises";
import { ownCpuMs } from "./cpu.js";
import { inspectThreads, type Threads } from "./threads.js";

/** Bytes after a full collection: the heap of each thread, and the resident size of the process. */
export interface Memory {
  main: number;
  workflow: number;
  resident: number;
}

let profiled: Threads | undefined;

export const probes = {
  cpuMs: ownCpuMs,

  async memory(): Promise<Memory> {
    const threads = await inspectThreads();
    const heaps = { main: 0, workflow: 0 };
    for (const { name, post } of threads.all) {
      await post("HeapProfiler.collectGarbage");
      heaps[name] = (await post<{ usedSize: number }>("Runtime.getHeapUsage")).usedSize;
    }
    threads.close();
    return { ...heaps, resident: process.memoryUsage.rss() };
  },

  async startProfile(): Promise<void> {
    profiled = await inspectThreads();
    for (const { post } of profiled.all) {
      await post("Profiler.enable");
      await post("Profiler.start");
    }
  },

  /** Writes one file for each thread, and returns their paths. */
  async stopProfile(prefix: string): Promise<string[]> {
    const paths = [];
    for (const { name, post } of profiled!.all) {
      const { profile } = await post<{ profile: object }>("Profiler.stop");
      paths.push(`${prefix}-${name}.cpuprofile`);
      await writeFile(paths.at(-1)!, JSON.stringify(profile));
    }
    profiled!.close();
    return paths;
  },
};
