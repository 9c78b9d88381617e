// Notices a save near any of the files that the code is made of.
import { existsSync, readdirSync, statSync, watch, type FSWatcher } from "node:fs";
import { dirname, join, sep } from "node:path";

const SOURCE = /^[^.].*(?<!\.test)\.[cm]?[jt]s$/;

export class Watcher {
  private watchers = new Map<string, FSWatcher>();

  constructor(private readonly onSave: () => void) {}

  /** In place of the earlier files. Some may not exist yet. `since` is when they were read. */
  watch(files: string[], since: number): void {
    const before = this.watchers;
    const matters = (folder: string, name: string): boolean =>
      SOURCE.test(name) || files.some((file) => (file + sep).startsWith(join(folder, name) + sep));
    const isNewer = (path: string): boolean => {
      const stats = statSync(path, { throwIfNoEntry: false });
      return stats !== undefined && stats.isFile() && stats.mtimeMs >= since;
    };
    this.watchers = new Map();
    // The folder and not the file, since many editors save by putting a new file in its place.
    for (const folder of new Set(files.map(folderAbove))) {
      try {
        const watcher = watch(folder, (_event, name) => matters(folder, name ?? "") && this.onSave());
        this.watchers.set(
          folder,
          watcher.on("error", () => undefined),
        );
        const unseen = before.has(folder) || before.size === 0 ? [] : readdirSync(folder);
        if (unseen.some((name) => matters(folder, name) && isNewer(join(folder, name)))) this.onSave();
      } catch (error) {
        // An error's text may name a folder that is not the user's to read.
        if (!["ENOENT", "EACCES", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
      }
    }
    for (const watcher of before.values()) watcher.close();
  }

  close(): void {
    this.watch([], 0);
  }
}

function folderAbove(path: string): string {
  const folder = dirname(path);
  return existsSync(folder) || folder === path ? folder : folderAbove(folder);
}
