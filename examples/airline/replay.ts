// Puts recorded writes to the running agent, each in a run and on a database of its own.
import { randomUUID } from "node:crypto";
import { connect, type Run } from "stateline/client";
import { createWorker, type Model, type ModelReply } from "stateline/worker";
import { airline } from "./agent.js";
import { Database } from "./database.js";
import type { Dataset } from "./dataset.js";
import type { Call, Case } from "./recordings.js";
import { writes } from "./records.js";
import { scriptedModel } from "./scripted-model.js";
import { airlineTools } from "./tools.js";

export interface Verdict {
  /** Left out if the write ran. */
  stoppedBy?: "schema" | "rule" | "customer" | "database";
  why?: string;
  /** The confirmation that the customer was asked for. */
  question?: string;
}

/** A worker and a client whose runs each follow a script. `reader` judges the answers to confirmations. */
export async function startPlayer(temporal: { address: string; namespace: string }, reader?: Model) {
  const target = { ...temporal, taskQueue: `airline-${randomUUID()}` };
  const stages = new Map<string, { database: Database; turns: ModelReply[] }>();
  const stageOf = (runId: string) => {
    const stage = stages.get(runId);
    if (!stage) throw new Error(`The run ${runId} was not started by this player.`);
    return stage;
  };
  const worker = await createWorker({
    ...target,
    agents: new URL("./agent.ts", import.meta.url),
    models: { default: scriptedModel((runId) => stageOf(runId).turns.shift(), reader) },
    tools: [airlineTools((runId) => stageOf(runId).database)],
    failover: "60s",
    logLevel: "ERROR",
  });
  const running = worker.run();
  const client = await connect({ ...target, timeout: "60s" });

  function start(database: Database, userId: string, turns: ModelReply[]) {
    const id = `airline-${randomUUID()}`;
    stages.set(id, { database, turns: [...turns] });
    return client.start(airline, { id, input: { userId } });
  }

  return {
    start,
    /** Plays the conversation up to the write, makes the call, and answers its confirmation with "yes". */
    async put(dataset: Dataset, { userId, earlier, said, turns, write }: Case): Promise<Verdict> {
      const database = new Database(dataset);
      for (const call of earlier) force(database, call);
      const run = await start(database, userId, [...turns, { text: "", calls: [write] }]);
      try {
        let question: string | undefined;
        for (const text of said) question = await say(run, text);
        if (question !== undefined) await say(run, "yes");
        return { ...(await verdictOf(run, write)), question };
      } finally {
        await run.cancel();
        stages.delete(run.id);
      }
    },
    async close(): Promise<void> {
      await client.close();
      worker.shutdown();
      await running;
    },
  };
}

/** Returns the confirmation that the agent then waits for, if any. */
async function say(run: Pick<Run, "say" | "settled">, text: string): Promise<string | undefined> {
  await run.say(text);
  const { approvals, blocked, error } = await run.settled();
  const fault = blocked ?? error;
  if (fault) throw new Error(fault.message);
  return approvals[0]?.reason;
}

async function verdictOf(run: Pick<Run, "events">, write: Call): Promise<Verdict> {
  let call: string | undefined;
  let sentBack: string | undefined;
  for await (const event of run.events({ follow: false })) {
    if (event.type === "ignored" && event.reason.includes(write.name)) sentBack = event.reason;
    if (event.type === "call" && event.tool === write.name) call = event.call;
    if (event.type !== "result" || event.call !== call) continue;
    if (!event.error) return {};
    const { kind, message: why } = event.error;
    return { stoppedBy: kind === "denied" ? "rule" : kind === "tool" ? "database" : "customer", why };
  }
  if (sentBack === undefined) throw new Error(`The run never came to ${write.name}.`);
  return { stoppedBy: "schema", why: sentBack };
}

/** Makes a write as the recording did, whatever the policy says, so that the next one meets the same records. */
function force(database: Database, { name, args }: Call): unknown {
  switch (name) {
    case "book_reservation":
      return database.book(writes[name].parse(args));
    case "update_reservation_flights":
      return database.changeFlights(writes[name].parse(args));
    case "update_reservation_baggages":
      return database.changeBags(writes[name].parse(args));
    case "update_reservation_passengers":
      return database.changePassengers(writes[name].parse(args));
    case "cancel_reservation":
      return database.cancel(writes[name].parse(args));
    case "send_certificate":
      return database.sendCertificate(writes[name].parse(args));
  }
}
