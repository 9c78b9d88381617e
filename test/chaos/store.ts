// A folder store that fails while a marker file is there, so that one process can take it down for all.
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { folderStore, type Store } from "stateline/client";

export const STORE_DOWN = "The store is down.";

export function faultyStore(folder: string): Store {
  const files = folderStore(join(folder, "blobs"));
  const unlessDown = <T>(work: () => Promise<T>) =>
    existsSync(join(folder, "down")) ? Promise.reject(new Error(STORE_DOWN)) : work();
  return {
    ...files,
    store: (...args) => unlessDown(() => files.store(...args)),
    retrieve: (...args) => unlessDown(() => files.retrieve(...args)),
  };
}

export async function takeStoreDown(folder: string, ms: number) {
  await writeFile(join(folder, "down"), "");
  await sleep(ms);
  await rm(join(folder, "down"));
}
