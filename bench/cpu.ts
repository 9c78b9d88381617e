import { readFileSync } from "node:fs";

/** The CPU time that a process has used, on Linux. */
export function cpuSeconds(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)!.split(" ").slice(11, 13);
  return (Number(user) + Number(system)) / 100;
}
