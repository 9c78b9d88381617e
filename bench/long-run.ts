// Does a run cost more as it gets older? One run makes tool turns of 2 KB with a scripted model, in ten equal stretches.
// Usage: npx tsx bench/long-run.ts [turns]
import { randomBytes, randomUUID } from "node:crypto";
import { Connection } from "@temporalio/client";
import proto from "@temporalio/proto";
import { connect } from "stateline/client";
import { startTemporal } from "stateline/testing";
import { createWorker, implement, type Model } from "stateline/worker";
import { reader } from "./long-run-agent.js";

const TURNS = Number(process.argv[2] ?? 5000);
const STRETCH = TURNS / 10;
/** Keeps the compiler's warm-up out of the first stretch, where it would flatter the ratios. */
const WARM_UP_TURNS = 100;
const TARGET = 1.25;
if (!Number.isInteger(STRETCH) || STRETCH < 1) throw new RangeError("The number of turns must be a multiple of 10.");

const id = `long-run-${randomUUID()}`;
/** Taken as each stretch begins, and as the last ends. The process holds only the worker and a client that waits. */
const marks: { at: number; cpuMs: number }[] = [];

const model: Model = {
  name: "scripted",
  async generate({ run }) {
    const page = run.data.pages as number;
    if (run.id === id && page === marks.length * STRETCH) {
      const { user, system } = process.cpuUsage();
      marks.push({ at: Date.now(), cpuMs: (user + system) / 1000 });
      console.error(`turn ${page}`);
    }
    const last = run.id === id ? TURNS : WARM_UP_TURNS;
    return page === last ? { text: "Read." } : { text: "", calls: [{ name: "read", args: { page } }] };
  },
};

/** The time and encoded size of every event, in all of the run's executions. */
async function eventsOf(address: string, namespace: string) {
  const connection = await Connection.connect({ address });
  const events = [];
  for (let runId: string | undefined; runId !== "";) {
    const execution: { workflowId: string; runId?: string } = { workflowId: id, runId };
    let nextPageToken: Uint8Array | undefined;
    do {
      const page = await connection.workflowService.getWorkflowExecutionHistory({
        namespace,
        execution,
        nextPageToken,
      });
      for (const event of page.history?.events ?? []) {
        const { eventTime, workflowExecutionStartedEventAttributes: started } = event;
        if (started) runId = started.continuedExecutionRunId ?? "";
        events.push({
          at: Number(eventTime!.seconds) * 1000 + eventTime!.nanos! / 1e6,
          size: proto.temporal.api.history.v1.HistoryEvent.encode(event).finish().length,
          carried: started?.continuedExecutionRunId ? (started.input?.payloads?.[1]?.data?.length ?? 0) : 0,
        });
      }
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
  }
  await connection.close();
  return events;
}

const server = await startTemporal();
try {
  const target = { address: server.address, namespace: server.namespace, taskQueue: id };
  const worker = await createWorker({
    ...target,
    agents: new URL("./long-run-agent.ts", import.meta.url),
    models: { default: model },
    tools: [implement(reader, { read: async () => randomBytes(1024).toString("hex") })],
    logLevel: "ERROR",
  });
  const running = worker.run();
  const client = await connect(target);
  await (await client.start(reader, { input: {} })).result();
  const pages = await (await client.start(reader, { id, input: {} })).result();
  await client.close();
  worker.shutdown();
  await running;
  if (pages !== TURNS) throw new Error(`The run read ${pages} pages of ${TURNS}.`);

  const events = await eventsOf(server.address, server.namespace);
  const stretches = marks.slice(1).map((to, index) => {
    const from = marks[index]!;
    const own = events.filter(({ at }) => at >= from.at && at < to.at);
    return {
      turns: `${index * STRETCH + 1}-${(index + 1) * STRETCH}`,
      ms: to.at - from.at,
      cpuMs: Math.round(to.cpuMs - from.cpuMs),
      storedBytes: own.reduce((sum, { size }) => sum + size, 0),
      rollovers: own.filter(({ carried }) => carried > 0).length,
      largestCarry: Math.max(0, ...own.map(({ carried }) => carried)),
    };
  });
  console.table(stretches);
  for (const cost of ["ms", "cpuMs", "storedBytes"] as const) {
    const ratio = stretches.at(-1)![cost] / stretches[0]![cost];
    console.log(
      `${cost}, last to first: ${ratio.toFixed(2)} (target ${TARGET}: ${ratio <= TARGET ? "met" : "missed"})`,
    );
  }
} finally {
  await server.stop();
}
