// When to continue as new, and with what.
import { makeContinueAsNewFunc, workflowInfo } from "@temporalio/workflow";
import type { Environment } from "../activities/protocol.js";
import type { RunEvent } from "../machine/format/events.js";
import { valueLimit } from "../machine/format/size.js";
import { FORMAT } from "../machine/format/snapshot.js";
import { LIMITS, MEMO } from "../machine/format/wire.js";
import { isSettled } from "../machine/view/status.js";
import { deflated, withConversation } from "../runtime/carry.js";
import type { RunRecord } from "../runtime/record.js";
import { iso } from "../util/duration.js";
import { bytes } from "../util/json.js";
import { formatSize } from "../util/text.js";
import type { Room } from "./large-reports.js";
import type { RolloverState } from "./origin.js";

/** Values in a store take no room in history, but they do in the worker's memory, and in each replay. */
const MAX_REPLAYED_BYTES = 32_000_000;
/** A replay must fit in one workflow task. Temporal's own advice to roll over comes too late for that after a burst of signals. */
const MAX_DECISIONS = 600;
/** A user waits while a new worker replays their chat, and this many decisions take about as long as four answers. */
const MAX_DECISIONS_IN_CHAT = 64;
/** Temporal terminates a workflow at 50 MB or 51,200 events. */
const NEARLY_FULL = { size: 40_000_000, length: 45_000 };
/** The size from which the SDK gives a value to the store. */
const STORE_THRESHOLD = 262_144;
/** What a call adds to history beside its outcome: its events, and the part of the outcome that joins the transcript. */
const PER_CALL_BYTES = 110_000;
const EARLIER_KEPT = 50;
/** How far history grows before a rollover that had too much to carry is tried again. */
const POSTPONE = { size: 2_000_000, length: 200 };
const MIN_TRANSCRIPT = 100_000;
/** Compressed. A worker holds it for as long as it holds the run. */
const MAX_CONVERSATION = 8_000_000;

export class Rollover {
  /** The next execution has taken over. */
  isDone = false;
  private eventBytes = 0;
  private entryBytes = 0;
  /** The sizes of the final reports of children, which hold their outputs. */
  private outputs = { total: 0, largest: 0 };
  /** The length of history at the first decision. */
  private beganAt?: number;
  private notBefore = { size: 0, length: 0 };
  private shrunkAt = -1;
  private obstacle = "a call has been running all the while";
  private warned = false;
  /** What a chat would have had to carry, when that was last measured. */
  private chatBytes = 0;

  /** `conversation` is what the execution before has handed on. */
  constructor(
    private readonly record: RunRecord,
    private readonly conversation: unknown,
  ) {}

  /** Takes note of an event that has been decided. */
  count(event: RunEvent, entrySize: number): void {
    const size = bytes(event);
    if (this.record.state!.snapshot.format >= 2) this.entryBytes += entrySize;
    this.eventBytes += size;
    this.beganAt ??= workflowInfo().historyLength;
    if (event.type !== "report" || !event.report.ended) return;
    this.outputs = { total: this.outputs.total + size, largest: Math.max(this.outputs.largest, size) };
  }

  isDue({ rolloverAfter = Infinity }: Environment): boolean {
    const { continueAsNewSuggested, historyLength, historySize } = workflowInfo();
    if (this.isOnCron) return false;
    if (historyLength < this.notBefore.length && historySize < this.notBefore.size) return false;
    // Rolling over again before any new decision would go round for ever, unless polling children has filled the history.
    if (this.record.decisions <= 1) return continueAsNewSuggested && historyLength > (this.beganAt ?? Infinity);
    const costly = this.record.decisions >= MAX_DECISIONS || this.eventBytes + this.entryBytes > MAX_REPLAYED_BYTES;
    return continueAsNewSuggested || historyLength >= rolloverAfter || costly;
  }

  /**
   * A chat rolls over sooner, at a moment when nobody waits for it. It does so only once its history is as large as what it
   * would carry, so that what is stored stays in proportion, and never where its transcript would have to shrink.
   */
  suitsChat({ store }: Environment): boolean {
    const [state, run] = [this.record.state!, this.record.snapshot!];
    if (this.record.decisions < MAX_DECISIONS_IN_CHAT || state.snapshot.format < 3 || this.isOnCron) return false;
    // After a rollover, a parent must poll its children.
    if (!run.userHasSpoken || !isSettled(run) || Object.keys(run.children).length > 0) return false;
    const { historyLength, historySize } = workflowInfo();
    if (historySize < this.chatBytes || historyLength < this.notBefore.length) return false;
    const size = bytes(state);
    this.chatBytes = size + (this.conversation instanceof Uint8Array ? this.conversation.length : 0);
    return historySize >= this.chatBytes && size <= valueLimit(Boolean(store)) / 2;
  }

