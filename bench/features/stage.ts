// Each interface that users call, on one project: `stateline dev` and the commands run as plain JavaScript, as from the package.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { connect, folderStore } from "stateline/client";
import { chatHandler } from "stateline/http";
import { freePort } from "../../src/testing/temporal-process.js";
import { buildSource } from "../../test/support/built.js";
import { ROOT } from "../rig/paths.js";
import type { Rig } from "../rig/rig.js";
import { chat } from "./agents.js";

/** Inside the checkout, so that its packages are found. */
const FOLDER = join(ROOT, ".stateline/bench/features");
const CLI = "node_modules/stateline/dist/cli/main.js";

export type Stage = Awaited<ReturnType<typeof openStage>>;

export async function openStage(rig: Rig) {
  rmSync(FOLDER, { recursive: true, force: true });
  await buildSource(ROOT, join(FOLDER, "node_modules/stateline"));
  for (const name of ["agents.ts", "setup.ts", "outbox.setup.ts"])
    cpSync(new URL(name, import.meta.url), join(FOLDER, name));
  cpSync(join(ROOT, "template/tsconfig.json"), join(FOLDER, "tsconfig.json"));
  writeFileSync(join(FOLDER, "package.json"), '{"type":"module"}');

  const { address, namespace, taskQueue } = await rig.settings();
  const options = { cwd: FOLDER, env: { ...process.env, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace } };
  const store = folderStore(join(FOLDER, ".stateline/blobs"));
  async function serve(queue: string, ...args: string[]) {
    const child = spawn(process.execPath, [CLI, ...args, "--task-queue", queue], options);
    const exited = once(child, "exit");
    child.stderr.pipe(process.stderr);
    rig.onClear(async () => void (child.kill(), await exited));
    await Promise.race([once(child.stdout, "data"), exited.then(() => Promise.reject(new Error(`${args[0]} ended.`)))]);
    child.stdout.resume();
    const client = await connect({ address, namespace, taskQueue: queue, timeout: "2m", store });
    rig.onClear(() => client.close());
    return client;
  }
  const port = await freePort();
  const client = await serve(taskQueue, "dev", "agents.ts", "--studio-port", `${port}`);
  const withOutbox = await serve(`${taskQueue}-outbox`, "worker", "agents.ts", "--setup", "outbox.setup.ts");
  const handler = chatHandler({
    client,
    agent: chat,
    maxPerMinute: Infinity,
    maxBodyBytes: 50_000_000,
    authorize: (_request, run) => ({ run, by: { id: "user" } }),
  });

  return {
    folder: FOLDER,
    taskQueue,
    store,
    client,
    withOutbox,
    /** Returns what the command prints. It throws unless the command succeeds. */
    async command(...args: string[]): Promise<string> {
      return (await promisify(execFile)(process.execPath, [CLI, ...args], { ...options, maxBuffer: 1e9 })).stdout;
    },
    studio: async <T>(name: string, args: object) =>
      JSON.parse(await textOf(fetch(post(`http://127.0.0.1:${port}/api/${name}`, args)))) as T,
    http: (path: string, body?: object) => {
      const url = `http://127.0.0.1/api/chat${path}`;
      return textOf(handler(body ? post(url, body) : new Request(url)));
    },
  };
}

function post(url: string, body: object): Request {
  return new Request(url, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  });
}

async function textOf(answering: Promise<Response>): Promise<string> {
  const response = await answering;
  const text = await response.text();
  if (!response.ok) throw new Error(`Status ${response.status}: ${text}`);
  return text;
}
