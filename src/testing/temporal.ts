// A real Temporal server for tests and local work.
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Connection, type ConnectionOptions } from "@temporalio/client";
import { loadClientConnectConfig } from "@temporalio/envconfig";
import { ATTRIBUTES } from "../machine/format/wire.js";
import { codedError } from "../util/errors.js";
import { messageOf } from "../util/text.js";
import { temporalBinary } from "./temporal-binary.js";
import { freePort, isFree, LOOPBACK, spawnServer, type ServerProcess } from "./temporal-process.js";

export interface TemporalOptions {
  /** A free one if left out. */
  port?: number;
  /** "default" if left out. */
  namespace?: string;
  /** Serves Temporal UI: on this port, or with `true` on a free one. */
  ui?: boolean | number;
  /** Keeps runs in this SQLite file. They are held in memory if left out. */
  database?: string;
  /** Server settings by key, such as `{ "history.maxTotalUpdates": 50 }`. */
  dynamicConfig?: Record<string, unknown>;
  /** `false` leaves AgentState, AgentWaiting and AgentTenant unregistered. */
  searchAttributes?: boolean;
}

export interface TemporalServer {
  readonly address: string;
  readonly namespace: string;
  readonly uiUrl?: string;
  /** Resolves once the server is gone. It leaves a server from TEMPORAL_ADDRESS running. */
  stop(): Promise<void>;
}

export interface PrivateTemporalServer extends TemporalServer {
  readonly pid: number;
  /** Ends the server with SIGKILL. */
  kill(): Promise<void>;
  /** Kills the server if it runs, then starts it on the same ports. Runs survive if it has a `database`. */
  restart(): Promise<void>;
}

const DYNAMIC_CONFIG = {
  // The default of 20 polls a second adds about 50 ms to each activity.
  "history.transferProcessorMaxPollRPS": 2000,
  // A run can be deleted only after a checkpoint has passed its closing, and by default those are 30 s apart.
  "history.transferProcessorUpdateAckInterval": "1s",
  "system.enableActivityEagerExecution": true,
  // Else a worker that stops drops its polls, and with them any call that the server has just handed to one.
  "frontend.enableCancelWorkerPollsOnShutdown": true,
  "frontend.enableServerVersionCheck": false,
};
const KEYWORD = 2;
const SEARCH_ATTRIBUTES = Object.fromEntries(Object.values(ATTRIBUTES).map((name) => [name, KEYWORD]));
const READY_TIMEOUT_MS = 30_000;

/**
 * Gives a server that is ready for runs: the one at TEMPORAL_ADDRESS if that is set (only `namespace` and
 * `searchAttributes` then apply), else a new one on loopback, which ends with this process at the latest.
 */
export async function startTemporal(options: TemporalOptions = {}): Promise<TemporalServer> {
  const address = process.env.TEMPORAL_ADDRESS;
  return address ? useTemporal(address, options) : startPrivateTemporal(options);
}

/** Prepares a server that someone else runs. TLS and the API key follow Temporal's environment variables. */
export async function useTemporal(address: string, options: TemporalOptions = {}): Promise<TemporalServer> {
  const config = loadClientConnectConfig();
  const namespace = options.namespace ?? config.namespace ?? "default";
  await withConnection({ ...config.connectionOptions, address }, async (connection) => {
    await connection.workflowService.describeNamespace({ namespace });
    if (options.searchAttributes === false) return;
    // Hosted namespaces refuse this call. Agents run without the attributes, and the worker probes for them.
    await register(connection, namespace).catch(() => undefined);
  }).catch((cause: unknown) => {
    const remedy = "Start that server, or unset TEMPORAL_ADDRESS to get a local one.";
    throw codedError(
      "temporal-failed",
      `Cannot use namespace "${namespace}" at ${address}: ${messageOf(cause)}. ${remedy}`,
      { cause },
    );
  });
  return { address, namespace, stop: () => Promise.resolve() };
}

/** Starts a server of its own, whatever TEMPORAL_ADDRESS says. */
export async function startPrivateTemporal(
  options: TemporalOptions & { metricsPort?: number } = {},
): Promise<PrivateTemporalServer> {
  const { namespace = "default", database, ui } = options;
  const binary = await temporalBinary();
  const port = await claim(options.port);
  const uiPort = ui ? await claim(ui === true ? undefined : ui) : undefined;
  const address = `${LOOPBACK}:${port}`;
  if (database) await mkdir(dirname(database), { recursive: true });

  const args = ["server", "start-dev", "--ip", LOOPBACK, "--port", String(port), "--log-level", "error"];
  args.push("--namespace", namespace, ...(uiPort ? ["--ui-port", String(uiPort)] : ["--headless"]));
  if (options.metricsPort) args.push("--metrics-port", String(options.metricsPort));
  if (database) args.push("--db-filename", database, "--sqlite-pragma", "journal_mode=wal");
  for (const [key, value] of Object.entries({ ...DYNAMIC_CONFIG, ...options.dynamicConfig })) {
    args.push("--dynamic-config-value", `${key}=${JSON.stringify(value)}`);
  }

  async function launch(): Promise<ServerProcess> {
    const launched = await spawnServer(binary, args, uiPort ? [port, uiPort] : [port]);
    try {
      await untilReady(address, namespace, options.searchAttributes !== false);
      return launched;
    } catch (cause) {
      await launched.end("SIGKILL");
      throw codedError("temporal-failed", `Temporal at ${address} did not become ready: ${messageOf(cause)}`, {
        cause,
      });
    }
  }

  let server = await launch();
  return {
    address,
    namespace,
    uiUrl: uiPort ? `http://${LOOPBACK}:${uiPort}` : undefined,
    get pid() {
      return server.pid;
    },
    // With no file there is nothing to flush, and a graceful stop takes seconds.
    stop: () => server.end(database ? "SIGTERM" : "SIGKILL"),
    kill: () => server.end("SIGKILL"),
    async restart() {
      await server.end("SIGKILL");
      server = await launch();
    },
  };
}

async function claim(port: number | undefined): Promise<number> {
  if (port === undefined) return freePort();
  if (!Number.isInteger(port) || port < 1 || port > 65_535)
    throw codedError("invalid-argument", `${port} is no port: use 1 to 65535.`);
  if (await isFree(port)) return port;
  throw codedError(
    "port-in-use",
    `Port ${port} is in use. Choose another, or set TEMPORAL_ADDRESS if Temporal is what listens there.`,
  );
}

/** The port opens before the namespace and its search attributes can be used. */
async function untilReady(address: string, namespace: string, searchAttributes: boolean): Promise<void> {
  const deadline = Date.now() + READY_TIMEOUT_MS;
  const query = searchAttributes
    ? Object.values(ATTRIBUTES)
        .map((name) => `${name} = ""`)
        .join(" AND ")
    : "";
  for (;;) {
    try {
      return await withConnection({ address }, async (connection) => {
        if (searchAttributes) await register(connection, namespace);
        await connection.workflowService.countWorkflowExecutions({ namespace, query });
      });
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(50);
    }
  }
}

async function register(connection: Connection, namespace: string): Promise<void> {
  await connection.operatorService.addSearchAttributes({ namespace, searchAttributes: SEARCH_ATTRIBUTES });
}

async function withConnection(options: ConnectionOptions, use: (open: Connection) => Promise<void>): Promise<void> {
  const connection = Connection.lazy({ connectTimeout: "5s", ...options });
  try {
    await connection.ensureConnected();
    await use(connection);
  } finally {
    await connection.close();
  }
}
