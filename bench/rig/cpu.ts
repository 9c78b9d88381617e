import { readdirSync, readFileSync } from "node:fs";

const MS_PER_TICK = 10;

/** The CPU time of another program and its descendants, including those that have ended. Only Linux tells; elsewhere it is NaN. */
export function familyCpuMsOf(root: number): number {
  if (process.platform !== "linux") return NaN;
  const all = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => {
      try {
        return [{ pid: Number(name), stat: statOf(Number(name)) }];
      } catch {
        return [];
      }
    });
  const ticksOf = ({ pid, stat }: (typeof all)[number]): number =>
    [...stat.slice(11, 15), ...all.filter((it) => it.stat[1] === pid).map(ticksOf)].reduce((sum, it) => sum + it);
  return ticksOf(all.find(({ pid }) => pid === root)!) * MS_PER_TICK;
}

/** The fields that follow the program's name. */
function statOf(pid: number): number[] {
  return readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1)!.split(" ").map(Number);
}

/** Counts all threads, the native ones too. */
export function ownCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}
