// Three worker processes, to kill, to freeze and to deploy to.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { bundleOf } from "../support/bundles.js";
import { spawnWorker } from "../support/worker-process.js";

/** The history events after which each worker rolls its runs over. The last leaves it to Temporal. */
const ROLLOVER_AFTER = [25, 60, undefined];
const VERSIONS = ["v1", "v2", "rollback"];
export const SLOTS = [0, 1, 2];

export async function startFleet(folder: string, target: object, env: Record<string, string>) {
  const pathOf = (version: string) => join(folder, `${version}.js`);
  for (const version of VERSIONS) {
    const bundle = await bundleOf({ agents: new URL(`./agents/${version}.ts`, import.meta.url) });
    await writeFile(pathOf(version), bundle.code);
  }

  const versions = SLOTS.map(() => "v1");
  const spawn = (slot: number) =>
    spawnWorker(
      new URL("./worker.ts", import.meta.url),
      { ...target, rolloverAfter: ROLLOVER_AFTER[slot] },
      { ...env, CHAOS_VERSION: versions[slot]!, CHAOS_BUNDLE: pathOf(versions[slot]!) },
    );
  const starting = SLOTS.map(spawn);
  const workers = await Promise.all(starting).catch(async (error: unknown) => {
    await Promise.allSettled(starting.map(async (worker) => (await worker).kill()));
    throw error;
  });

  /** Ends a worker with SIGKILL, and starts another in its place. */
  async function kill(slot: number) {
    await workers[slot]!.kill();
    workers[slot] = await spawn(slot);
  }

  return {
    bundles: VERSIONS.map(pathOf),
    kill,
    deploy(slot: number, version: string) {
      versions[slot] = version;
      return kill(slot);
    },
    async freeze(slot: number, ms: number) {
      workers[slot]!.signal("SIGSTOP");
      await sleep(ms);
      workers[slot]!.signal("SIGCONT");
    },
    logs: () => workers.map((worker) => worker.log()),
    close: () => Promise.all(workers.map((worker) => worker.kill())),
  };
}
