// Raises a stored snapshot to today's format. A worker refuses a later format than its own, so raising it also keeps
// older workers away from a run once it may hold what they would misread.
import { FORMAT, type Snapshot } from "./snapshot.js";

/** By the format that each one starts from. */
const MIGRATIONS: Record<number, (snapshot: Snapshot) => Snapshot> = {
  1: (snapshot) => ({ ...snapshot, serialKeys: true }),
};

export function migrate(snapshot: Snapshot): Snapshot {
  const { format } = snapshot;
  return format < FORMAT ? migrate({ ...MIGRATIONS[format]!(snapshot), format: format + 1 }) : snapshot;
}
