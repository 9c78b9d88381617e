// When to continue as new, and with what.
import { makeContinueAsNewFunc, workflowInfo } from "@temporalio/workflow";
import type { Environment } from "../activities/protocol.js";
import { iso } from "../machine/duration.js";
import type { Command, Happening } from "../machine/events.js";
import { bytes } from "../machine/json.js";
import { valueLimit } from "../machine/size.js";
import { FORMAT } from "../machine/snapshot.js";
import { formatSize } from "../machine/text.js";
import { MEMO } from "../machine/wire.js";
import type { Carry, Origin } from "./origin.js";
import type { RunRecord } from "./record.js";

/** Values in a store take no room in history, but they do in the worker's memory, and in each replay. */
const MAX_EVENT_BYTES = 32_000_000;
/** Temporal terminates a workflow at 50 MB or 51,200 events. */
const LAST_CHANCE = { size: 40_000_000, length: 45_000 };
const EARLIER_KEPT = 50;
const POSTPONE_EVENTS = 200;
const MIN_TRANSCRIPT = 100_000;

export class Rollover {
  private eventBytes = 0;
  private notBefore = 0;
  private shrunkAt = -1;
  private obstacle = "a call has been running all the while";
  private warned = false;

  constructor(private readonly record: RunRecord) {}

  count(happening: Happening): void {
    this.eventBytes += bytes(happening);
  }

  isDue({ rolloverAfter = Infinity }: Environment): boolean {
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    // An execution that has only resumed has nothing to gain, and would never get further.
    if (this.record.decisions <= 1 || historyLength < this.notBefore) return false;
    return continueAsNewSuggested || historyLength >= rolloverAfter || this.eventBytes > MAX_EVENT_BYTES;
  }

  /** Ends the run with a reason, once, before Temporal would terminate it with none. */
  lastResort(): Happening | undefined {
    const { historySize, historyLength } = workflowInfo();
    if (this.warned || (historySize < LAST_CHANCE.size && historyLength < LAST_CHANCE.length)) return undefined;
    this.warned = true;
    return {
      type: "overgrown",
      message: `The run's history is nearly full, and it cannot roll over: ${this.obstacle}.`,
    };
  }

  /** Returns only where there is too much to carry: with an event that will make room, or with none to go on for now. */
  async attempt(held: Command[], { store }: Environment): Promise<Happening | undefined> {
    const { runId, historyLength, memo, typedSearchAttributes } = workflowInfo();
    const state = this.record.state!;
    const { seq, step, startedAt } = state.snapshot;
    const earlier = [...this.record.earlier, { runId, seq, step }].slice(-EARLIER_KEPT);
    const carry: Carry = { state, held, tail: this.record.tail(), earlier };
    const [size, limit] = [bytes(carry), valueLimit(Boolean(store))];
    if (size <= limit) {
      const origin: Origin = { stateline: FORMAT, carry };
      return makeContinueAsNewFunc({ memo: { ...memo, [MEMO.startedAt]: iso(startedAt) }, typedSearchAttributes })(
        null,
        origin,
      );
    }

    const room = limit - (size - bytes(state.transcript.shared) - bytes(state.transcript.fresh));
    if (room >= MIN_TRANSCRIPT && this.shrunkAt !== historyLength) {
      this.shrunkAt = historyLength;
      return { type: "shrink", bytes: Math.floor(room * 0.9) };
    }
    const remedy = store ? "keep less in the data" : "keep less in the data, or give the worker a `store`";
    this.obstacle = `its data and inbox come to ${formatSize(size)}, and the limit is ${formatSize(limit)}; ${remedy}`;
    this.notBefore = historyLength + POSTPONE_EVENTS;
    return undefined;
  }
}
