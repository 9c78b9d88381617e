// Temporal's production server on PostgreSQL, set up as docker-compose.yml does, but on loopback and with no Docker.
// It needs Go, which compiles the server on first use.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { temporalBinary } from "../../src/testing/temporal-binary.js";
import { freePort, LOOPBACK, spawnServer } from "../../src/testing/temporal-process.js";
import { findPostgres, startPostgres } from "./postgres.js";

const run = promisify(execFile);
const inRepo = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const PORTS = [
  "FRONTEND_HTTP_PORT",
  ...["FRONTEND", "HISTORY", "MATCHING", "WORKER"].flatMap((it) => [`${it}_GRPC_PORT`, `${it}_MEMBERSHIP_PORT`]),
];
const DATABASES = { temporal: "temporal", temporal_visibility: "visibility" };

export async function startProductionTemporal(dynamicConfig: Record<string, unknown> = {}, metricsPort?: number) {
  const [programs, postgresPrograms] = [await findServer(), await findPostgres()];
  if (!postgresPrograms) throw new Error("The production server needs PostgreSQL, which micromamba installs.");
  const postgres = await startPostgres(postgresPrograms, ["-N", "300"]);
  const folder = await mkdtemp(join(tmpdir(), "stateline-production-"));
  let server: Awaited<ReturnType<typeof spawnServer>> | undefined;
  async function stop() {
    await server?.end("SIGKILL");
    await Promise.all([postgres.stop(), rm(folder, { recursive: true })]);
  }

  try {
    await createSchemas(join(programs, "sql"), postgres.port);
    const ports = new Set<number>();
    while (ports.size < PORTS.length) ports.add(await freePort());
    const named = Object.fromEntries([...ports].map((port, index) => [PORTS[index]!, port]));
    const configPath = join(folder, "dynamic-config.yaml");
    const more = Object.entries(dynamicConfig).map(([key, value]) => `${key}: ${JSON.stringify([{ value }])}\n`);
    await writeFile(configPath, [await readFile(inRepo("deploy/dynamic-config.yaml"), "utf8"), ...more]);
    const settings = Object.entries({
      ...named,
      ...{ DB: "postgres12", POSTGRES_SEEDS: LOOPBACK, DB_PORT: postgres.port },
      ...{ POSTGRES_USER: "test", POSTGRES_PWD: "none", BIND_ON_IP: LOOPBACK, TEMPORAL_BROADCAST_ADDRESS: LOOPBACK },
      NUM_HISTORY_SHARDS: process.env.NUM_HISTORY_SHARDS ?? 512,
      DYNAMIC_CONFIG_FILE_PATH: configPath,
      LOG_LEVEL: "error",
      ...(metricsPort && { PROMETHEUS_ENDPOINT: `${LOOPBACK}:${metricsPort}` }),
    }).map(([name, value]) => `${name}=${value}`);
    const [address, namespace] = [`${LOOPBACK}:${named.FRONTEND_GRPC_PORT}`, "default"];

    async function restart() {
      await server?.end("SIGKILL");
      const args = [...settings, join(programs, "server"), "--allow-no-auth", "start"];
      server = await spawnServer("env", args, [named.FRONTEND_GRPC_PORT!]);
      // The script ends once the namespace answers, so it also serves to wait for a restart.
      const PATH = dirname(await temporalBinary()) + delimiter + process.env.PATH;
      const env = { PATH, HOME: folder, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
      await run("sh", [inRepo("deploy/namespace.sh")], { env });
    }
    await restart();
    /** `restart` and `restartDatabase` each begin with a SIGKILL. */
    return {
      address,
      namespace,
      stop,
      restart,
      restartDatabase: postgres.restart,
      pids: () => [server!.pid, postgres.pid()],
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** The folder of `server` and `sql`, in the version of the Compose file. */
async function findServer() {
  const version = /temporalio\/server:([\d.]+)/.exec(await readFile(inRepo("docker-compose.yml"), "utf8"))![1];
  const folder = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), `stateline-temporal-v${version}`);
  if (["server", "sql"].every((name) => existsSync(join(folder, name)))) return folder;
  console.error(`Compiling Temporal's server into ${folder}. This happens once, and takes some minutes.`);
  const packages = ["server", "tools/sql"].map((name) => `go.temporal.io/server/cmd/${name}@v${version}`);
  await run("go", ["install", ...packages], { env: { ...process.env, GOBIN: folder } }).catch((cause: unknown) => {
    throw new Error("Temporal's server could not be compiled. Is Go installed?", { cause });
  });
  return folder;
}

async function createSchemas(tool: string, port: number) {
  for (const [database, schema] of Object.entries(DATABASES)) {
    const target = ["--plugin", "postgres12", "--ep", LOOPBACK, "-p", String(port), "-u", "test", "--db", database];
    const steps = [
      ["create"],
      ["setup-schema", "-v", "0.0"],
      ["update-schema", "--schema-name", `postgresql/v12/${schema}`],
    ];
    for (const step of steps) await run(tool, [...target, ...step], { maxBuffer: Infinity });
  }
}
