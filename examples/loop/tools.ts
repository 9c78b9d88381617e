import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { isAbsolute, relative, resolve, sep } from "node:path";
import { implement, ToolError, type Implementation } from "stateline/worker";
import { loop } from "./agent.js";

const MAX_BYTES = 100_000;

/** `read` sees what is inside `folder`, but for names that start with a dot, such as `.env`. */
export function loopTools(folder: string): Implementation {
  return implement(loop, {
    async read({ path }) {
      const root = await realpath(folder);
      const target = await realpath(resolve(root, path)).catch(() => undefined);
      if (!target || !isVisible(relative(root, target))) throw new ToolError(`There is no ${path} in this folder.`);
      const info = await stat(target);
      if (info.isDirectory()) return (await readdir(target)).filter(isVisible).join("\n");
      if (!info.isFile() || info.size > MAX_BYTES) throw new ToolError(`Only files up to ${MAX_BYTES} bytes are read.`);
      const text = await readFile(target, "utf8");
      if (text.includes("\0")) throw new ToolError(`${path} is not UTF-8 text.`);
      return text;
    },
  });
}

/** ".." starts with a dot too, so this also keeps a path inside the folder. */
function isVisible(path: string): boolean {
  return !isAbsolute(path) && !path.split(sep).some((name) => name.startsWith("."));
}
