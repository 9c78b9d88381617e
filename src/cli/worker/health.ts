// What an orchestrator asks a worker: whether it lives, and whether it can do work.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Connection } from "@temporalio/client";
import { settingsOf } from "../../client/settings.js";
import { codedError } from "../../util/errors.js";
import type { HostOptions } from "../../worker/host.js";

const PROBE_TIMEOUT_MS = 3000;

export type Stage = "starting" | "running" | "stopping" | "failed";

export interface Health {
  url: string;
  close(): Promise<void>;
}

/** /healthz ignores Temporal, since restarting a worker does not mend an outage. */
export async function serveHealth(
  { host = "127.0.0.1", port }: { host?: string; port: number },
  options: HostOptions,
  stage: () => Stage,
): Promise<Health> {
  const temporal = probeOf(options);
  const answer = async (path?: string): Promise<[number, object]> => {
    if (path === "/healthz") return [stage() === "failed" ? 503 : 200, { status: stage() }];
    if (path !== "/readyz") return [404, { error: "Ask for /healthz or /readyz." }];
    if (stage() === "running" && !(await temporal.answers())) return [503, { status: "disconnected" }];
    return [stage() === "running" ? 200 : 503, { status: stage() }];
  };
  const server = createServer((request, response) => {
    void answer(request.url?.split("?")[0]).then(([code, body]) => {
      response.writeHead(code, { "content-type": "application/json", "cache-control": "no-store" });
      response.end(`${JSON.stringify(body)}\n`);
    });
  });
  try {
    await once(server.listen(port, host), "listening");
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const remedy = "Give another --health-port or --health-host.";
    throw codedError("port-in-use", `The health endpoint cannot listen on ${host}:${port} (${code}). ${remedy}`, {
      cause,
    });
  }
  const bound = server.address() as AddressInfo;
  return {
    url: `http://${bound.family === "IPv6" ? `[${bound.address}]` : bound.address}:${bound.port}`,
    async close() {
      server.close().closeAllConnections();
      await temporal.close();
    },
  };
}

/** Requests that overlap share one call to Temporal. */
function probeOf(options: HostOptions): { answers(): Promise<boolean>; close(): Promise<void> } {
  const { namespace, connection: target } = settingsOf(options, options.temporal?.namespace);
  // No retries, and a short pause between reconnections, so that the answer is about now.
  const prompt = { interceptors: [], channelArgs: { "grpc.max_reconnect_backoff_ms": 2000 } };
  const connection = options.connection ?? Connection.lazy({ ...target, ...prompt });
  let pending: Promise<boolean> | undefined;
  const ask = async (): Promise<boolean> => {
    try {
      const deadline = Date.now() + PROBE_TIMEOUT_MS;
      await connection.withDeadline(deadline, () => connection.workflowService.describeNamespace({ namespace }));
      return true;
    } catch {
      return false;
    }
  };
  return {
    answers: () => (pending ??= ask().finally(() => (pending = undefined))),
    async close() {
      await pending;
      if (!options.connection) await connection.close();
    },
  };
}
