// Bundles the user's agents with the workflow shell.
import { realpathSync } from "node:fs";
import { mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { createRequire, isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { dirname, extname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { bundleWorkflowCode, DefaultLogger, type BundleOptions, type WorkflowBundle } from "@temporalio/worker";
import type { Agent } from "../machine/types/contract.js";
import { COURIER_WORKFLOW } from "../machine/wire.js";
import { pathOf } from "./load.js";
import { stamped, type BundleSources } from "./stamp.js";

const here = fileURLToPath(import.meta.url);
const source = (name: string): string => join(dirname(here), "..", name + extname(here));
const NODE_ONLY =
  /^(stateline\/(worker|client|testing|capsule\/worker)|@temporalio\/(activity|client|worker|testing))$/;
/** Temporal gives the sandbox its own versions of these. */
const PROVIDED = /^(node:)?(assert|url|util)$/;

/** What webpack took in. */
interface Contents {
  files: string[];
  /** The names that the team's module exports, as far as its syntax shows them. */
  workflows: string[];
}

export async function bundle(
  sources: BundleSources,
  agents: Agent[],
  extra: Partial<BundleOptions> = {},
): Promise<WorkflowBundle> {
  const agentsPath = pathOf(sources.agents);
  const workflowsPath = sources.workflows && pathOf(sources.workflows);
  const folder = await realpath(await mkdtemp(join(tmpdir(), "stateline-")));
  const entry = join(folder, "workflows.js");
  const preload = join(folder, "preload.js");
  const errors: string[] = [];
  const refused = new Set<string>();
  const contents: Contents = { files: [], workflows: [] };
  let code = "";
  try {
    await writeFile(entry, entrySource(agentsPath, workflowsPath, agents));
    await writeFile(preload, preloadSource(agentsPath));
    ({ code } = await bundleWorkflowCode({
      logger: new DefaultLogger("ERROR", ({ message }) => errors.push(message)),
      ...extra,
      payloadConverterPath: extra.payloadConverterPath ?? source("workflows/payloads"),
      workflowsPath: entry,
      preloadModules: [preload, ...(extra.preloadModules ?? [])],
      webpackConfigHook: (config) => {
        const hooked = configure(config, refused, extra.ignoreModules ?? []);
        hooked.plugins = [...(hooked.plugins ?? []), recorder(contents, workflowsPath)];
        return extra.webpackConfigHook?.(hooked) ?? hooked;
      },
    }));
  } catch (cause) {
    if (refused.size === 0)
      throw new Error(`Cannot bundle ${agentsPath}:\n${errors.join("\n") || String(cause)}`, { cause });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
  if (refused.size > 0) throw needsNode(workflowsPath ? `${agentsPath}, like ${workflowsPath},` : agentsPath, refused);
  const taken = agents.find(({ contract }) => contents.workflows.includes(contract.name))?.contract.name;
  if (taken)
    throw new Error(`${workflowsPath} exports ${taken}, which is also an agent's workflow type. Rename one of them.`);
  const files = contents.files.filter((file) => !file.startsWith(folder));
  return { code: stamped(withFastGlobals(code), sources, files) };
}

/**
 * In the sandbox, reading a global is about 80 times slower than reading a constant, so the busiest ones are shadowed.
 * The SDK's annotation keeps the first line, and no line moves.
 */
function withFastGlobals(code: string): string {
  return code.replace("\n", "\nconst { Array, JSON, Map, Math, Number, Object, Set, String } = globalThis;");
}

function needsNode(module: string, refused: Set<string>): Error {
  return new Error(
    [
      `${module} runs in Temporal's workflow sandbox, which has no I/O. It cannot import:`,
      ...[...refused].slice(0, 10).map((line) => `- ${line}`),
      "Keep only `agent` and `tool` declarations there. Move each tool's code to the worker's module, and pass it to `implement`.",
    ].join("\n"),
  );
}

/**
 * These modules are loaded once for all runs, which is most of what keeps a cached run small. The SDK freezes what
 * shared modules export, all the way down, and a zod schema cannot parse once it is frozen. It stops at whatever is
 * frozen already, so each module's record is frozen here first. `agent` has frozen the definitions themselves.
 */
function preloadSource(agentsPath: string): string {
  return [
    `require(${JSON.stringify(source("workflows/index"))});`,
    `require(${JSON.stringify(agentsPath)});`,
    "for (const id of Object.keys(__webpack_modules__)) {",
    '  if (id !== module.id && !id.includes("@temporalio")) Object.freeze(require.cache[id]);',
    "}",
  ].join("\n");
}

/** Beside a team's own workflows, each agent is exported by name, so that no unknown type is taken for an agent. */
function entrySource(agentsPath: string, workflowsPath: string | undefined, agents: Agent[]): string {
  const text = JSON.stringify;
  const names = workflowsPath ? agents.map(({ contract }) => contract.name) : ["default"];
  return [
    `const { agentWorkflow, courier } = require(${text(source("workflows/index"))});`,
    `const workflow = agentWorkflow(require(${text(agentsPath)}));`,
    `module.exports = { ${workflowsPath ? `...require(${text(workflowsPath)}), ` : ""}${COURIER_WORKFLOW}: courier };`,
    `for (const name of ${text(names)}) module.exports[name] = workflow;`,
  ].join("\n");
}

type WebpackConfig = Parameters<NonNullable<BundleOptions["webpackConfigHook"]>>[0];

type Plugin = Extract<NonNullable<WebpackConfig["plugins"]>[number], (...args: never[]) => void>;

function recorder(contents: Contents, workflowsPath?: string): Plugin {
  const team = workflowsPath && realpathSync(workflowsPath);
  return (compiler) =>
    compiler.hooks.afterCompile.tap("stateline", ({ modules, moduleGraph }) => {
      for (const module of modules) {
        const file = module.nameForCondition();
        if (file) contents.files.push(file);
        const names = file === team && moduleGraph.getProvidedExports(module);
        if (Array.isArray(names)) contents.workflows = names;
      }
    });
}

function configure(config: WebpackConfig, refused: Set<string>, ignored: string[]): WebpackConfig {
  const sdk = createRequire(here).resolve("@temporalio/workflow");
  const sdkModules = sdk.slice(0, sdk.lastIndexOf("node_modules") + "node_modules".length);
  const refuse = async ({
    request = "",
    contextInfo,
  }: {
    request?: string;
    contextInfo?: { issuer: string };
  }): Promise<string | undefined> => {
    const forbidden =
      NODE_ONLY.test(request) || request.endsWith(".node") || (isBuiltin(request) && !PROVIDED.test(request));
    if (!forbidden || ignored.includes(request.replace(/^node:/, ""))) return undefined;
    const issuer = contextInfo?.issuer ?? "";
    const inPackage = /.*node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/.exec(issuer)?.[1];
    refused.add(inPackage ? `${inPackage}, which needs Node` : `${request}, in ${relative(process.cwd(), issuer)}`);
    return Promise.resolve("var undefined");
  };
  return {
    ...config,
    externals: [refuse, ...[config.externals ?? []].flat()],
    resolve: {
      ...config.resolve,
      // The entry lies in a temporary folder, with no node_modules above it.
      modules: [...(config.resolve?.modules ?? []), sdkModules],
      extensionAlias: { ...config.resolve?.extensionAlias, ".mjs": [".mts", ".mjs"] },
      alias: { ...config.resolve?.alias, stateline$: source("index"), "stateline/capsule$": source("capsule/index") },
    },
    module: {
      ...config.module,
      rules: (config.module?.rules ?? []).map((rule) =>
        rule && typeof rule === "object" && String(rule.test) === String(/\.ts$/) ? { ...rule, test: /\.m?ts$/ } : rule,
      ),
    },
  };
}
