// How long `tsc` takes over a large machine, in a project that has Stateline's built declarations.
import { execFile } from "node:child_process";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { judge, spread } from "../report/figures.js";
import { interleave, timed } from "../rig/pace.js";
import { ROOT } from "../rig/paths.js";
import type { Section } from "./shared.js";
import { IMPORTS, machineSource } from "./types-source.js";

const STATES = 30;
const TSC = createRequire(import.meta.url).resolve("typescript/bin/tsc");
const FLAGS = ["--noEmit", "--strict", "--skipLibCheck", "--target", "es2023", "--module", "nodenext"];

export const types: Section = async (rig, { repeats }) => {
  // The other sections run from source, so `dist` may be missing or out of date.
  await promisify(execFile)(process.execPath, [join(ROOT, "scripts", "build.js")], { cwd: ROOT });
  const project = join(rig.folder, "types");
  await mkdir(join(project, "node_modules"), { recursive: true });
  await symlink(ROOT, join(project, "node_modules", "stateline"), "junction");
  await symlink(join(ROOT, "node_modules", "zod"), join(project, "node_modules", "zod"), "junction");

  const empty = { name: "empty", source: "" };
  const imports = { name: "only imports stateline and zod", source: IMPORTS };
  const machine = { name: `a machine of ${STATES} states`, source: machineSource(STATES) };
  async function check({ source }: { source: string }): Promise<number> {
    await writeFile(join(project, "file.mts"), source);
    const { ms } = await timed(() =>
      promisify(execFile)(process.execPath, [TSC, ...FLAGS, "file.mts"], { cwd: project }).catch(
        (cause: { stdout: string }) => Promise.reject(new Error(`The file does not compile:\n${cause.stdout}`)),
      ),
    );
    return ms / 1000;
  }

  await check(imports);
  const samples = await interleave([empty, imports, machine], repeats, check);
  const extra = samples.get(machine.name)!.map((seconds, repeat) => seconds - samples.get(empty.name)![repeat]!);
  return {
    title: "Type-checking",
    note: `\`tsc ${FLAGS.join(" ")}\` on one file, against the declarations in \`dist\`. The machine is generated, with model, action, approval and wait states in turn.`,
    tables: [[["file", "time, s"], ...[...samples].map(([name, seconds]) => [name, spread(seconds)])]],
    targets: judge(`type-checking ${STATES} states, more than an empty file`, extra, "under", 2, " s"),
  };
};
