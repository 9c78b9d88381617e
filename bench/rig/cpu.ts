import { readFileSync } from "node:fs";

const MS_PER_TICK = 10;

/** The CPU time that another program has used. Only Linux tells; elsewhere it is NaN. */
export function cpuMsOf(pid: number): number {
  if (process.platform !== "linux") return NaN;
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)!.split(" ").slice(11, 13);
  return (Number(user) + Number(system)) * MS_PER_TICK;
}

/** Counts all threads, the native ones too. */
export function ownCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
