// Temporal, a worker and a client in one process, for a script. In production these are three.
import { randomUUID } from "node:crypto";
import { connect, type Client } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { createWorker, type WorkerOptions } from "stateline/worker";

/** Stops all three once `use` has ended. If anything throws, it prints the message and sets the exit status. */
export async function runLocally(options: WorkerOptions, use: (client: Client) => Promise<void>): Promise<void> {
  const temporal = await startTemporal();
  const target = { address: temporal.address, namespace: temporal.namespace, taskQueue: `example-${randomUUID()}` };
  const client = await connect(target);
  try {
    const worker = await createWorker({ logLevel: "ERROR", ...options, ...target });
    const running = worker.run();
    try {
      await use(client);
    } finally {
      worker.shutdown();
      await running;
    }
  } catch (error) {
    print(error instanceof Error ? error.message : String(error), console.error);
    process.exitCode = 1;
  } finally {
    await client.close();
    await temporal.stop();
  }
}

/** Models and tools write the text, so whatever could steer the terminal is taken out. */
export function print(text: string, write = console.log): void {
  write(text.replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, ""));
}
