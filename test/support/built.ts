// The source as plain JavaScript. A command starts from it in a third of the time that it takes through tsx.
import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const inRepo = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const FOLDER = inRepo(".stateline/built");

export const BUILT_CLI = `${FOLDER}/dist/cli/main.js`;

/** `root` holds `src` and `package.json`, and `folder` becomes the package. */
export async function buildSource(root = inRepo(""), folder = FOLDER) {
  const src = join(root, "src");
  const named = (end: string) =>
    readdirSync(src, { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(end));
  rmSync(folder, { recursive: true, force: true });
  await build({ entryPoints: named(".ts").map((name) => join(src, name)), outdir: `${folder}/dist`, format: "esm" });
  for (const name of named(".cjs")) cpSync(join(src, name), join(folder, "dist", name));
  cpSync(join(root, "package.json"), `${folder}/package.json`);
}
