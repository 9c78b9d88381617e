// Saves a run as a case, as `stateline cases` would.
import { existsSync } from "node:fs";
import type { Client } from "../../client.js";
import { codedError } from "../../util/errors.js";
import { gatherCases } from "../cases/gather.js";
import { writingCases } from "../eval/case-writer.js";

/** The page chooses no folder, and replaces no file. */
const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,59}$/u;

const REFUSALS = {
  child: "A child is part of its parent's case. Open the parent, and save that.",
  fork: "A fork has no start of its own. Open the original, and save that.",
  gone: "Temporal no longer keeps the start of this run. Save a newer one.",
};

/** Returns the file's path, from the folder in which `dev` was started. */
export async function saveCase(client: Client, run: string, name: string): Promise<string> {
  if (typeof name !== "string" || !NAME.test(name))
    throw codedError("invalid-argument", "Give a name of up to 60 letters, digits, dots and dashes.");
  const path = `cases/${name.replace(/\.jsonl$/, "")}.jsonl`;
  for await (const found of gatherCases(client, [run], {})) {
    if ("skipped" in found) {
      if (found.skipped === "unstarted" || found.skipped === "filtered") break;
      throw codedError("invalid-argument", REFUSALS[found.skipped]);
    }
    if (existsSync(path)) throw codedError("invalid-argument", `There is a file ${path} already. Give another name.`);
    await writingCases(path, async (write) => write(found));
    return path;
  }
  throw codedError("not-found", "No worker has taken this run up yet, so it has nothing to save.");
}
