import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { format, resolveConfig } from "prettier";
import { findingText, targetsText } from "./markdown.js";
import { plot } from "./plot.js";
import type { Finding } from "./types.js";

const MARKED = /<!-- bench -->.*<!-- \/bench -->/s;
const PLOT = "images/bench.svg";

/** Writes the plot, and the marked part of performance.md. */
export async function writeDocs(folder: string, findings: Finding[], setup: string): Promise<void> {
  const path = join(folder, "performance.md");
  const page = await readFile(path, "utf8");
  if (!MARKED.test(page)) throw new Error(`${path} lacks <!-- bench --> or <!-- /bench -->.`);
  const part = [
    "<!-- bench -->",
    targetsText(findings),
    `![Bytes stored, time and CPU per turn, and short runs a second, for each contender](${PLOT})`,
    ...findings.map(findingText),
    setup,
    "<!-- /bench -->",
  ].join("\n\n");
  const style = { ...(await resolveConfig(import.meta.url)), filepath: path, proseWrap: "always" } as const;
  const formatted = (await format(part, style)).trim();
  await writeFile(
    path,
    page.replace(MARKED, () => formatted),
  );
  await writeFile(join(folder, PLOT), plot(findings.flatMap(({ panels = [] }) => panels)));
}
