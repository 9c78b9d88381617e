// Keeps a worker up for `stateline dev`, and replaces it when its source is saved. Code that does not load replaces nothing.
import { EventEmitter } from "node:events";
import type { RunCheck } from "../../client/types.js";
import { messageOf } from "../output.js";
import { Bundler } from "./bundler.js";
import { failureOf, type AgentProblem, type FromWorker, type Launch, type Loaded } from "./messages.js";
import { Watcher } from "./watcher.js";
import { WorkerHandle } from "./worker-handle.js";

/** An editor writes a file in several steps. */
const QUIET_MS = 150;
const RESTART_MS = 1000;
/** The next worker's process starts this long after a load, so as not to slow the first answers. */
const SPARE_AFTER_MS = 2000;
/** How long a reload that went well is news. */
const NEWS_MS = 8000;

export interface DevState extends Loaded {
  /** Grows with each change of this object. */
  revision: number;
  /** Grows with each worker that has served. */
  generation: number;
  pid?: number;
  status: "ready" | "reloading" | "restarting" | "failed";
  /** Why the saved code is not running. */
  error?: string;
  problems: AgentProblem[];
  /** Of the latest reload, while it is news. `runs` follows a moment later. */
  reload?: { added: string[]; removed: string[]; runs?: RunCheck[] };
}

export class Supervisor extends EventEmitter<{ change: [DevState] }> {
  state: DevState = {
    revision: 0,
    generation: 0,
    status: "restarting",
    agents: [],
    models: [],
    problems: [],
  };
  private serving?: WorkerHandle;
  private loading?: WorkerHandle;
  /** A process that waits for the next save. */
  private spare?: WorkerHandle;
  private readonly alive = new Set<WorkerHandle>();
  private readonly bundler = new Bundler();
  private readonly watcher = new Watcher(() => this.after("load", QUIET_MS, () => this.reload("reloading")));
  /** Those of the worker that serves. */
  private files: string[] = [];
  private readonly timers = new Map<string, NodeJS.Timeout>();

  constructor(private readonly launch: Launch) {
    super();
    // Each open page waits for a change.
    this.setMaxListeners(0);
  }

  /** Rejects if the code does not load. */
  async start(): Promise<void> {
    await this.load(false);
  }

  call(name: string, args: unknown): Promise<unknown> {
    return this.serving!.call(name, args);
  }

  /** Resolves once running calls have ended. */
  async stop(): Promise<void> {
    const { serving, loading, spare } = this;
    this.serving = this.loading = this.spare = undefined;
    for (const timer of this.timers.values()) clearTimeout(timer);
    this.watcher.close();
    loading?.kill();
    spare?.kill();
    serving?.send({ type: "stop" });
    await Promise.all([...this.alive].map(({ exited }) => exited));
  }

  private newWorker(): WorkerHandle {
    const worker = new WorkerHandle(this.launch);
    this.alive.add(worker);
    void worker.exited.then(() => {
      this.alive.delete(worker);
      if (worker !== this.serving) return;
      this.change({ status: "restarting", error: undefined });
      this.after("load", RESTART_MS, () => this.reload("restarting"));
    });
    return worker;
  }

  private async load(isReload: boolean): Promise<void> {
    this.loading?.kill();
    clearTimeout(this.timers.get("spare"));
    const [worker, since] = [this.spare?.isAlive ? this.spare : this.newWorker(), Date.now()];
    [this.loading, this.spare] = [worker, undefined];
    const loaded = await worker
      .load((message) => this.hear(worker, message, since))
      .catch((error: unknown) => (worker === this.loading ? Promise.reject(error) : undefined));
    // A later save has overtaken it.
    if (!loaded || worker !== this.loading) return;

    this.serving?.send({ type: "stop" });
    [this.serving, this.loading] = [worker, undefined];
    worker.send({ type: "serve", isReload });
    const [before, after] = [statesOf(this.state), statesOf(loaded)];
    const reload = {
      added: after.filter((it) => !before.includes(it)),
      removed: before.filter((it) => !after.includes(it)),
    };
    const generation = this.state.generation + 1;
    this.change({ ...loaded, generation, pid: worker.pid, status: "ready", reload: isReload ? reload : undefined });
  }

  /** `since` is when the worker began to load. */
  private hear(worker: WorkerHandle, message: FromWorker, since: number): void {
    if (message.type === "carried" && worker === this.serving) {
      const reload = this.state.reload && { ...this.state.reload, runs: message.runs };
      this.change({ reload });
      if (message.runs.every(({ problems }) => problems.length === 0))
        this.after("news", NEWS_MS, () => this.state.reload === reload && this.change({ reload: undefined }));
    }
    if (worker !== this.loading) return;
    if (message.type === "checked") this.change({ problems: message.problems });
    if (message.type === "bundle")
      this.bundler.bundle(message.request).then(
        ({ code }) => worker.send({ type: "bundled", code }),
        (error: unknown) => worker.send({ type: "bundled", error: failureOf(error) }),
      );
    if (message.type === "loaded") this.files = message.files;
    if (message.type === "loaded" || message.type === "failed") {
      this.watcher.watch([...this.files, ...message.files], since);
      this.after("spare", SPARE_AFTER_MS, () => (this.spare ??= this.newWorker()));
    }
  }

  private reload(status: "reloading" | "restarting"): void {
    this.change({ status, error: undefined, problems: [] });
    this.load(status === "reloading").catch((error: unknown) =>
      this.change({ status: "failed", error: messageOf(error) }),
    );
  }

  /** It replaces the timer of this name. */
  private after(name: "load" | "spare" | "news", ms: number, action: () => unknown): void {
    clearTimeout(this.timers.get(name));
    this.timers.set(name, setTimeout(action, ms));
  }

  private change(changes: Partial<DevState>): void {
    this.state = { ...this.state, ...changes, revision: this.state.revision + 1 };
    this.emit("change", this.state);
  }
}

function statesOf({ agents }: Loaded): string[] {
  return agents.flatMap(({ name, states }) => states.map((state) => (agents.length > 1 ? `${name}: ${state}` : state)));
}
