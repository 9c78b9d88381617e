// Runs a module that calls `serve` in a process of its own.
import { fork } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { ROOT } from "./paths.js";
import type { Call, Return } from "./serve.js";

/** V8 would drop start-up code at a time of its choosing, which hides what runs add to the heap. */
const NODE_FLAGS = ["--import", "tsx", "--no-flush-bytecode"];

type Method<Api, Name extends keyof Api> = Extract<Api[Name], (...args: never[]) => unknown>;

export interface Child<Api> {
  call<Name extends keyof Api & string>(
    method: Name,
    ...args: Parameters<Method<Api, Name>>
  ): Promise<Awaited<ReturnType<Method<Api, Name>>>>;
  /** Sends SIGKILL, and resolves once the process is gone. */
  kill(): Promise<void>;
}

/** If the process ends by itself, so does the benchmark. */
export async function spawn<Api>(module: URL, settings?: unknown): Promise<Child<Api>> {
  const path = fileURLToPath(module);
  const child = fork(path, [JSON.stringify({ settings })], { cwd: ROOT, execArgv: NODE_FLAGS });
  const exited = once(child, "exit");
  const pending = new Map<number, { resolve(value: never): void; reject(error: Error): void }>();
  const returned = (serial: number) =>
    new Promise<never>((resolve, reject) => pending.set(serial, { resolve, reject }));
  let calls = 0;

  child.on("message", ({ serial, value, error }: Return) => {
    if (error === undefined) pending.get(serial)!.resolve(value as never);
    else pending.get(serial)!.reject(new Error(error));
    pending.delete(serial);
  });
  child.on("exit", (code, signal) => {
    if (!child.killed) throw new Error(`${basename(path)} ended with ${signal ?? `status ${code}`}.`);
  });

  await returned(0);
  return {
    call(method, ...args) {
      child.send({ serial: ++calls, method, args } satisfies Call);
      return returned(calls);
    },
    async kill() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}
