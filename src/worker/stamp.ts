// A bundle records the files that it was made of, so that a worker can refuse one that no longer matches them.
import { createHash } from "node:crypto";
import { readFileSync, realpathSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import type { WorkerOptions as TemporalWorkerOptions, WorkflowBundle, WorkflowBundleOption } from "@temporalio/worker";
import { codedError } from "../util/errors.js";
import { listOf } from "../util/text.js";
import { withEncodedFailures } from "./converter.js";
import { isUsersFile, OWN, pathOf } from "./load.js";
import { withLastLine } from "./sdk-internals.js";

export interface BundleSources {
  agents: URL;
  workflows?: URL;
  temporal?: Pick<TemporalWorkerOptions, "dataConverter" | "interceptors">;
}

/** Paths are relative to the agents' folder, so that a project can move as a whole. */
interface Stamp {
  entries: string[];
  digests: Record<string, string | undefined>;
}

const MARK = "\n//# statelineSources=";
const REMEDY = "Build it again with `stateline bundle`, `bundleAgents` or the plugin, or start the worker without it.";

export function stamped(code: string, sources: BundleSources, files: string[]): string {
  const base = baseOf(sources);
  const digests = Object.fromEntries(files.toSorted().map((file) => [portable(base, file), digestOf(file)]));
  const stamp: Stamp = { entries: entriesOf(sources), digests };
  return withLastLine(code, MARK + JSON.stringify(stamp));
}

/** Rejects unless bundling these sources now would take in the same files, unchanged. */
export async function freshBundle(bundle: WorkflowBundleOption, sources: BundleSources): Promise<WorkflowBundle> {
  const given = bundle as { code?: string; codePath?: string };
  const name = given.codePath === undefined ? "The bundle" : `The bundle ${given.codePath}`;
  const code =
    given.codePath === undefined
      ? given.code
      : await readFile(given.codePath, "utf8").catch((cause: NodeJS.ErrnoException) => {
          throw codedError("bundle-stale", `${name} cannot be read (${cause.code}). ${REMEDY}`, { cause });
        });
  const stamp = typeof code === "string" ? stampOf(code) : undefined;
  if (!code || !stamp)
    throw codedError("bundle-stale", `${name} was not made by Stateline, or is cut short. ${REMEDY}`);

  const entries = entriesOf(sources);
  if (String(stamp.entries) !== String(entries))
    throw codedError(
      "bundle-stale",
      `${name} holds ${listOf(stamp.entries)}, but this worker has ${listOf(entries)}. ${REMEDY}`,
    );
  const base = baseOf(sources);
  const changed = Object.keys(stamp.digests).filter((file) => digestOf(resolve(base, file)) !== stamp.digests[file]);
  if (changed.length === 0) return { code };
  const more = changed.length > 3 ? ` and ${changed.length - 3} more` : "";
  const shown = changed.slice(0, 3).map((file) => relative(process.cwd(), resolve(base, file)));
  throw codedError(
    "bundle-stale",
    `${name} is stale: ${shown.join(", ")}${more} changed after it was built. ${REMEDY}`,
  );
}

/** The paths of a bundle's files that are the user's own. */
export function ownFilesOf({ code }: WorkflowBundle, sources: BundleSources): string[] {
  const files = Object.keys(stampOf(code)?.digests ?? {}).map((file) => resolve(baseOf(sources), file));
  return files.filter(isUsersFile);
}

export function isBundle(code: string): boolean {
  return stampOf(code) !== undefined;
}

function stampOf(code: string): Stamp | undefined {
  const at = code.lastIndexOf(MARK);
  if (at < 0) return undefined;
  try {
    return JSON.parse(code.slice(at + MARK.length).split("\n", 1)[0]!) as Stamp;
  } catch {
    return undefined;
  }
}

function entriesOf(sources: BundleSources): string[] {
  const { interceptors } = sources.temporal ?? {};
  const dataConverter = withEncodedFailures(sources.temporal?.dataConverter);
  const base = baseOf(sources);
  return [
    realpathSync(pathOf(sources.agents)),
    sources.workflows && realpathSync(pathOf(sources.workflows)),
    dataConverter?.payloadConverterPath,
    dataConverter?.failureConverterPath,
    ...(interceptors?.workflowModules ?? []),
  ].flatMap((entry) => (entry ? [isAbsolute(entry) ? portable(base, entry) : entry] : []));
}

function baseOf({ agents }: BundleSources): string {
  return dirname(realpathSync(pathOf(agents)));
}

function portable(base: string, file: string): string {
  return relative(base, file).replaceAll(sep, "/");
}

/** Stateline's own files are read once: a process keeps the copy that it started with, whatever the disk has later. */
const ownDigests = new Map<string, string>();

function digestOf(file: string): string | undefined {
  try {
    const digest = ownDigests.get(file) ?? createHash("sha256").update(readFileSync(file)).digest("hex").slice(0, 16);
    if (file.startsWith(OWN)) ownDigests.set(file, digest);
    return digest;
  } catch {
    return undefined;
  }
}
