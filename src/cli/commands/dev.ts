import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Command } from "commander";
import type { TemporalServer } from "../../testing/index.js";
import { BLOBS, DEV_FOLDER } from "../connection.js";
import type { Loaded } from "../dev/messages.js";
import { newsOf, strandedBy } from "../dev/news.js";
import type { Supervisor } from "../dev/supervisor.js";
import { onInterrupt } from "../interrupt.js";
import { command, positiveInteger, withTemporalOptions, type TemporalFlags } from "../options.js";
import { colors, fields, note, print } from "../output.js";
import { LOCAL_HELP, MODULE_HELP, SETUP_HELP, urlOf } from "../project.js";
import type { Studio } from "../studio/server.js";
import { block, line, shellWord } from "../text.js";

const PORT = 7233;
const UI_PORT = 8233;

interface Flags extends TemporalFlags {
  setup?: string;
  local?: string | true;
  port: number;
  uiPort: number;
  studioPort?: number;
  dir: string;
}

export function devCommand(): Command {
  const examples = [
    "dev src/agent.ts",
    "dev src/agent.ts --local",
    "dev src/agent.ts --setup src/staging.ts --port 7300 --ui-port 8300",
  ];
  return withTemporalOptions(
    command("dev", "Start Temporal, a worker that reloads, and the studio on this machine", examples)
      .argument("<module>", MODULE_HELP)
      .option("--setup <module>", SETUP_HELP)
      .option("--local [model]", LOCAL_HELP)
      .option("--port <port>", "Temporal's port", positiveInteger, PORT)
      .option("--ui-port <port>", "Temporal UI's port", positiveInteger, UI_PORT)
      .option("--studio-port <port>", "the studio's port (default: 8234, or any if that is in use)", positiveInteger)
      .option("--dir <folder>", "where the database and large values are kept", DEV_FOLDER),
  ).action(dev);
}

async function dev(module: string, flags: Flags): Promise<void> {
  const interrupted = onInterrupt();
  for (const file of [module, flags.setup ?? module]) urlOf(file);
  const [{ Supervisor }, { serveStudio }] = await Promise.all([
    import("../dev/supervisor.js"),
    import("../studio/server.js"),
  ]);

  // Made now, because client commands use the store only if they find it. Runs hold users' data: keep them out of git.
  const blobs = resolve(flags.dir, BLOBS);
  const created = mkdirSync(resolve(flags.dir), { recursive: true });
  if (created) writeFileSync(join(flags.dir, ".gitignore"), "*\n");
  mkdirSync(blobs, { recursive: true });
  process.env.STATELINE_BUNDLE_CACHE ??= resolve(flags.dir, "cache");

  const server = await serverFor(flags);
  const { address, namespace, uiUrl } = server;
  const { setup, local, taskQueue } = flags;
  const supervisor = new Supervisor({ module, setup, local, address, namespace, taskQueue, blobs });
  const stopped = new Promise<void>((done) =>
    interrupted.aborted ? done() : interrupted.addEventListener("abort", () => done()),
  );
  let studio: Studio | undefined;
  try {
    await Promise.race([supervisor.start(), stopped]);
    if (interrupted.aborted) return;
    const runsUrl = uiUrl && `${uiUrl}/namespaces/${encodeURIComponent(namespace)}/workflows`;
    studio = await serveStudio(supervisor, flags.studioPort, runsUrl);
    print(banner(supervisor.state, server, studio, flags));
    reportReloads(supervisor);
    await stopped;
    note("Stopping once running calls have ended. Press Ctrl-C again to stop now.");
  } finally {
    studio?.close();
    await supervisor.stop();
    await server.stop();
  }
}

function reportReloads(supervisor: Supervisor): void {
  let last = "";
  supervisor.on("change", (state) => {
    const stranded = state.status === "ready" ? strandedBy(state.reload) : [];
    const news = [newsOf(state), ...stranded.map(({ run, problems }) => `${run}: ${problems[0]!.message}`)].join("\n");
    if (news && news !== last)
      note((state.status === "failed" || stranded.length > 0 ? colors.red : colors.dim)(block(news)));
    last = news;
  });
}

async function serverFor({ address, namespace, port, uiPort, dir }: Flags): Promise<TemporalServer> {
  const { startTemporal, useTemporal } = await import("../../testing/temporal.js");
  const options = { namespace: namespace ?? (process.env.TEMPORAL_NAMESPACE || undefined) };
  if (address) return useTemporal(address, options);
  return startTemporal({ ...options, port, ui: uiPort, database: resolve(dir, "temporal.db") });
}

function banner(
  { agents, setup, models, taskQueue }: Loaded,
  server: TemporalServer,
  studio: Studio,
  flags: Flags,
): string {
  const names = agents.map(({ name }) => name);
  const run = [
    ["stateline", "run", names[0] ?? ""],
    flags.address || flags.port !== PORT ? ["--address", server.address] : [],
    flags.namespace ? ["--namespace", flags.namespace] : [],
    taskQueue ? ["--task-queue", taskQueue] : [],
    flags.dir === DEV_FOLDER ? [] : ["--store", join(flags.dir, BLOBS)],
  ];
  const summary = fields({
    Studio: studio.url,
    Temporal: line(`${server.address}, namespace ${server.namespace}`),
    UI: server.uiUrl,
    agents: line(names.join(", ")),
    models: line(models.join(", ")),
    "set-up": setup && line(setup),
    files: line(flags.dir),
  });
  const next = `In another terminal: ${run.flat().map(shellWord).join(" ")} --input <json>`;
  return `${summary}\n\n${next}\n${colors.green("Ready.")} Saving a file reloads it. Ctrl-C stops it; runs go on at the next start.`;
}
