// Commands that talk to runs through the client.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import type { Client } from "../client.js";
import { command, withTemporalOptions, type TemporalFlags } from "./options.js";

/** Where `stateline dev` keeps its files, and the store's folder within it. */
export const DEV_FOLDER = ".stateline";
export const BLOBS = "blobs";

export interface ClientFlags extends TemporalFlags {
  store?: string;
  json?: boolean;
}

/** A command that takes `ClientFlags`. */
export function clientCommand(name: string, description: string, examples: string[]): Command {
  return withTemporalOptions(command(name, description, examples).option("--json", "print JSON"))
    .optionsGroup("Connection:")
    .option("--store <folder>", `the folder of large values (default: ${DEV_FOLDER}/${BLOBS}, if it exists)`)
    .optionsGroup("Options:");
}

export async function withClient<T>(flags: ClientFlags, use: (client: Client) => Promise<T>): Promise<T> {
  const { address, namespace, taskQueue } = flags;
  const folder = resolve(flags.store ?? join(DEV_FOLDER, BLOBS));
  const found = existsSync(folder);
  if (flags.store && !found)
    throw new Error(`--store: there is no folder ${folder}. Give the one that the workers use.`);

  const { connect, folderStore } = await import("../client.js");
  const client = await connect({ address, namespace, taskQueue, store: found ? folderStore(folder) : undefined });
  try {
    return await use(client);
  } finally {
    await client.close();
  }
}

/** The first `limit` items, and whether there were more. */
export async function take<T>(source: AsyncIterable<T>, limit = Infinity): Promise<{ items: T[]; more: boolean }> {
  const items: T[] = [];
  for await (const item of source) {
    if (items.length === limit) return { items, more: true };
    items.push(item);
  }
  return { items, more: false };
}
