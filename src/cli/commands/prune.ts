import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import type { Store } from "../../client.js";
import { formatSize } from "../../machine/text.js";
import type { Duration } from "../../machine/types/contract.js";
import { BLOBS, clientCommand, DEV_FOLDER, type ClientFlags } from "../connection.js";
import { report, table } from "../output.js";

interface Flags extends ClientFlags {
  olderThan?: Duration;
  delete?: boolean;
}

export function pruneCommand(): Command {
  return clientCommand("prune", "Delete the stored values of runs that Temporal no longer keeps", [
    "prune",
    "prune --store /srv/agent-values --delete",
    "prune setup.ts --older-than 90d --delete",
  ])
    .argument("[module]", "a module that exports `store`, instead of --store")
    .option("--older-than <duration>", "spare runs that stored anything since (default: the retention and one day)")
    .option("--delete", "delete them; without it they are only listed")
    .action(async (module: string | undefined, flags: Flags) => {
      const { address, namespace, olderThan } = flags;
      const { prune } = await import("../../client/store-prune.js");
      const store = await storeOf(module, flags.store);
      const { runs, kept } = await prune({ address, namespace, store, olderThan, dryRun: !flags.delete });
      report(flags, { deleted: flags.delete === true, runs, kept }, () => {
        const stay = `Runs whose values stay: ${kept}.`;
        if (runs.length === 0) return `Nothing to delete. ${stay}`;
        const rows = runs.map(({ id, values, bytes }) => [id, String(values), formatSize(bytes)]);
        const size = formatSize(runs.reduce((sum, { bytes }) => sum + bytes, 0));
        const verdict = flags.delete ? `Deleted ${size}.` : `--delete would delete ${size}.`;
        return `${table(["RUN", "VALUES", "SIZE"], rows)}\n\n${verdict} ${stay}`;
      });
    });
}

async function storeOf(module: string | undefined, flag: string | undefined): Promise<Store> {
  if (module !== undefined) {
    if (flag !== undefined) throw new Error("Give a module or --store, not both.");
    const { exportsOf } = await import("../project.js");
    const { store } = await exportsOf(module);
    if (!store) throw new Error(`${module} exports no \`store\`. Export the one that the workers use.`);
    return store as Store;
  }
  const folder = resolve(flag ?? join(DEV_FOLDER, BLOBS));
  if (!existsSync(folder))
    throw new Error(`There is no folder ${folder}. Name the store with --store, or give a module that exports it.`);
  const { folderStore } = await import("../../client.js");
  return folderStore(folder);
}