  /** Temporal's SDK cannot pass a cron schedule on to the next execution, so a rollover would end it. */
  private get isOnCron(): boolean {
    return Boolean(workflowInfo().cronSchedule) && this.record.state!.snapshot.format >= 3;
  }

  /** A call may start only if no rollover is due, and history has room for the largest result of every running call. */
  admitsCall(inFlight: number, environment: Environment): boolean {
    if (this.isDue(environment)) return false;
    const worst = (inFlight + 1) * (largestInHistory(environment) + PER_CALL_BYTES);
    return inFlight === 0 || workflowInfo().historySize + worst < NEARLY_FULL.size;
  }

  roomForReports(environment: Environment): Room {
    if (workflowInfo().historySize >= NEARLY_FULL.size) return "never";
    return this.isDue(environment) ? "later" : "now";
  }

  isHistoryNearlyFull({ store }: Environment): boolean {
    if (this.warned) return false;
    const { historySize, historyLength } = workflowInfo();
    const { snapshot } = this.record.state!;
    const full = historySize >= NEARLY_FULL.size || historyLength >= NEARLY_FULL.length;
    // A child's output comes twice, in its report and as its workflow's result, and a cancel may be too late to stop it.
    const { total, largest } = this.outputs;
    const foreseen = this.eventBytes + total + Object.keys(snapshot.children).length * 2 * largest;
    if (!full && (store || largest === 0 || foreseen < NEARLY_FULL.size)) return false;
    const size = bytes(snapshot);
    if (size <= valueLimit(Boolean(store))) return full;
    this.obstacle = tooMuch(size, Boolean(store));
    return true;
  }

  /** The event that ends the run with a reason, before Temporal would terminate it with none. */
  overgrownEvent(): RunEvent {
    this.warned = true;
    if (this.isOnCron) this.obstacle = "that would end its cron schedule; start it from a Temporal Schedule instead";
    return {
      type: "overgrown",
      message: `The run's history is nearly full, and it cannot roll over: ${this.obstacle}.`,
    };
  }

  /**
   * Continues as new, and then never returns. If there is too much to carry, it returns an event that will shrink the
   * transcript, or undefined to go on in this execution for now.
   */
  async attempt(
    left: Pick<RolloverState, "held" | "outbox" | "offers" | "isOneOfMany">,
    { store }: Environment,
  ): Promise<RunEvent | undefined> {
    const { runId, historyLength, historySize, memo, typedSearchAttributes } = workflowInfo();
    const state = this.record.state!;
    const { seq, step, startedAt } = state.snapshot;
    const earlier = [...this.record.earlier, { runId, seq, step }].slice(-EARLIER_KEPT);
    const carry: RolloverState = { state, ...left, tail: this.record.tail(), earlier, opened: this.record.opened };
    const [size, limit] = [bytes(carry), valueLimit(Boolean(store))];
    if (size <= limit) {
      this.isDone = true;
      const [rest, transcript] = deflated(carry);
      // Format 2 handed on no conversation, but the end of its trace.
      const said = this.record.eventsAfter(this.conversation ? this.record.began!.snapshot.seq : 0);
      const conversation = withConversation(this.conversation, said, Math.min(limit - size, MAX_CONVERSATION));
      const bulk = conversation ? [transcript, conversation] : transcript ? [transcript] : [];
      return makeContinueAsNewFunc({ memo: { ...memo, [MEMO.startedAt]: iso(startedAt) }, typedSearchAttributes })(
        null,
        { stateline: FORMAT, carry: rest },
        ...bulk,
      );
    }

    const { shared, fresh, shown, sideShown, earlier: ended } = state.transcript;
    const notes = [shown, sideShown, ended].reduce((sum, it) => sum + (it ? bytes(it) : 0), 0);
    const room = limit - size + bytes(shared) + bytes(fresh) + notes;
    if (room >= MIN_TRANSCRIPT && this.shrunkAt !== historyLength) {
      this.shrunkAt = historyLength;
      return { type: "shrink", bytes: Math.floor(room * 0.9) };
    }
    this.obstacle = tooMuch(size, Boolean(store));
    this.notBefore = { size: historySize + POSTPONE.size, length: historyLength + POSTPONE.length };
    return undefined;
  }
}

function largestInHistory({ store }: Environment): number {
  return store ? STORE_THRESHOLD : LIMITS.inlineValue;
}

function tooMuch(size: number, hasStore: boolean): string {
  const remedy = hasStore ? "keep less" : "keep less, or give the worker a `store`";
  const limit = formatSize(valueLimit(hasStore));
  return `its data, inbox and gathered results come to ${formatSize(size)}, and the limit is ${limit}; ${remedy}`;
}
