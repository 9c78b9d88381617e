// Loads the user's modules, also where they are TypeScript and Node is plain.
import { existsSync, statSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Agent } from "../machine/definition/types/contract.js";
import { agentsIn } from "../machine/definition/uses.js";
import { argumentError, codedError } from "../util/errors.js";
import { isRecord, type Fields } from "../util/json.js";
import { quote } from "../util/text.js";

const NEEDS_LOADER = [
  "ERR_UNSUPPORTED_NODE_MODULES_TYPE_STRIPPING",
  "ERR_UNKNOWN_FILE_EXTENSION",
  "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX",
  "ERR_MODULE_NOT_FOUND",
];

/** When each module was written, as first seen. Node's cache would hide a later edit that the bundle does not. */
const firstSeen = new Map<string, number>();
/** tsx would run a module again at each import, with all that it imports, and so open its connections again. */
const importedByTsx = new Map<string, Fields>();

/** The folder of Stateline's own modules. */
export const OWN = join(dirname(fileURLToPath(import.meta.url)), "..", sep);

export function isUsersFile(path: string): boolean {
  return !path.startsWith(OWN) && !path.split(sep).includes("node_modules");
}

/** A module's file. Source that names `./agent.ts` finds `./agent.js` once it is compiled, and the reverse. */
export function pathOf(url: URL): string {
  if (!(url instanceof URL)) throw argumentError('Name the module by a URL: new URL("./agents.ts", import.meta.url).');
  const path = fileURLToPath(url);
  const twin = path.replace(
    /\.(m?)([jt])s$/,
    (_all, m: string, language: string) => `.${m}${language === "j" ? "t" : "j"}s`,
  );
  const found = [path, twin].find((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
  if (!found)
    throw codedError("not-found", `There is no module ${path}. Check the path, which is relative to the URL's base.`);
  return found;
}

/** The nearest tsconfig.json above a TypeScript module. Its `paths` hold in the worker and in the sandbox alike. */
export function tsconfigOf(path: string): string | undefined {
  return /\.m?ts$/.test(path) ? nearest("tsconfig.json", path) : undefined;
}

/** The nearest file of this name above a path. */
export function nearest(name: string, path: string): string | undefined {
  for (let folder = dirname(path); ; folder = dirname(folder)) {
    if (existsSync(join(folder, name))) return join(folder, name);
    if (folder === dirname(folder)) return undefined;
  }
}

export async function importModule(url: URL): Promise<Fields> {
  const path = pathOf(url);
  const written = statSync(path).mtimeMs;
  if (!firstSeen.has(path)) firstSeen.set(path, written);
  const specifier =
    pathToFileURL(path).href + (firstSeen.get(path) === written ? "" : `?written=${Math.round(written)}`);
  try {
    return importedByTsx.get(specifier) ?? ((await import(specifier)) as Fields);
  } catch (error) {
    const { code = "" } = error as { code?: string };
    if (!/\.m?ts$/.test(path) || !(NEEDS_LOADER.includes(code) || error instanceof SyntaxError)) throw error;
    const { tsImport } = await import("tsx/esm/api");
    const module = (await tsImport(specifier, { parentURL: import.meta.url, tsconfig: tsconfigOf(path) })) as Fields;
    importedByTsx.set(specifier, module);
    return module;
  }
}

/** The agents that a module exports, and their descendants. */
export async function loadAgents(url: URL): Promise<Agent[]> {
  const module = await importModule(url);
  const agents = agentsIn(module);
  const unfinished = Object.keys(module).find((name) => isUnfinished(module[name]));
  if (unfinished !== undefined && agents.length === 0)
    throw codedError(
      "invalid-setup",
      `${pathOf(url)} exports ${unfinished}, which has no states yet. Call .machine({…}) on it.`,
    );
  if (agents.length === 0) {
    throw codedError(
      "invalid-setup",
      `${pathOf(url)} exports no agent. Export one: export const name = agent({…}).machine({…}).`,
    );
  }
  const names = agents.map(({ contract }) => contract?.name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice !== undefined)
    throw codedError(
      "invalid-setup",
      `Two agents are named ${quote(twice)}. The name is the workflow type, so give each its own.`,
    );
  return agents;
}

/** What `agent()` returns. */
function isUnfinished(value: unknown): boolean {
  return isRecord(value) && typeof value.machine === "function" && Object.keys(value).length === 1;
}
