import type { Command } from "commander";
import { command } from "../options.js";
import { print } from "../output.js";
import { line, shellWord } from "../text.js";

export function initCommand(): Command {
  return command("init", "Write a small project that runs with no key, and has a test", [
    "init my-agents",
    "init my-agents --from git+file:///srv/git/stateline.git",
  ])
    .argument("[dir]", "the folder; no file in it is overwritten", ".")
    .option("--from <spec>", "what npm installs as Stateline (default: a tarball of this copy, kept in vendor/)")
    .action(async (dir: string, { from }: { from?: string }) => {
      const { writeProject } = await import("../init/write.js");
      const { written, kept } = await writeProject(dir, from);
      const steps = [
        ...(dir === "." ? [] : [`cd ${shellWord(dir)}`]),
        "npm install",
        "npm start   # one run, through an approval",
        "npm test",
      ];
      print(line(`Wrote ${written.join(", ")}.`));
      if (kept.length > 0) print(line(`Kept your ${kept.join(" and ")}.`));
      if (kept.includes(".gitignore")) print("Have git ignore node_modules/ and .stateline/.");
      print(`\nNext:\n${steps.map((step) => `  ${step}`).join("\n")}`);
    });
}
