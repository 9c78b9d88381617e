// What a run tells its parent and its children after each step.
//
// A vote for a child's approval may reach the root in time and the child late, as after an outage. So a child
// whose deadline has come asks upwards (`syncTo`), and expires the approval only once word comes back down
// (`heardUntil`), behind every vote that was on its way.
import { digest } from "../json.js";
import { viewOf } from "../status.js";
import { deadlineOf } from "./approvals.js";
import type { Turn } from "./turn.js";

/** How long a child waits for that word, since a parent that was terminated sends none. */
const PATIENCE_MS = 60_000;

/** The latest deadline, here or below, that has come and that this run cannot yet vouch for. */
function unheardDeadline({ run }: Turn): number | undefined {
  const deadlines = [
    ...Object.values(run.approvals)
      .map(deadlineOf)
      .filter((deadline) => deadline <= run.clock),
    ...Object.values(run.children).map(({ view }) => view.syncTo ?? 0),
  ];
  const latest = Math.max(0, ...deadlines);
  return latest > (run.family?.heardUntil ?? 0) ? latest : undefined;
}

export function tickFamily({ run: { family, clock } }: Turn): void {
  if (family?.patience !== undefined && family.patience <= clock) family.heardUntil = clock;
}

export function informFamily(turn: Turn): void {
  const { run } = turn;
  const { family } = run;
  for (const [id, child] of Object.entries(run.children)) {
    const wanted = child.view.syncTo ?? 0;
    // The request came through the same queue as the votes, so a root has by now forwarded all that were before it.
    const heardUntil = family ? (family.heardUntil ?? 0) : wanted;
    if (wanted <= (child.heardUntil ?? 0) || wanted > heardUntil) continue;
    child.heardUntil = heardUntil;
    turn.commands.push({ type: "tell", run: id, word: { heardUntil } });
  }
  if (!family || run.self.parent === undefined) return;

  const syncTo = unheardDeadline(turn);
  family.patience = syncTo === undefined ? undefined : (family.patience ?? turn.now + PATIENCE_MS);
  const view = { ...viewOf(run), syncTo };
  const news = [view.approvals, view.blocks, view.settled, syncTo, run.ended];
  const reported = digest(news);
  const nothingYet = family.reported === undefined && !view.settled && view.approvals.length + view.blocks.length === 0;
  const { parent: receipts } = turn.receipts;
  if ((nothingYet || reported === family.reported) && receipts.length + turn.closed.length === 0) return;
  family.reported = reported;
  const ended = run.ended && { ...run.ending!, spent: run.spent };
  const report = { run: run.self.id, view, receipts, closed: turn.closed, ended };
  turn.commands.push({ type: "report", run: run.self.parent, report });
}
