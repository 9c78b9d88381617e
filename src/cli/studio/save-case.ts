// Saves a run as a case, as `stateline cases` would.
import { existsSync } from "node:fs";
import type { Client } from "../../client.js";
import { codedError } from "../../util/errors.js";
import { gatherCases, WHY_SKIPPED } from "../cases/gather.js";
import { writingCases } from "../eval/case-writer.js";

/** The page chooses no folder, and replaces no file. */
const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,59}$/u;

/** Returns the file's path, from the folder in which `dev` was started. */
export async function saveCase(client: Client, run: string, name: string): Promise<string> {
  if (typeof name !== "string" || !NAME.test(name))
    throw codedError("invalid-argument", "Give a name of up to 60 letters, digits, dots and dashes.");
  const path = `cases/${name.replace(/\.jsonl$/, "")}.jsonl`;
  for await (const found of gatherCases(client, [run], {})) {
    if ("skipped" in found)
      throw codedError("invalid-argument", `This run makes no case: ${WHY_SKIPPED[found.skipped]}`);
    if (existsSync(path)) throw codedError("invalid-argument", `There is a file ${path} already. Give another name.`);
    await writingCases(path, async (write) => write(found));
  }
  return path;
}
