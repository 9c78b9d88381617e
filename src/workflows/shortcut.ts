// Takes a decision that came with a call's outcome, which saves the journal's local activity. The worker made it from its
// mirror of the run. It is in history, within the activity's result, before any of its effects.
//
// Each recorded decision has a random mark, which names the state after it. A decision is taken only if it was made from
// the state that the run is in. Any that is refused, or missing, is made again through the journal.
import { proxySinks, workflowInfo, type Sinks } from "@temporalio/workflow";
import type { At, Decided, Seed } from "../activities/protocol.js";
import type { Source } from "../machine/format/cause.js";
import { decisionOf } from "../machine/format/entry.js";
import type { RunEvent, TimedEvent } from "../machine/format/events.js";
import { diff, type Patch } from "../machine/format/patch.js";
import type { RunState } from "../machine/format/snapshot.js";
import { bytes } from "../util/json.js";
import type { Posted } from "./event-queue.js";
import type { Recorded } from "./journal.js";

const sinks = proxySinks<Sinks & { statelineMirror: { seed(seed: Seed): void } }>();

/** How far the worker's time for a decision may be from the workflow's. Deadlines count from it. */
const MAX_BEHIND_MS = 2000;
const MAX_AHEAD_MS = 100;
/** A mirror is forgotten after twice this. */
const MIRROR_LASTS_MS = 300_000;
const MAX_UNSENT = 50;
const MAX_SEED = 8_000_000;

export class Shortcut {
  /** The mark of the latest decision, if that came by the shortcut. */
  taken?: string;
  private mark?: string;
  private readonly offers = new WeakMap<RunEvent, Decided | null>();
  private read?: Decided["read"] & { source: Source };
  /** What the mirror is thought to hold, and what it lacks. This steers only the sink, so a replay need not agree. */
  private mirrored?: { mark: string; at: number; unsent: Patch[] };
  private isTooLarge = false;

  /** For a call that is about to start. It brings this worker's mirror up to date. */
  at(id: string, state: RunState): At | undefined {
    const { mark, mirrored } = this;
    if (mark === undefined) return undefined;
    if (mirrored?.mark !== mark && !this.isTooLarge && !workflowInfo().unsafe.isReplaying) {
      const known = mirrored && Date.now() - mirrored.at < MIRROR_LASTS_MS ? mirrored : undefined;
      const patches = JSON.stringify(known?.unsent ?? [diff(undefined, state)]);
      this.isTooLarge = patches.length > MAX_SEED;
      if (!this.isTooLarge) sinks.statelineMirror.seed({ from: known?.mark, mark, patches });
      this.mirrored = { mark, at: Date.now(), unsent: [] };
    }
    return { mark, id };
  }

  /** Hears of each outcome. `null` is for one that could have had a decision. With none, the mirror may be lost. */
  offer(event: RunEvent, decided: Decided | null | undefined): void {
    if (decided !== undefined) this.offers.set(event, decided);
    if (!decided) this.mirrored = undefined;
  }

  /** Most often the call has then been made by a worker that lacks the mirror. */
  hasStrayed(event: RunEvent): true | undefined {
    return this.offers.get(event) === null || undefined;
  }

  /**
   * The decision that came with this event, if it holds. None does while an input waits: the worker's time is earlier than
   * the input's, so a message would pass for the answer to a question that its sender has not seen.
   */
  take(
    state: RunState | undefined,
    { event, source }: Posted,
    timed: TimedEvent,
    isInputWaiting: boolean,
  ): Recorded | undefined {
    const decided = this.offers.get(event);
    if (!decided || decided.at !== this.mark || isInputWaiting) return undefined;
    const { now, entry, mark, read } = decided;
    if (now < timed.now - MAX_BEHIND_MS || now > timed.now + MAX_AHEAD_MS) return undefined;
    this.mark = this.taken = mark;
    this.read = read && { ...read, source: ["read", String(source?.[1])] };
    this.mirrored = workflowInfo().unsafe.isReplaying ? undefined : { mark, at: timed.now, unsent: [] };
    const then = { ...timed, now };
    return { event: then, entry, decision: decisionOf(entry, state, then), size: bytes(entry), mark };
  }

  /** Hears of each decision that went through the journal. */
  journalled({ mark, decision: { patch } }: Recorded, isNewWorker: boolean): void {
    this.mark = mark;
    this.read = this.taken = undefined;
    if (isNewWorker || (this.mirrored?.unsent.length ?? 0) >= MAX_UNSENT) this.mirrored = undefined;
    if (patch) this.mirrored?.unsent.push(patch);
  }

  /** The outcome of this call, if it is an `inline` read that has been made. */
  outcomeOf(id: string): Posted | undefined {
    if (this.read?.id !== id) return undefined;
    const event: RunEvent = { type: "tool", id, outcome: this.read.outcome };
    this.offer(event, this.read.decided);
    const { source } = this.read;
    this.read = undefined;
    return { event, source };
  }
}
