// What all sections share: one Temporal server, one model server, and the workers that they start.
import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Connection } from "@temporalio/client";
import { freePort } from "../../src/testing/temporal-process.js";
import { startPrivateTemporal, type TemporalServer } from "../../src/testing/temporal.js";
import { startProductionTemporal } from "../../test/support/production.js";
import type { Settings, WorkerApi } from "../contenders/types.js";
import type { ModelServer } from "../model/server.js";
import { familyCpuMsOf } from "./cpu.js";
import { historyOf, type Entry } from "./history.js";
import { requestsAt, type Requests } from "./requests.js";
import { spawn, type Child } from "./spawn.js";

type Server = TemporalServer & { pids(): number[] };

async function startServer(production: boolean, eager: boolean, metricsPort: number): Promise<Server> {
  const dynamicConfig = { "system.enableActivityEagerExecution": eager };
  if (production) return startProductionTemporal(dynamicConfig, metricsPort);
  const server = await startPrivateTemporal({ metricsPort, dynamicConfig });
  return { ...server, pids: () => [server.pid] };
}

export class Rig {
  private readonly closers: (() => Promise<unknown>)[] = [];

  private constructor(
    private readonly server: Server,
    readonly connection: Connection,
    readonly model: Child<ModelServer>,
    /** For scratch files. */
    readonly folder: string,
    private readonly metricsPort: number,
  ) {}

  /** A server of your own has eager activities off, unless you turn them on. */
  static async open({ eager = true, production = false } = {}): Promise<Rig> {
    const metricsPort = await freePort();
    const [server, model, folder] = await Promise.all([
      startServer(production, eager, metricsPort),
      spawn<ModelServer>(new URL("../model/server.ts", import.meta.url)),
      mkdtemp(join(tmpdir(), "stateline-bench-")),
    ]);
    process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
    // One page of a peer's history can pass gRPC's usual 4 MB.
    const channelArgs = { "grpc.max_receive_message_length": -1 };
    return new Rig(
      server,
      await Connection.connect({ address: server.address, channelArgs }),
      model,
      folder,
      metricsPort,
    );
  }

  /** Settings with a task queue of their own. */
  async settings(more: Partial<Settings> = {}): Promise<Settings> {
    const { address, namespace } = this.server;
    const taskQueue = randomUUID().slice(0, 8);
    return { address, namespace, taskQueue, modelUrl: await this.model.call("url"), folder: this.folder, ...more };
  }

  /** The worker does not poll before its `listen` is called. */
  async worker<Api extends WorkerApi>(module: URL, settings: Settings): Promise<Child<Api>> {
    const worker = await spawn<Api>(module, settings);
    this.onClear(() => worker.kill());
    return worker;
  }

  onClear(close: () => Promise<unknown>): void {
    this.closers.push(close);
  }

  /** Ends the workers and clients of a section. */
  async clear(): Promise<void> {
    for (const close of this.closers.splice(0).reverse()) await close();
  }

  /** With its database's. */
  serverCpuMs(): number {
    return this.server.pids().reduce((sum, pid) => sum + familyCpuMsOf(pid), 0);
  }

  requests(): Promise<Requests> {
    return requestsAt(this.metricsPort);
  }

  history(id: string): Promise<Entry[]> {
    return historyOf(this.connection, this.server.namespace, id);
  }

  async close(): Promise<void> {
    await this.clear();
    await this.connection.close();
    await Promise.all([this.server.stop(), this.model.kill()]);
  }
}
