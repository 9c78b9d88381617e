// What `stateline/client` adds to the start of a backend, beside Temporal's own client.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { buildSource } from "../../test/support/built.js";
import { judge, ratios, spreadRows } from "../report/figures.js";
import { interleave } from "../rig/pace.js";
import { ROOT } from "../rig/paths.js";
import type { Section } from "./shared.js";

/** An import is so short that it is timed this many times in each repeat. */
const TIMES = 5;
const PACKAGE = join(ROOT, ".stateline", "bench", "package");

async function measure({ modules }: { modules: string[] }) {
  const source = `
    const [began, before] = [performance.now(), process.cpuUsage()];
    for (const name of ${JSON.stringify(modules)}) await import(name);
    const { user, system } = process.cpuUsage(before);
    console.log(JSON.stringify({ ms: performance.now() - began, cpuMs: (user + system) / 1000 }));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", source], {
    cwd: PACKAGE,
  });
  return JSON.parse(stdout) as { ms: number; cpuMs: number };
}

export const imports: Section = async (_rig, { repeats }) => {
  await buildSource(ROOT, PACKAGE);
  const subjects = [["@temporalio/client"], ["stateline/client"], ["@temporalio/client", "zod"]].map((modules) => ({
    name: modules.map((name) => `\`${name}\``).join(" and "),
    modules,
  }));
  await measure(subjects[1]!);
  const samples = await interleave(subjects, repeats * TIMES, measure);
  const [theirs, ours] = [...samples.values()];
  return {
    title: "Importing the client",
    note: "In a new process, from plain JavaScript. The client checks what it sends with zod, which an agent's module imports too.",
    tables: [[["import", "time, ms", "CPU, ms"], ...spreadRows(samples, ["ms", "cpuMs"])]],
    targets: judge(
      "importing `stateline/client`, to `@temporalio/client`",
      ratios("ms", ours, theirs),
      "at most",
      1.25,
    ),
  };
};
