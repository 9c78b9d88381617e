// The inspector's view of a worker from within. Workflows run in a thread with a heap of its own.
import { Session } from "node:inspector/promises";

export interface Thread {
  name: "main" | "workflow";
  post<Result>(method: string): Promise<Result>;
}

export interface Threads {
  all: Thread[];
  close(): void;
}

export async function inspectThreads(): Promise<Threads> {
  const session = new Session();
  const all: Thread[] = [{ name: "main", post: (method) => session.post(method) as Promise<never> }];
  const pending = new Map<number, (result: never) => void>();
  let serial = 0;

  session.connect();
  session.on("NodeWorker.receivedMessageFromWorker", ({ params }) => {
    const { id, result } = JSON.parse(params.message) as { id: number; result: never };
    pending.get(id)?.(result);
  });
  session.on("NodeWorker.attachedToWorker", ({ params: { sessionId, workerInfo } }) => {
    if (!workerInfo.url.includes("workflow-worker-thread")) return;
    const post = (method: string) =>
      new Promise<never>((resolve, reject) => {
        pending.set(++serial, resolve);
        const message = JSON.stringify({ id: serial, method });
        session.post("NodeWorker.sendMessageToWorker", { sessionId, message }).catch(reject);
      });
    all.push({ name: "workflow", post });
  });
  await session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
  if (all.length !== 2) throw new Error(`Expected one workflow thread, and found ${all.length - 1}.`);
  // Not within the inspector's own callback, from which the last result may have come.
  return { all, close: () => void setImmediate(() => session.disconnect()) };
}
