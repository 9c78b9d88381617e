// What one execution has seen: the run's state, its trace, and the patches from which past states are rebuilt.
// The shell fills it as it decides, and a client from history.
import type { TraceEvent } from "../machine/definition/types/status.js";
import type { Decision, RunEvent } from "../machine/format/events.js";
import { migrate } from "../machine/format/migrate.js";
import { stillOpen, type Opened } from "../machine/format/observation.js";
import { applyPatch, type Patch } from "../machine/format/patch.js";
import type { Answer, RunState, Snapshot } from "../machine/format/snapshot.js";
import { LIMITS, type Earlier, type PastPage, type TracePage } from "../machine/format/wire.js";
import { bytes } from "../util/json.js";

const TAIL_BYTES = 16_000;

/** What a record begins with after a rollover. */
export interface Carry {
  state: RunState;
  /** The end of the trace, so that a client that follows it misses nothing. */
  tail: TraceEvent[];
  /** The earlier executions, where the rest of the trace can be read. */
  earlier: Earlier[];
  opened?: Opened;
}

export class RunRecord {
  /** As it is stored, which in a replay may be in an earlier format. */
  state?: RunState;
  opened: Opened;
  readonly earlier: Earlier[];
  private readonly trace: TraceEvent[];
  readonly began?: RunState;
  private readonly patches: (Patch | undefined)[] = [];

  /** By step. */
  private readonly answers = new Map<number, Answer>();

  constructor(carry: Carry | undefined) {
    this.state = this.began = carry?.state;
    this.opened = carry?.opened ?? {};
    this.earlier = carry?.earlier ?? [];
    this.trace = [...(carry?.tail ?? [])];
  }

  /** In today's format. */
  get snapshot(): Snapshot | undefined {
    return this.state && migrate(this.state.snapshot);
  }

  get decisions(): number {
    return this.patches.length;
  }

  apply(cause: RunEvent, { patch, trace = [] }: Decision): RunState {
    const answered = trace.find((event) => event.type === "model");
    if (answered && cause.type === "model" && "answer" in cause.outcome)
      this.answers.set(answered.step, cause.outcome.answer);
    this.state = applyPatch(this.state, patch);
    this.patches.push(patch);
    this.opened = stillOpen(this.opened, trace, this.state.snapshot.self.id);
    for (const event of trace) this.trace.push(event);
    return this.state;
  }

  /** The trace events after the number `after`: as many as fit in `room` bytes, but at least one. */
  page(after: number, room: number = LIMITS.page * 0.8): TracePage {
    const last = this.state?.snapshot.seq ?? 0;
    const first = last - this.trace.length + 1;
    const events: TraceEvent[] = [];
    for (let index = Math.max(0, after + 1 - first); index < this.trace.length; index++) {
      if (room < Infinity) room -= bytes(this.trace[index]);
      if (room < 0 && events.length > 0) break;
      events.push(this.trace[index]!);
    }
    return { events, first, last, earlier: after + 1 < first ? this.earlier : [] };
  }

  eventsAfter(seq: number): TraceEvent[] {
    return this.trace.slice(Math.max(0, this.trace.length - (this.state!.snapshot.seq - seq)));
  }

  tail(): TraceEvent[] {
    let [start, room] = [this.trace.length, TAIL_BYTES];
    while (start > 0 && (room -= bytes(this.trace[start - 1])) >= 0) start--;
    return this.trace.slice(start);
  }

  /** The state after the first decision that reached the step. */
  past(step: number): PastPage {
    let state = this.began;
    if (state && state.snapshot.step >= step) return { earlier: this.earlier };
    for (const patch of this.patches) {
      state = applyPatch(state, patch);
      if (state.snapshot.step >= step) return { state, answer: this.answers.get(step), earlier: [] };
    }
    return { earlier: [] };
  }
}
