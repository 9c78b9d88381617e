// When to continue as new, and with what.
import { makeContinueAsNewFunc, workflowInfo } from "@temporalio/workflow";
import type { Environment } from "../activities/protocol.js";
import { iso } from "../machine/duration.js";
import type { Happening } from "../machine/events.js";
import { bytes } from "../machine/json.js";
import { valueLimit } from "../machine/size.js";
import { FORMAT } from "../machine/snapshot.js";
import { formatSize } from "../machine/text.js";
import { LIMITS, MEMO } from "../machine/wire.js";
import type { CallCommand, Carry, Origin } from "./origin.js";
import type { RunRecord } from "./record.js";

/** Values in a store take no room in history, but they do in the worker's memory, and in each replay. */
const MAX_EVENT_BYTES = 32_000_000;
/** Temporal terminates a workflow at 50 MB or 51,200 events. */
const LAST_CHANCE = { size: 40_000_000, length: 45_000 };
/** The size from which the SDK gives a value to the store. */
const STORE_THRESHOLD = 262_144;
/** Beside its outcome: its events, and the part of the outcome that joins the transcript. */
const PER_CALL_BYTES = 110_000;
const EARLIER_KEPT = 50;
const POSTPONE_EVENTS = 200;
const MIN_TRANSCRIPT = 100_000;

export class Rollover {
  private eventBytes = 0;
  private largestReport = 0;
  /** The length of history at the first decision. */
  private beganAt?: number;
  private notBefore = 0;
  private shrunkAt = -1;
  private obstacle = "a call has been running all the while";
  private warned = false;

  constructor(private readonly record: RunRecord) {}

  /** Takes note of an event that has been decided. */
  count(happening: Happening, environment: Environment): void {
    const size = bytes(happening);
    this.eventBytes += size;
    this.beganAt ??= workflowInfo().historyLength;
    if (happening.type === "report")
      this.largestReport = Math.max(this.largestReport, Math.min(size, largestInHistory(environment)));
  }

  isDue({ rolloverAfter = Infinity }: Environment): boolean {
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    if (historyLength < this.notBefore) return false;
    // An execution that has only resumed would never get further. But checks on children fill even its history.
    if (this.record.decisions <= 1) return continueAsNewSuggested && historyLength > (this.beganAt ?? Infinity);
    return continueAsNewSuggested || historyLength >= rolloverAfter || this.eventBytes > MAX_EVENT_BYTES;
  }

  /** Whether history could take the outcome of one more call, were all outcomes as large as they may be. */
  hasRoom(inFlight: number, environment: Environment): boolean {
    const worst = (inFlight + 1) * (largestInHistory(environment) + PER_CALL_BYTES);
    return inFlight === 0 || workflowInfo().historySize + worst < LAST_CHANCE.size;
  }

  isLastChance(): boolean {
    const { historySize, historyLength } = workflowInfo();
    // Where a rollover has failed, running children have yet to be heard: in a report, and again in their result.
    const children = this.notBefore > 0 ? Object.keys(this.record.state!.snapshot.children).length : 0;
    const size = historySize + children * 2 * this.largestReport;
    return !this.warned && (size >= LAST_CHANCE.size || historyLength >= LAST_CHANCE.length);
  }

  /** The event that ends the run with a reason, before Temporal would terminate it with none. */
  lastResort(): Happening {
    this.warned = true;
    return {
      type: "overgrown",
      message: `The run's history is nearly full, and it cannot roll over: ${this.obstacle}.`,
    };
  }

  /** Returns only where there is too much to carry: with an event that will make room, or with none to go on for now. */
  async attempt(held: CallCommand[], { store }: Environment): Promise<Happening | undefined> {
    const { runId, historyLength, memo, typedSearchAttributes } = workflowInfo();
    const state = this.record.state!;
    const { seq, step, startedAt } = state.snapshot;
    const earlier = [...this.record.earlier, { runId, seq, step }].slice(-EARLIER_KEPT);
    const carry: Carry = { state, held, tail: this.record.tail(), earlier, opened: this.record.opened };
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
    this.obstacle = `its data, inbox and unread results come to ${formatSize(size)}, and the limit is ${formatSize(limit)}; ${remedy}`;
    this.notBefore = historyLength + POSTPONE_EVENTS;
    return undefined;
  }
}

function largestInHistory({ store }: Environment): number {
  return store ? STORE_THRESHOLD : LIMITS.inlineValue;
}
