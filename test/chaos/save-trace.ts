// Keeps what is needed to understand a breach, since the chaos run's server does not outlive it.
import { mkdtemp, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Run } from "stateline/client";
import type { Entry } from "./ledger.js";

/** Writes a run's trace and its entries in the ledger, one to a line, and returns the file's path. */
export async function saveTrace(run: Run, entries: Entry[]) {
  const lines = [];
  for await (const event of run.events({ follow: false })) lines.push(JSON.stringify(event));
  const isOwn = new RegExp(`${run.id}\\b`);
  lines.push(...entries.map((entry) => JSON.stringify(entry)).filter((line) => isOwn.test(line)));
  const file = join(await mkdtemp(join(tmpdir(), "stateline-trace-")), `${run.id}.jsonl`);
  await writeFile(file, lines.join("\n"));
  return file;
}
