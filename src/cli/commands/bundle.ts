import { mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import writeFileAtomic from "write-file-atomic";
import { codedError } from "../../util/errors.js";
import { DEV_FOLDER } from "../connection.js";
import { command } from "../options.js";
import { print } from "../output.js";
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
        if (error.code !== "ENOENT")
          throw codedError("cannot-write", `--out: ${out} is no file to write to (${error.code}).`);
      });
      if (present && !isBundle(present))
        throw codedError(
          "cannot-write",
          `--out: ${out} exists and is not a bundle. Give another file, or delete that one.`,
        );

      const { agents, options } = await loadProject(module, setup);
      const { code } = await bundleAndLoad(options);
      // So that a worker which starts now does not read half of it.
      await mkdir(dirname(out), { recursive: true });
      await writeFileAtomic(out, code);

      const worker = ["stateline", "worker", module, ...(setup ? ["--setup", setup] : []), "--bundle", out];
      print(line(`Bundled ${agents.map(({ contract }) => contract.name).join(", ")} into ${out}.`));
      print(`Run it with: ${worker.map(shellWord).join(" ")}`);
    });
}
