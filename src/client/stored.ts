// What a store holds for each run.
import type { Blobs } from "../store/blobs.js";
import { folderOf, OWNER, type Owner } from "../store/store.js";

export async function* ownersIn(blobs: Blobs): AsyncIterable<Owner> {
  for await (const folder of blobs.folders()) {
    const owner = await ownerOf(blobs, folder);
    if (owner) yield owner;
  }
}

/** Undefined for a folder that is not a run's. */
async function ownerOf(blobs: Blobs, folder: string): Promise<Owner | undefined> {
  const content = /^[0-9a-f]{32}$/.test(folder) ? await blobs.get(`${folder}/${OWNER}`) : undefined;
  try {
    const owner = JSON.parse(Buffer.from(content ?? []).toString()) as Owner;
    return typeof owner.id === "string" && folderOf(owner) === folder ? owner : undefined;
  } catch {
    return undefined;
  }
}

export interface Holdings {
  values: number;
  bytes: number;
  /** When the latest was written. */
  writtenAt: number;
  deleteValues(): Promise<void>;
  /** It goes last, so that a deletion that was cut short can be finished. */
  deleteOwner(): Promise<void>;
}

export async function holdingsOf(blobs: Blobs, owner: Owner): Promise<Holdings> {
  const files = await blobs.list(folderOf(owner));
  const ownerKey = `${folderOf(owner)}/${OWNER}`;
  const values = files.filter(({ key }) => key !== ownerKey);
  return {
    values: values.length,
    bytes: values.reduce((sum, { size }) => sum + size, 0),
    writtenAt: files.reduce((latest, { writtenAt }) => Math.max(latest, writtenAt), 0),
    async deleteValues() {
      for (const { key } of values) await blobs.delete(key);
    },
    deleteOwner: async () => (files.length > 0 ? blobs.delete(ownerKey) : undefined),
  };
}
