// Raises a stored snapshot to today's format. A worker refuses a later format than its own, so raising it also keeps
// older workers away from a run once it may hold what they would misread.
import { codedError } from "../../util/errors.js";
import { fromFormat2, type Snapshot2 } from "./format-2.js";
import { FORMAT, type RunState, type Snapshot } from "./snapshot.js";

const raised = new WeakMap<Snapshot, Snapshot>();

/** In a worker this fails the workflow task, which leaves the run as it is for one that can read it. */
export function assertFormat(format: number, reader: "worker" | "client"): void {
  if (format <= FORMAT) return;
  const message = `This run is stored in format ${format}, and this ${reader} reads up to format ${FORMAT}.`;
  throw codedError("invalid-setup", `${message} Upgrade Stateline.`);
}

/** Whatever reads a snapshot from history or from a query must pass it through this first. */
export function migrate(stored: Snapshot): Snapshot {
  if (stored.format >= FORMAT) return stored;
  if (!raised.has(stored)) {
    const old = stored as unknown as Snapshot2;
    // Format 2 only added fields to format 1, and changed its keys.
    raised.set(stored, fromFormat2(old.format === 1 ? { ...old, serialKeys: true } : old));
  }
  return raised.get(stored)!;
}

export function migrateState({ snapshot, transcript }: RunState): RunState {
  return { snapshot: migrate(snapshot), transcript };
}
