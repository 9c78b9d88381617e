// A worker's life as a process: start, serve, and stop on a signal.
import { settingsOf } from "../../client/settings.js";
import { codedError } from "../../util/errors.js";
import type { Worker } from "../../worker.js";
import { onInterrupt } from "../interrupt.js";
import { colors, fields, note, print } from "../output.js";
import { quietRuntime } from "../runtime.js";
import { line } from "../text.js";
import { serveHealth, type Stage } from "./health.js";
import { planWorker, type Plan, type WorkerFlags } from "./plan.js";

export async function serve(module: string, flags: WorkerFlags): Promise<void> {
  const { healthHost: host, healthPort: port } = flags;
  if (host !== undefined && port === undefined)
    throw codedError("invalid-argument", "--health-host needs --health-port.");
  const interrupted = onInterrupt();
  const plan = await planWorker(module, flags);
  if (!plan.options.logLevel) await quietRuntime();

  let worker: Worker | undefined;
  const stage = (): Stage => {
    if (!worker) return "starting";
    if (interrupted.aborted) return "stopping";
    return worker.isServing() ? "running" : "failed";
  };
  const health = port === undefined ? undefined : await serveHealth({ host, port }, plan.options, stage);
  try {
    if (interrupted.aborted) return;
    worker = await plan.create();
    const running = worker.run();
    const stop = (): void => {
      note("Stopping once running calls have ended. A second signal stops it now.");
      worker?.shutdown();
    };
    if (interrupted.aborted) stop();
    else print(banner(plan, health?.url));
    interrupted.addEventListener("abort", stop);
    await running;
  } finally {
    await health?.close();
  }
}

function banner({ options, summary }: Plan, health?: string): string {
  const { connection, namespace, taskQueue } = settingsOf(options, options.temporal?.namespace);
  const address = options.connection ? "the set-up module's connection" : connection.address;
  const values = { Temporal: `${address}, namespace ${namespace}, task queue ${taskQueue}`, ...summary, health };
  const safe = Object.entries(values).map(([label, value]) => [label, value && line(value)] as const);
  return `${fields(Object.fromEntries(safe))}\n${colors.green("Ready.")}`;
}
