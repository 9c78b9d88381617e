// Loads a user's agents, and the worker's options that go with them.
import { existsSync, statSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import type { Agent } from "../index.js";
import { definitionOf } from "../machine/definition/definition.js";
import { modelsOf } from "../machine/definition/uses.js";
import { codedError } from "../util/errors.js";
import { listOf, quote } from "../util/text.js";
import type { WorkerOptions } from "../worker.js";

const EXTENSIONS = [".ts", ".mts", ".js", ".mjs"];
const DEFAULT_MODEL = "gpt-5-mini";

export const MODULE_HELP = "the module that exports the agents, or a set-up module that exports `agents`";
export const SETUP_HELP =
  "the module that exports `tools`, `models` and other worker options (default: setup.ts beside <module>)";

export const LOCAL_HELP = "use a model on this machine for every state: a GGUF file, or a name on Hugging Face";

export interface Project {
  agents: Agent[];
  /** The set-up module's path, if there is one. */
  setup?: string;
  /** Its exports. Without `models` of its own it has the environment's, or none. */
  options: WorkerOptions;
}

export function agentNamed({ agents }: Pick<Project, "agents">, name: string): Agent {
  const agent = agents.find(({ contract }) => contract.name === name);
  if (agent) return agent;
  const known = listOf(agents.map(({ contract }) => contract.name));
  throw codedError("not-found", `The module has no agent ${quote(name)}. It has: ${known}.`);
}

/** The agents of a module. No set-up module runs, unless it is the one named. */
export async function agentsOf(module: string): Promise<Agent[]> {
  const { loadAgents } = await import("../worker/load.js");
  return loadAgents(await agentsUrlOf(module)).catch(throwWithPlace);
}

export async function agentsUrlOf(module: string): Promise<URL> {
  const { agents } = await exportsOf(module);
  return agents instanceof URL ? agents : urlOf(module);
}

/** The agents' module is bundled into the workflow sandbox, so whatever needs Node lives in a second one. */
export async function loadProject(module: string, setupFlag?: string): Promise<Project> {
  const named = (await exportsOf(module)).agents;
  const url = named instanceof URL ? named : urlOf(module);
  const agents = await agentsOf(module);
  const setup = setupFlag ?? (named instanceof URL ? module : setupBeside(module));
  // `createWorker` checks these.
  const options = (setup ? await exportsOf(setup) : {}) as Partial<WorkerOptions>;
  return { agents, setup, options: { ...options, agents: url, models: options.models ?? (await environmentModels()) } };
}

/** What `--local` does: one model in this process takes the place of all the project's. */
export async function withLocalModel(project: Project, flag: string | true | undefined): Promise<Project> {
  if (flag === undefined) return project;
  // The model loads on first use, but a mistyped path need not wait for that.
  if (flag !== true && /^(?!hf:).*\.gguf$/i.test(flag) && !existsSync(flag))
    throw codedError("not-found", `There is no file ${resolve(flag)}. Give --local the path of a GGUF file.`);
  const { local } = await import("../worker.js");
  const model = local(flag === true ? {} : { model: flag });
  const keys = [
    "default",
    ...Object.keys(project.options.models ?? {}),
    ...project.agents.flatMap((agent) => modelsOf(definitionOf(agent))),
  ];
  return { ...project, options: { ...project.options, models: Object.fromEntries(keys.map((key) => [key, model])) } };
}

/** Adds what the command line can do about a missing model or implementation. */
export function withSetupAdvice(error: unknown, { setup, options }: Project): unknown {
  if (!(error instanceof Error)) return error;
  const place =
    setup ?? `${join(parse(fileURLToPath(options.agents)).dir, "setup.ts")} (or name a module with --setup)`;
  const advice = [];
  if (Object.keys(options.models ?? {}).length === 0 && /\bmodels?\b/.test(error.message)) {
    advice.push(`Set OPENAI_API_KEY or OPENAI_BASE_URL (and OPENAI_MODEL), or export \`models\` from ${place}.`);
  }
  if (!options.tools && /\bimplement/.test(error.message)) advice.push(`Export \`tools\` from ${place}.`);
  return advice.length > 0
    ? codedError("invalid-setup", [error.message, ...advice].join("\n"), { cause: error })
    : error;
}

async function environmentModels(): Promise<WorkerOptions["models"]> {
  const { OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_MODEL } = process.env;
  if (!OPENAI_API_KEY && !OPENAI_BASE_URL) return {};
  const { openai } = await import("../worker.js");
  return { default: openai({ model: OPENAI_MODEL || DEFAULT_MODEL }) };
}

function setupBeside(module: string): string | undefined {
  const { dir, name } = parse(module);
  return [`${name}.setup`, "setup", "tools"]
    .flatMap((stem) => EXTENSIONS.map((extension) => join(dir, stem + extension)))
    .find((path) => isFile(path) && resolve(path) !== resolve(module));
}

export async function exportsOf(module: string): Promise<Record<string, unknown>> {
  const url = urlOf(module);
  const { importModule } = await import("../worker/load.js");
  const found = await importModule(url).catch(throwWithPlace);
  // A module that was compiled to CommonJS shows its exports under `default`.
  return { ...(typeof found.default === "object" ? found.default : {}), ...found };
}

async function throwWithPlace(error: unknown): Promise<never> {
  throw (await import("./places.js")).withPlace(error);
}

export function urlOf(module: string): URL {
  if (!isFile(module))
    throw codedError("not-found", `There is no file ${resolve(module)}. Give the path of a .ts or .js module.`);
  return pathToFileURL(module);
}

function isFile(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;
}
