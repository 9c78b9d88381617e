// `explore`, over a copy of the engine with a fault in it. The source files stay as they are.
import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import type { explore } from "stateline/testing";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** `file` is under src/machine, and must hold `text` exactly once. */
export type Edit = [file: string, text: string, replacement: string];

export async function mutantExplore(edits: Edit[]): Promise<typeof explore> {
  const sources = new Map<string, string>();
  for (const [file, text, replacement] of edits) {
    const path = join(ROOT, "src/machine", file);
    const parts = (sources.get(path) ?? (await readFile(path, "utf8"))).split(text);
    if (parts.length !== 2)
      throw new Error(`${file} holds \`${text}\` ${parts.length - 1} times. Fit the edit to today's code.`);
    sources.set(path, parts.join(replacement));
  }

  // Inside node_modules, so that the copy finds the same packages.
  const cache = join(ROOT, "node_modules/.cache");
  await mkdir(cache, { recursive: true });
  const folder = await mkdtemp(join(cache, "mutant-"));
  const outfile = join(folder, "explore.mjs");
  const load = ({ path }) => (sources.has(path) ? { contents: sources.get(path), loader: "ts" as const } : undefined);
  try {
    await build({
      entryPoints: [join(ROOT, "src/testing/explore/explore.ts")],
      outfile,
      bundle: true,
      format: "esm",
      platform: "node",
      packages: "external",
      plugins: [{ name: "edits", setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, load) }],
    });
    return (await import(pathToFileURL(outfile).href)).explore;
  } finally {
    await rm(folder, { recursive: true });
  }
}
