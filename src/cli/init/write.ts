// Writes the project of `stateline init`: template/ in the package, and what depends on this copy of Stateline.
import { lstat, mkdir, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { codedError } from "../../util/errors.js";
import { ownManifest, packOwnCopy, ROOT } from "./own-copy.js";

/** A new repository often has these, and the project runs without its own. */
const OPTIONAL = ["README.md", ".gitignore"];

/** Writes nothing if a file that the project needs is in the way. */
export async function writeProject(dir: string, from?: string): Promise<{ written: string[]; kept: string[] }> {
  const tarball = `vendor/stateline-${ownManifest().version}.tgz`;
  const files = await templateFiles();
  // npm leaves a file of this name out of a package, so the template cannot hold it.
  files.set(".gitignore", "node_modules/\n.stateline/\n.env\n");
  files.set("package.json", manifestOf(dir, from || `file:${tarball}`));

  const present = await presentIn(dir, [...files.keys(), ...(from ? [] : [tarball])]);
  const inTheWay = present.filter((name) => !OPTIONAL.includes(name));
  if (inTheWay.length > 0) {
    throw codedError(
      "cannot-write",
      `${resolve(dir)} already has ${inTheWay.join(", ")}, so nothing was written. Name a new folder: stateline init my-agents`,
    );
  }
  if (!from) files.set(tarball, await packOwnCopy());

  const written = [...files.keys()].filter((name) => !present.includes(name)).sort();
  for (const name of written) {
    await mkdir(dirname(join(dir, name)), { recursive: true });
    await writeFile(join(dir, name), files.get(name)!, { flag: "wx" });
  }
  return { written, kept: present };
}

async function templateFiles(): Promise<Map<string, string | Buffer>> {
  const template = join(ROOT, "template");
  const files = new Map<string, string | Buffer>();
  for (const name of await readdir(template, { recursive: true })) {
    const path = join(template, name);
    if ((await stat(path)).isFile()) files.set(relative(template, path).replaceAll(sep, "/"), await readFile(path));
  }
  return files;
}

async function presentIn(dir: string, names: string[]): Promise<string[]> {
  const present = [];
  for (const name of names) {
    const found = await lstat(join(dir, name)).catch((cause: NodeJS.ErrnoException) => {
      if (cause.code === "ENOENT") return undefined;
      throw codedError("cannot-write", `Cannot write ${resolve(dir, name)} (${cause.code}). Name a new folder.`, {
        cause,
      });
    });
    if (found) present.push(name);
  }
  return present;
}

function manifestOf(dir: string, stateline: string): string {
  const { engines, dependencies, devDependencies: tools } = ownManifest();
  const words = basename(resolve(dir))
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  const name = words?.join("-") ?? "agents";
  const manifest = {
    // A package of that name would resolve "stateline" to itself in some tools.
    name: name === "stateline" ? "agents" : name,
    private: true,
    type: "module",
    engines,
    scripts: {
      start: "tsx src/main.ts",
      dev: "stateline dev src/agent.ts",
      test: "tsx --test src/agent.test.ts",
      check: "tsc && stateline check src/agent.ts",
    },
    dependencies: { stateline, zod: tools.zod },
    devDependencies: { "@types/node": tools["@types/node"], tsx: dependencies.tsx, typescript: tools.typescript },
  };
  return `${JSON.stringify(manifest, null, 2)}\n`;
}
