// Large values are kept outside history, through the SDK's external storage.
import { createHash, randomUUID } from "node:crypto";
import { mkdir, open, readFile, rename } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import {
  ExternalStorage,
  StorageDriverClaim,
  type DataConverter,
  type Payload,
  type StorageDriver,
} from "@temporalio/common";

/** Where large values go. Any driver for Temporal's external storage will do. */
export type Store = StorageDriver;

interface Blobs {
  put(key: string, content: Uint8Array): Promise<void>;
  get(key: string): Promise<Uint8Array>;
}

/** For workers and clients on one machine, or on one shared volume. */
export function folderStore(folder: string): Store {
  const root = resolve(folder);
  return blobStore({
    async put(key, content) {
      const path = join(root, key);
      const draft = `${path}.${randomUUID()}.tmp`;
      await mkdir(dirname(path), { recursive: true });
      const file = await open(draft, "w");
      try {
        await file.writeFile(content);
        await file.sync();
      } finally {
        await file.close();
      }
      await rename(draft, path);
    },
    get: (key) => readFile(join(root, key)),
  });
}

const KEY = /^[0-9a-f]{32}\/[0-9a-f]{64}$/;

/** Keys are `RUN/CONTENT`, both digests: storing a value again changes nothing, and one run's values stand together. */
function blobStore(blobs: Blobs): Store {
  return {
    name: "stateline",
    type: "stateline",
    store: ({ target }, payloads) =>
      Promise.all(
        payloads.map(async (payload) => {
          const content = encode(payload);
          const key = `${sha256(`${target?.namespace}/${target?.id}`).slice(0, 32)}/${sha256(content)}`;
          await blobs.put(key, content);
          return new StorageDriverClaim({ key });
        }),
      ),
    retrieve: (_context, claims) =>
      Promise.all(
        claims.map(async ({ claimData: { key = "" } }) => {
          if (!KEY.test(key)) throw new Error(`${JSON.stringify(key)} is not the key of a stored value.`);
          const content = await blobs.get(key);
          if (!key.endsWith(sha256(content)))
            throw new Error(`The stored value ${key} is damaged. Restore it from a backup.`);
          return decode(Buffer.from(content));
        }),
      ),
  };
}

function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** One line of JSON with the metadata in base64, then the data. */
function encode({ metadata, data }: Payload): Buffer {
  const header = Object.entries(metadata ?? {}).map(([name, value]) => [name, Buffer.from(value).toString("base64")]);
  return Buffer.concat([Buffer.from(`${JSON.stringify(header.sort())}\n`), data ?? new Uint8Array()]);
}

function decode(content: Buffer): Payload {
  const end = content.indexOf("\n");
  const header = JSON.parse(content.subarray(0, end).toString()) as [string, string][];
  const metadata = Object.fromEntries(header.map(([name, value]) => [name, Buffer.from(value, "base64")]));
  return { metadata, data: content.subarray(end + 1) };
}

export function withStore(converter: DataConverter | undefined, store: Store | undefined): DataConverter {
  return store ? { ...converter, externalStorage: new ExternalStorage({ drivers: [store] }) } : { ...converter };
}
