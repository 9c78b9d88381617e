// Finds the `temporal` command, and installs it into the user's cache when it is missing.
import { execFile } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { copyFile, mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { codedError } from "../util/errors.js";

const EXE = process.platform === "win32" ? ".exe" : "";
const INSTALL_TIMEOUT_MS = 10 * 60_000;

export interface Installer {
  name: string;
  /** Installs into an empty folder and returns the binary's path. */
  install(folder: string): Promise<string>;
}

/** The path of a `temporal` binary: the one on PATH, else the cached one, which is installed on first use. */
export async function temporalBinary(
  env: NodeJS.ProcessEnv = process.env,
  installers: Installer[] = [...condaInstallers(env), sdkDownload],
): Promise<string> {
  const cache = join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "stateline");
  const cached = join(cache, "temporal", "bin", `temporal${EXE}`);
  const found = onPath("temporal", env) ?? (isExecutable(cached) ? cached : undefined);
  if (found) return found;

  const failures: string[] = [];
  for (const installer of installers) {
    console.error(`Installing Temporal into ${dirname(cached)} with ${installer.name}. This happens once.`);
    try {
      await installAs(cached, installer);
      return cached;
    } catch (error) {
      failures.push(`  ${installer.name} failed: ${(error instanceof Error ? error.message : String(error)).trim()}`);
    }
  }
  throw codedError(
    "temporal-failed",
    [
      "No Temporal server was found, and none could be installed.",
      ...failures,
      "Put the `temporal` command on PATH (`brew install temporal`, or see https://docs.temporal.io/cli),",
      "or set TEMPORAL_ADDRESS to the host:port of a running server.",
    ].join("\n"),
  );
}

/** The binary is self-contained and appears by a rename, so a broken or concurrent install leaves no half of one. */
async function installAs(target: string, installer: Installer): Promise<void> {
  await mkdir(dirname(target), { recursive: true });
  const scratch = await mkdtemp(join(dirname(target), "install-"));
  try {
    const copy = join(scratch, "copy");
    await copyFile(await installer.install(scratch), copy);
    await rename(copy, target);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** One for each of micromamba and conda that is on PATH. */
export function condaInstallers(env: NodeJS.ProcessEnv): Installer[] {
  return ["micromamba", "conda"].flatMap((name) => {
    const program = onPath(name, env);
    if (!program) return [];
    async function install(folder: string, command: string): Promise<string> {
      const prefix = join(folder, "env");
      const args = ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", "temporalio-cli"];
      await promisify(execFile)(command, args, { env, timeout: INSTALL_TIMEOUT_MS });
      const places = [join(prefix, "bin"), join(prefix, "Library", "bin")];
      const binary = places.map((place) => join(place, `temporal${EXE}`)).find(isExecutable);
      if (!binary) throw new Error("temporalio-cli holds no `temporal` command");
      return binary;
    }
    return [{ name, install: (folder: string) => install(folder, program) }];
  });
}

/** The SDK downloads only on the way to starting a server, so one is started and stopped. */
const sdkDownload: Installer = {
  name: "the Temporal SDK's download",
  async install(downloadDir) {
    const { TestWorkflowEnvironment } = await import("@temporalio/testing");
    const environment = await TestWorkflowEnvironment.createLocal({
      server: { ip: "127.0.0.1", startupTimeout: "60s", executable: { type: "cached-download", downloadDir } },
    });
    await environment.teardown();
    const binary = (await readdir(downloadDir)).map((name) => join(downloadDir, name)).find(isExecutable);
    if (!binary) throw new Error("the download holds no program");
    return binary;
  },
};

function onPath(name: string, env: NodeJS.ProcessEnv): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name + EXE)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
