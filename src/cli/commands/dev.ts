import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import type { TemporalServer } from "../../testing/index.js";
import { BLOBS, DEV_FOLDER } from "../connection.js";
import { onInterrupt } from "../interrupt.js";
import { command, positiveInteger, withTemporalOptions, type TemporalFlags } from "../options.js";
import { colors, fields, note, print } from "../output.js";
import {
  loadProject,
  LOCAL_HELP,
  MODULE_HELP,
  SETUP_HELP,
  withLocalModel,
  withSetupAdvice,
  type Project,
} from "../project.js";
import { quietRuntime } from "../runtime.js";
import { line, shellWord } from "../text.js";

const PORT = 7233;
const UI_PORT = 8233;

interface Flags extends TemporalFlags {
  setup?: string;
  local?: string | true;
  port: number;
  uiPort: number;
  dir: string;
}

export function devCommand(): Command {
  const examples = [
    "dev src/agent.ts",
    "dev src/agent.ts --local",
    "dev src/agent.ts --setup src/staging.ts --port 7300 --ui-port 8300",
  ];
  return withTemporalOptions(
    command("dev", "Start Temporal, its UI and a worker on this machine", examples)
      .argument("<module>", MODULE_HELP)
      .option("--setup <module>", SETUP_HELP)
      .option("--local [model]", LOCAL_HELP)
      .option("--port <port>", "Temporal's port", positiveInteger, PORT)
      .option("--ui-port <port>", "Temporal UI's port", positiveInteger, UI_PORT)
      .option("--dir <folder>", "where the database and large values are kept", DEV_FOLDER),
  ).action(dev);
}

async function dev(module: string, flags: Flags): Promise<void> {
  const interrupted = onInterrupt();
  const project = await withLocalModel(await loadProject(module, flags.setup), flags.local);
  const { createWorker, folderStore } = await import("../../worker.js");
  await quietRuntime();
  if (interrupted.aborted) return;

  // Made now, because client commands use the store only if they find it. Runs hold users' data: keep them out of git.
  const blobs = resolve(flags.dir, BLOBS);
  const created = mkdirSync(resolve(flags.dir), { recursive: true });
  if (created) writeFileSync(join(flags.dir, ".gitignore"), "*\n");
  mkdirSync(blobs, { recursive: true });

  const server = await serverFor(flags);
  try {
    const { address, namespace } = server;
    const taskQueue = flags.taskQueue ?? project.options.taskQueue;
    const options = { store: folderStore(blobs), ...project.options, address, namespace, taskQueue };
    const worker = await createWorker(options).catch((error: unknown) => {
      throw withSetupAdvice(error, project);
    });
    const running = worker.run();
    const stop = (): void => {
      note("Stopping once running calls have ended. Press Ctrl-C again to stop now.");
      worker.shutdown();
    };
    if (interrupted.aborted) stop();
    else print(banner(project, server, { ...flags, taskQueue }));
    interrupted.addEventListener("abort", stop);
    await running;
  } finally {
    await server.stop();
  }
}

async function serverFor({ address, namespace, port, uiPort, dir }: Flags): Promise<TemporalServer> {
  const { startTemporal, useTemporal } = await import("../../testing/temporal.js");
  const options = { namespace: namespace ?? (process.env.TEMPORAL_NAMESPACE || undefined) };
  if (address) return useTemporal(address, options);
  return startTemporal({ ...options, port, ui: uiPort, database: resolve(dir, "temporal.db") });
}

function banner({ agents, setup, options }: Project, server: TemporalServer, flags: Flags): string {
  const names = agents.map(({ contract }) => contract.name);
  const run = [
    ["stateline", "run", names[0] ?? ""],
    flags.address || flags.port !== PORT ? ["--address", server.address] : [],
    flags.namespace ? ["--namespace", flags.namespace] : [],
    flags.taskQueue ? ["--task-queue", flags.taskQueue] : [],
    flags.dir === DEV_FOLDER ? [] : ["--store", join(flags.dir, BLOBS)],
  ];
  const models = Object.entries(options.models ?? {}).map(([key, { name }]) => `${key}: ${name}`);
  const summary = fields({
    Temporal: line(`${server.address}, namespace ${server.namespace}`),
    UI: server.uiUrl,
    agents: line(names.join(", ")),
    models: line(models.join(", ")),
    "set-up": setup && line(setup),
    files: line(flags.dir),
  });
  const next = `In another terminal: ${run.flat().map(shellWord).join(" ")} --input <json>`;
  return `${summary}\n\n${next}\n${colors.green("Ready.")} Ctrl-C stops it; runs go on at the next start.`;
}
