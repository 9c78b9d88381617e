// One process of the worker, as `stateline dev` sees it.
import { fork, type ChildProcess } from "node:child_process";
import { pathOf } from "../../worker/load.js";
import { errorOf, type Failure, type FromWorker, type Launch, type Loaded, type ToWorker } from "./messages.js";

const WORKER_GONE: Failure = { code: "unavailable", message: "The worker is restarting. Try again in a moment." };

export class WorkerHandle {
  readonly exited: Promise<void>;
  private readonly child: ChildProcess;
  private readonly calls = new Map<number, (result: { value?: unknown; error?: Failure }) => void>();
  private lastCall = 0;

  /** The process loads Stateline and Temporal's SDK at once, and the user's code only on `load`. */
  constructor(launch: Launch) {
    const program = pathOf(new URL("./worker-process.js", import.meta.url));
    const child = (this.child = fork(program, [JSON.stringify(launch)], { serialization: "advanced" }));
    // Sending to a process that has just ended fails, and its end is dealt with below.
    child.on("error", () => undefined);
    this.exited = new Promise<void>((resolve) => child.on("close", () => resolve())).then(() => {
      for (const settle of this.calls.values()) settle({ error: WORKER_GONE });
    });
  }

  get isAlive(): boolean {
    return this.child.connected;
  }

  load(listener: (message: FromWorker) => void): Promise<Loaded> {
    this.send({ type: "load" });
    return new Promise((resolve, reject) => {
      void this.exited.then(() => reject(new Error("The worker's process ended before it was ready.")));
      this.child.on("message", (message: FromWorker) => {
        if (message.type === "loaded") resolve(message.loaded);
        if (message.type === "failed") reject(errorOf(message.error));
        if (message.type === "result") this.calls.get(message.id)?.(message);
        else listener(message);
      });
    });
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  send(message: ToWorker): void {
    this.child.send(message);
  }

  kill(): void {
    this.child.kill("SIGKILL");
  }

  /** Calls a method of the studio's API. */
  call(name: string, args: unknown): Promise<unknown> {
    if (!this.isAlive) return Promise.reject(errorOf(WORKER_GONE));
    const id = ++this.lastCall;
    return new Promise((resolve, reject) => {
      this.calls.set(
        id,
        ({ value, error }) => (this.calls.delete(id), error ? reject(errorOf(error)) : resolve(value)),
      );
      this.send({ type: "call", id, name, args });
    });
  }
}
