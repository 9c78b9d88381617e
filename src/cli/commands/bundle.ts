import { readFile, rename } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import { DEV_FOLDER } from "../connection.js";
import { command } from "../options.js";
import { print, writeOut } from "../output.js";
import { loadProject, MODULE_HELP, SETUP_HELP } from "../project.js";
import { bundleAndLoad } from "../sandbox.js";
import { line, shellWord } from "../text.js";

export function bundleCommand(): Command {
  return command("bundle", "Check and bundle agents ahead of time, for `worker --bundle`", [
    "bundle src/agent.ts",
    "bundle src/agent.ts --out build/workflows.js",
  ])
    .argument("<module>", MODULE_HELP)
    .option("--setup <module>", SETUP_HELP)
    .option("--out <file>", "where to write the bundle", join(DEV_FOLDER, "bundle.js"))
    .action(async (module: string, { setup, out }: { setup?: string; out: string }) => {
      const { isBundle } = await import("../../worker/stamp.js");
      const present = await readFile(out, "utf8").catch((error: NodeJS.ErrnoException) => {
        if (error.code !== "ENOENT") throw new Error(`--out: ${out} is no file to write to (${error.code}).`);
      });
      if (present && !isBundle(present))
        throw new Error(`--out: ${out} exists and is not a bundle. Give another file, or delete that one.`);

      const { agents, options } = await loadProject(module, setup);
      const { code } = await bundleAndLoad(options);
      // By a rename, so that a worker that starts now reads no half of it.
      await writeOut(`${out}.${process.pid}`, code);
      await rename(`${out}.${process.pid}`, out);

      const worker = ["stateline", "worker", module, ...(setup ? ["--setup", setup] : []), "--bundle", out];
      print(line(`Bundled ${agents.map(({ contract }) => contract.name).join(", ")} into ${out}.`));
      print(`Run it with: ${worker.map(shellWord).join(" ")}`);
    });
}
