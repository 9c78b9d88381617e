import { mkdir, open, readdir, readFile, rm, rmdir, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Blobs } from "./blobs.js";

export function folderBlobs(folder: string): Blobs {
  const root = resolve(folder);
  return {
    place: root,
    // History will refer to the value, so it is on the disk, whole, before this returns.
    async put(key, content) {
      // Every client imports this module, and few write to a folder.
      const { default: writeFileAtomic } = await import("write-file-atomic");
      const path = join(root, key);
      const created = await mkdir(dirname(path), { recursive: true });
      await writeFileAtomic(path, Buffer.from(content.buffer, content.byteOffset, content.byteLength));
      // Not every file system can flush a folder.
      await Promise.allSettled([flush(dirname(path)), created && flush(root)]);
    },
    get: (key) => readFile(join(root, key)).catch(ifMissing(undefined)),
    async *folders() {
      const entries = await readdir(root, { withFileTypes: true }).catch(ifMissing([]));
      for (const entry of entries) if (entry.isDirectory()) yield entry.name;
    },
    async list(name) {
      const files = [];
      for (const file of await readdir(join(root, name)).catch(ifMissing([]))) {
        const found = await stat(join(root, name, file)).catch(ifMissing(undefined));
        if (found?.isFile()) files.push({ key: `${name}/${file}`, size: found.size, writtenAt: found.mtimeMs });
      }
      return files;
    },
    async delete(key) {
      await rm(join(root, key), { force: true });
      // It fails until the folder is empty.
      await rmdir(dirname(join(root, key))).catch(() => undefined);
    },
  };
}

async function flush(folder: string): Promise<void> {
  const handle = await open(folder, "r");
  await handle.sync().finally(() => handle.close());
}

function ifMissing<T>(value: T): (error: NodeJS.ErrnoException) => T {
  return (error) => {
    if (error.code !== "ENOENT") throw error;
    return value;
  };
}
