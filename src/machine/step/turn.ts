// The working copy of a run during one `step`, and what the step has to report.
import { own, type Definition, type Fn, type StateDef, type TextDef } from "../definition.js";
import { iso } from "../duration.js";
import type { Command } from "../events.js";
import { copy, deepFreeze, isRecord, put, type Fields } from "../json.js";
import { migrate } from "../migrate.js";
import type { Closed, Receipt, RunState, Snapshot, Visit } from "../snapshot.js";
import { messageOf, quote } from "../text.js";
import { threadOf, withThread, type Message, type Transcript } from "../transcript.js";
import type { TraceDetail, TraceEvent } from "../types/status.js";

/** Fields that are replaced and never changed in place, so that copies of a snapshot can share them. */
const SHARED = new Set([
  ...["data", "input", "inputs", "args", "result", "subject", "output", "answer", "lastCall", "undos", "error"],
  ...["inbox", "seen", "closed", "path", "replies", "aside", "visits", "usageByState", "usage", "view", "self"],
  ...["callCounts", "childCounts", "withoutUndo", "recorded"],
]);

function draftOf<T>(value: T): T {
  if (Array.isArray(value)) return value.map(draftOf) as T;
  if (!isRecord(value)) return value;
  const draft: Fields = {};
  for (const key in value) put(draft, key, SHARED.has(key) ? value[key] : draftOf(value[key]));
  return draft as T;
}

export class Turn {
  run: Snapshot;
  transcript: Transcript;
  trace: TraceEvent[] = [];
  commands: Command[] = [];
  /** Verdicts for updates, and for the parent. */
  readonly receipts: Record<"update" | "parent", Receipt[]> = { update: [], parent: [] };
  /** What closed in this step, here or in a descendant. */
  closed: Closed[] = [];
  /** The bytes of the tool results that have joined the transcript in this step. */
  resultBytes = 0;

  constructor(
    /** Undefined when the worker does not have this run's agent. */
    readonly definition: Definition | undefined,
    state: RunState,
    readonly now: number,
  ) {
    this.run = draftOf(migrate(state.snapshot));
    this.transcript = state.transcript;
  }

  get machine(): Definition {
    if (this.definition) return this.definition;
    throw new Error(
      `This worker has no agent named ${quote(this.run.self.agent)}. Export it from the agents module, or cancel the run if the name is a mistake.`,
    );
  }

  get visit(): Visit {
    return this.run.visit;
  }

  get state(): StateDef {
    const state = own(this.machine.states, this.run.state);
    if (state) return state;
    throw new Error(`The state ${quote(this.run.state)} is gone. Restore it, or map it to another with \`renamed\`.`);
  }

  /** Returns a function that takes back everything done from now on. */
  checkpoint(): () => void {
    const { transcript } = this;
    const [run, trace, commands, closed] = [draftOf(this.run), [...this.trace], [...this.commands], [...this.closed]];
    return () => void Object.assign(this, { run, transcript, trace, commands, closed });
  }

  note(detail: TraceDetail): void {
    this.trace.push({ seq: ++this.run.seq, at: iso(this.now), state: this.run.state, ...detail });
  }

  /** An id that is unique in the whole tree of runs. */
  mint(prefix: string): string {
    return `${prefix}${++this.run.serial}_${this.run.self.key.slice(-10)}`;
  }

  append(message: Message): void {
    const thread = threadOf(this.transcript);
    this.transcript = withThread(this.transcript, { ...thread, messages: [...thread.messages, message] });
  }

  /** Appends a message, but never between a model's call and its result. */
  interject(message: Message): void {
    if (this.visit.round) this.visit.aside = [...(this.visit.aside ?? []), message];
    else this.append(message);
  }

  /** Runs a machine function. It gets copies of `extra`, which it may change as it likes. */
  call(label: string, fn: Fn, extra: object = {}): unknown {
    const { data, visits, error, bug } = this.run;
    const scope = {
      data: deepFreeze(data),
      visits: Object.fromEntries(Object.keys(this.machine.states).map((name) => [name, own(visits, name) ?? 0])),
      // The move that met a bug is made again as of then. A policy guards a call that is made now.
      now: bug && !label.startsWith("policies.") ? bug.since : this.now,
      error: copy(error),
      ...copy(extra),
    };
    let value: unknown;
    try {
      value = fn(scope);
    } catch (cause) {
      throw new Error(`\`${label}\` threw: ${messageOf(cause)}`, { cause });
    }
    if (value instanceof Promise) {
      value.catch(() => undefined);
      throw new Error(`\`${label}\` returned a promise. Machine functions are synchronous; do I/O in a tool.`);
    }
    return value;
  }

  text(label: string, text: TextDef, extra?: object): string {
    const value = typeof text === "string" ? text : this.call(label, text, extra);
    if (typeof value !== "string") throw new Error(`\`${label}\` must return a string, not ${typeof value}.`);
    return value;
  }

  objection(label: string, fn: Fn | undefined, extra?: object): string | undefined {
    const value = fn && this.call(label, fn, extra);
    if (value === undefined || typeof value === "string") return value;
    throw new Error(`\`${label}\` must return what is wrong as a string, or undefined; not ${typeof value}.`);
  }
}
