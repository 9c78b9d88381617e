import type { Definition } from "../definition.js";
import type { Decision, Event } from "../events.js";
import { diff } from "../patch.js";
import type { RunState } from "../snapshot.js";
import { messageOf } from "../text.js";
import { absorb } from "./absorb.js";
import { advance } from "./advance.js";
import { insistOnCancel, isForced } from "./cancel.js";
import { informFamily } from "./family.js";
import { originOf } from "./origin.js";
import { refuseRerun } from "./rerun.js";
import { Turn } from "./turn.js";
import { upgrade } from "./upgrade.js";
import { nextWake } from "./wake.js";

/** These keep one decision, and the time that it takes, small. One late result can free many that waited behind it. */
const MAX_MOVES = 400;
const MAX_RESULT_BYTES = 400_000;
const FIRST_RETRY_MS = 10_000;
const LAST_RETRY_MS = 3_600_000;

/**
 * Decides what one event does to a run. It is pure, and the only place where a machine's functions run.
 * `state` is undefined for a run's first event, and `machine` where the worker lacks the run's agent.
 */
export function step(machine: Definition | undefined, state: RunState | undefined, event: Event): Decision {
  const turn = new Turn(machine, state ?? originOf(machine, event), event.now);
  const wasEnded = turn.run.ended;
  if (!wasEnded) noteVersion(turn);
  if (event.type === "fork") turn.note({ type: "entered", step: turn.run.step, via: "fork" });
  if (event.rerun) refuseRerun(turn);

  // An edit of arguments faces `deny`, which needs today's data. So the upgrade comes first, where it can.
  const misfit = wasEnded || event.tooLarge ? event.tooLarge : attempt(turn, upgrade);
  absorb(turn, event);
  if (!wasEnded) {
    // Temporal delivers a cancel once, so it must get past a machine that does not fit. An `onCancel` is given until
    // the next try, in case this is only an old worker in a rolling deploy.
    const hopeless = misfit !== undefined && !event.tooLarge && (turn.run.bug !== undefined || !machine?.onCancel);
    if (hopeless && turn.run.cancel === "requested") turn.run.cancel = "urgent";
    let bug = misfit ?? moveOn(turn);
    if (bug !== undefined && turn.run.cancel === "urgent") turn.run.cancel = "forced";
    const insists = insistOnCancel(turn, bug !== undefined);
    if ((insists || (bug !== undefined && isForced(turn.run))) && !event.tooLarge) bug = moveOn(turn);
    if (bug !== undefined) block(turn, bug);
    informFamily(turn);
    turn.run.wake = nextWake(turn);
  }

  const { run: snapshot, transcript, trace, commands, receipts } = turn;
  return {
    patch: diff(state, { snapshot, transcript }),
    ...(trace.length > 0 && { trace }),
    ...(commands.length > 0 && { commands }),
    ...(receipts.update.length > 0 && { receipts: receipts.update }),
  };
}

function noteVersion(turn: Turn): void {
  const { run, definition } = turn;
  if (!definition || definition.version === run.version) return;
  run.version = definition.version;
  turn.note({ type: "version", version: definition.version ?? "unlabelled" });
}

/** Does all of the work or none of it. Returns the bug, if there was one. */
function attempt(turn: Turn, work: (turn: Turn) => void): string | undefined {
  const rollBack = turn.checkpoint();
  try {
    work(turn);
    return undefined;
  } catch (error) {
    rollBack();
    return messageOf(error);
  }
}

function moveOn(turn: Turn): string | undefined {
  delete turn.run.busy;
  let moved = true;
  for (let moves = 0; moved; moves++) {
    if (moves === MAX_MOVES || turn.resultBytes > MAX_RESULT_BYTES) {
      turn.run.busy = true;
      break;
    }
    const bug = attempt(turn, () => (moved = advance(turn)));
    if (bug !== undefined) return bug;
    delete turn.run.bug;
  }
  return undefined;
}

function block(turn: Turn, problem: string): void {
  const { run, now } = turn;
  const message = run.state === "" || run.start ? problem : `In the state ${JSON.stringify(run.state)}: ${problem}`;
  const before = run.bug;
  delete run.busy;
  if (before?.message !== message) turn.note({ type: "blocked", blocked: { kind: "bug", run: run.self.id, message } });
  if (before && before.retryAt > run.clock) {
    before.message = message;
    return;
  }
  const tries = (before?.tries ?? 0) + 1;
  const delay = Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** (tries - 1));
  run.bug = { message, since: before?.since ?? now, tries, retryAt: Math.max(now, run.clock) + delay };
}
