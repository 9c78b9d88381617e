// The copy of Stateline that is running, as a tarball that npm can install anywhere.
import { exec } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { cp, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { codedError } from "../../util/errors.js";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));

const BUILD_INPUTS = ["src", "scripts", "tsconfig.json", "tsconfig.build.json", "tsconfig.cjs.json"];

interface Manifest {
  version: string;
  files: string[];
  engines: Record<string, string>;
  dependencies: Record<string, string>;
  devDependencies: Record<string, string>;
}

export function ownManifest(): Manifest {
  return JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")) as Manifest;
}

/** Packs in a scratch folder, so that this copy is left as it is. One that runs from source is compiled there. */
export async function packOwnCopy(): Promise<Buffer> {
  const manifest = ownManifest();
  const fromSource = import.meta.url.endsWith(".ts");
  const shipped = [...manifest.files, "README.md", "LICENSE"];
  const names = fromSource ? [...shipped.filter((name) => name !== "dist"), ...BUILD_INPUTS] : shipped;
  const stage = await mkdtemp(join(tmpdir(), "stateline-pack-"));
  try {
    for (const name of names.filter((name) => existsSync(join(ROOT, name))))
      await cp(join(ROOT, name), join(stage, name), { recursive: true });
    // An installed copy has nothing to build with, and some versions of npm run `prepare` despite --ignore-scripts.
    await writeFile(join(stage, "package.json"), JSON.stringify({ ...manifest, scripts: undefined }, null, 2));
    const run = (command: string): Promise<unknown> => promisify(exec)(command, { cwd: stage });
    if (fromSource) {
      await symlink(join(ROOT, "node_modules"), join(stage, "node_modules"), "junction");
      await run("node scripts/build.js");
    }
    await run("npm pack --silent --pack-destination .");
    return await readFile(join(stage, `stateline-${manifest.version}.tgz`));
  } catch (cause) {
    const { message, stdout = "" } = cause as Error & { stdout?: string };
    const remedy = "Check that npm is on PATH, or say what to install with --from <git URL or tarball>.";
    throw codedError("cannot-write", `Cannot pack this copy of Stateline. ${remedy}\n${message}${stdout}`.trimEnd(), {
      cause,
    });
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}
