// Deletes the stored values that no history can refer to any more.
//
// The SDK files a value under one run, but a parent and its child share some. The parent's replay reads the child's
// result, which may be filed under the child: so a child's values stay while an ancestor is kept. And the result of a
// child that outlives a terminated parent is filed under that parent: so values stay for the retention period.
import { parentOf } from "../machine/format/child-id.js";
import type { Duration } from "../machine/definition/types/contract.js";
import type { Blobs } from "../store/blobs.js";
import { blobsOf, type Store } from "../store/store.js";
import { millis } from "../util/duration.js";
import { argumentError } from "../util/errors.js";
import { quote } from "../util/text.js";
import { openConnection } from "./connection.js";
import { describe } from "./family.js";
import { Link } from "./link.js";
import { namespaceOf, refuseOtherNamespace } from "./ownership.js";
import { settingsOf } from "./settings.js";
import { holdingsOf, ownersIn } from "./stored.js";
import type { ClientOptions } from "./types.js";

export interface PruneOptions extends Pick<ClientOptions, "address" | "namespace" | "connection"> {
  /** Made by `folderStore` or `s3Store`. */
  store: Store;
  /**
   * Spares a run that has stored anything since. Left out, it is the namespace's retention and one day. A namespace that
   * archives its histories needs it.
   */
  olderThan?: Duration;
  /** Only reports what would be deleted. */
  dryRun?: boolean;
  /**
   * The namespace's id, which a refusal gives. It makes the store this namespace's from now on, so give it only if no
   * other server's runs need the store.
   */
  adopt?: string;
}

export interface Pruned {
  /** The runs whose values were deleted. */
  runs: { id: string; values: number; bytes: number }[];
  /** How many runs' values stay, those of other namespaces included. */
  kept: number;
}

const DAY_MS = 86_400_000;
const TIMEOUT_MS = 30_000;

/** Deletes the values of runs that Temporal no longer keeps. It refuses a server whose runs do not use the store. */
export async function prune(options: PruneOptions): Promise<Pruned> {
  const blobs = blobsOf(options.store);
  if (!blobs) throw argumentError("Only a store made by `folderStore` or `s3Store` can be pruned.");
  const age = options.olderThan === undefined ? undefined : millis(options.olderThan);
  const { namespace, taskQueue, connection: target } = settingsOf(options);
  const connection = await openConnection(target, options.connection);
  const link = new Link({ connection, namespace }, taskQueue, TIMEOUT_MS);
  try {
    const { dryRun = false, adopt } = options;
    await refuseOtherNamespace(link, blobs, { dryRun, adopt });
    const spared = age ?? (await usualAge(link));
    return await sweep(blobs, link, Date.now() - spared, dryRun);
  } finally {
    await link.drain();
    if (!options.connection) await connection.close();
  }
}

async function usualAge(link: Link): Promise<number> {
  const { name, retentionMs, archives } = await namespaceOf(link);
  if (!archives) return retentionMs + DAY_MS;
  throw argumentError(
    `The namespace ${quote(name)} archives its histories, and those refer to stored values. Say how long to keep ` +
      "the values, with `olderThan` or --older-than.",
  );
}

async function sweep(blobs: Blobs, link: Link, before: number, dryRun: boolean): Promise<Pruned> {
  const pruned: Pruned = { runs: [], kept: 0 };
  for await (const owner of ownersIn(blobs)) {
    const unused = owner.namespace === link.temporal.options.namespace && !(await isNeeded(link, owner.id));
    // Listed last, so that a run that is being started with this id shows by its fresh input.
    const held = unused ? await holdingsOf(blobs, owner) : undefined;
    if (!held || held.writtenAt > before) {
      pruned.kept++;
      continue;
    }
    if (!dryRun) await held.deleteValues().then(() => held.deleteOwner());
    pruned.runs.push({ id: owner.id, values: held.values, bytes: held.bytes });
  }
  return pruned;
}

async function isNeeded(link: Link, id: string): Promise<boolean> {
  if (await describe(link, id)) return true;
  const parent = parentOf(id);
  if (parent === undefined) return false;
  if (!parent.endsWith("…")) return isNeeded(link, parent);
  // A long id was shortened, so any run that begins like it may be the parent.
  const start = /^[^"'\\]*/.exec(parent.slice(0, -1))![0];
  if (start === "") return true;
  const query = `WorkflowId STARTS_WITH "${start}"`;
  return (await link.call(id, "server", () => link.temporal.workflow.count(query))).count > 0;
}
