// Reads every decision of a run, with the event that led to it and the state that it left.
import type { Decision, TimedEvent } from "../machine/format/events.js";
import { migrateState } from "../machine/format/migrate.js";
import { applyPatch } from "../machine/format/patch.js";
import type { RunState } from "../machine/format/snapshot.js";
import type { Entry } from "../machine/format/wire.js";
import { codedError } from "../util/errors.js";
import { deepFreeze } from "../util/json.js";
import { quote } from "../util/text.js";
import type { Execution } from "./execution.js";
import { readExecution } from "./executions.js";
import { ifGone } from "./family.js";
import type { Link } from "./link.js";

interface Found {
  runId: string;
  execution: Execution;
}

/**
 * Over all executions that Temporal still keeps, oldest first. What it yields is shared, and so frozen. `state` is in
 * today's format, and a decision's patch is in the format that it was stored in.
 *
 * It needs a worker only for an execution that began in format 1 or 2.
 */
export async function* readDecisions(
  link: Link,
  id: string,
): AsyncIterable<{ event: TimedEvent; decision: Decision; state: RunState }> {
  const latest = await link.describe(id);
  const last = { runId: latest.runId, execution: await readExecution(link, id, { latest }) };
  for await (const { runId, execution } of upTo(link, id, last)) {
    if (execution.lacksEvents) await askForEntries(link, id, runId, execution);
    let state = execution.record.began;
    for (const { event, decision } of [...execution.decisions]) {
      state = applyPatch(state, decision.patch);
      yield deepFreeze({ event, decision, state: migrateState(state) });
    }
  }
}

/** The executions up to this one, in order. Each names only the last few before it. */
async function* upTo(link: Link, id: string, last: Found): AsyncIterable<Found> {
  for (const [index, { runId }] of last.execution.record.earlier.entries()) {
    const execution = await readExecution(link, id, { runId }).catch(ifGone);
    if (execution) yield* index === 0 ? upTo(link, id, { runId, execution }) : [{ runId, execution }];
  }
  yield last;
}

async function askForEntries(link: Link, id: string, runId: string, execution: Execution): Promise<void> {
  const after = execution.decisions.length;
  const entries = await link.read<Entry[] | null>(id, { what: "entries", after }, { runId });
  if (!entries)
    throw codedError("invalid-setup", `The worker of the run ${quote(id)} cannot give its decisions. Upgrade it.`);
  // Another reader may have added some meanwhile.
  for (const entry of entries.slice(execution.decisions.length - after)) execution.add(entry);
}
