// The working copy of a run during one `step`, and what the step has to report.
import { iso } from "../../util/duration.js";
import { copy, deepFreeze, mapValues, own, type Fields } from "../../util/json.js";
import { messageOf, quote } from "../../util/text.js";
import { talksWithUser } from "../definition/audience.js";
import type { Definition, Fn, PolicyDef, TextDef } from "../definition/definition.js";
import { isChat } from "../definition/inheritance.js";
import type { StateDef } from "../definition/kinds/kind.js";
import type { Refusal, TraceDetail, TraceEvent } from "../definition/types/status.js";
import type { Command } from "../format/events.js";
import { migrate } from "../format/migrate.js";
import {
  modelVisit,
  type ChildBatch,
  type Closed,
  type Receipt,
  type RunState,
  type Snapshot,
  type Via,
  type Visit,
} from "../format/snapshot.js";
import { withMessage, type Message, type Transcript } from "../format/transcript.js";
import { wordingOf, type Wording } from "../prompt/sentences.js";
import type { Kinds } from "./kinds.js";

const MAX_REPLIES = 50;

/** What machine functions read of a run that can change under an approval. */
export type View = Pick<Snapshot, "data" | "files" | "region">;

export class RunDraft {
  /** The parts that `editableCopy` names may be changed in place. Any other must be replaced. */
  run: Snapshot;
  transcript: Transcript;
  /** The trace events of this step. */
  traced: TraceEvent[] = [];
  commands: Command[] = [];
  /** Whether each input was accepted, for the updates that wait and for the parent that forwarded it. */
  readonly receipts: Record<"update" | "parent", Receipt[]> = { update: [], parent: [] };
  /** The approvals and blocks that closed in this step, here or in a descendant. */
  closed: Closed[] = [];
  /** The bytes of the tool results that have joined the transcript in this step. */
  resultBytes = 0;
  /** The data and the files before this step. */
  readonly before: View;
  /** Gives a sentence for the model, in the machine's wording. */
  readonly sentence: Wording;

  constructor(
    /** Undefined when the worker does not have this run's agent. */
    readonly definition: Definition | undefined,
    state: RunState,
    readonly now: number,
    readonly kinds: Kinds,
  ) {
    this.run = editableCopy(migrate(state.snapshot));
    this.before = state.snapshot;
    this.transcript = state.transcript;
    this.sentence = wordingOf(definition?.sentences);
  }

  get machine(): Definition {
    if (this.definition) return this.definition;
    throw new Error(
      `This worker has no agent named ${quote(this.run.self.agent)}. Export it from the agents module, or cancel the run if the name is a mistake.`,
    );
  }

  get state(): StateDef {
    const state = own(this.machine.states, this.run.state);
    if (state) return state;
    throw new Error(`The state ${quote(this.run.state)} is gone. Restore it, or map it to another with \`renamed\`.`);
  }

  /** A state that the run has passed, and that this machine does not have. */
  get lostState(): string | undefined {
    return Object.keys(this.run.passed).findLast((state) => !own(this.machine.states, state));
  }

  policyOf(tool: string): PolicyDef {
    return own(this.machine.policies, tool) ?? {};
  }

  /** Returns a function that takes back everything done from now on. */
  checkpoint(): () => void {
    const { transcript } = this;
    const [run, traced, commands, closed] = [
      editableCopy(this.run),
      [...this.traced],
      [...this.commands],
      [...this.closed],
    ];
    return () => void Object.assign(this, { run, transcript, traced, commands, closed });
  }

  trace(detail: TraceDetail): void {
    this.traced.push({ seq: ++this.run.seq, at: iso(this.now), state: this.run.state, ...detail });
  }

  /** An id that is unique in the whole tree of runs. */
  nextId(prefix: string): string {
    return `${prefix}${++this.run.serial}_${this.run.self.key.slice(-10)}`;
  }

  append(message: Message): void {
    this.transcript = withMessage(this.transcript, message);
  }

  /** Whether the model of this visit talks with the user. */
  isTalking(visit: Visit): boolean {
    return visit === this.run.visit.side || isChat(own(this.definition?.states, this.run.state));
  }

  /** Appends what a model wrote in this visit, or what answers that. If a chat may not read it, it reads `forChat`. */
  appendTurn(visit: Visit, message: Message, forChat?: string): void {
    const isForAll = this.isTalking(visit) || (this.definition && !talksWithUser(this.definition));
    const state = own(this.definition?.states, this.run.state);
    const isScratch = visit === this.run.visit && state?.kind === "model" && state.context === "scratch";
    this.append({
      ...message,
      ...(!isForAll && { internal: true }),
      ...((!isForAll || isScratch) && forChat !== undefined && { forChat }),
      ...(isScratch && ("calls" in message || "call" in message) && { scratch: this.run.state }),
    });
  }

  /** Appends a message, but never between a model's call and its result. */
  appendAfterRound(message: Message): void {
    const visit = modelVisit(this.run);
    if (visit?.round) visit.aside = [...(visit.aside ?? []), message];
    else this.append(message);
  }

  /** Says something to the user in the agent's name, and adds it to the transcript. An empty text is left unsaid. */
  say(text: string, approval?: string, asksValues = false): void {
    if (text === "") return;
    this.reply(text, approval === undefined ? {} : { approval });
    this.appendAfterRound({ role: "assistant", text, ...(asksValues && { asksValues }) });
  }

  /** Says something to the user. `by` is a member of staff, and `approval` the one whose question it is. */
  reply(text: string, about: { by?: string; approval?: string } = {}): void {
    this.run.replies = [...this.run.replies, text].slice(-MAX_REPLIES);
    this.trace({ type: "reply", text, ...about });
    // What counts now is whether this one arrives.
    if (this.run.undelivered?.retrying === false) delete this.run.undelivered;
  }

  /** Tells the sender whether its input was accepted. A signal has no reply, so its refusal goes in the trace. */
  acknowledge({ via, ticket }: { via: Via; ticket?: string }, refusal?: Refusal): void {
    if (via !== "signal" && ticket !== undefined) this.receipts[via].push({ ticket, ...(refusal && { refusal }) });
    else if (refusal)
      this.trace({ type: "ignored", reason: `A signal was refused (${refusal.code}): ${refusal.message}` });
  }

  /** Runs one of the machine's functions, which `label` names in errors. It gets a copy of `extra` beside its scope. */
  runUserFunction(label: string, fn: Fn, extra: object = {}, { data, files = [], region }: View = this.run): unknown {
    const { visits, error, bug, memo = {} } = this.run;
    const { states, groups = {} } = this.machine;
    const scope = {
      data: deepFreeze(data),
      visits: Object.fromEntries([
        ...Object.keys(states).map((name) => [name, own(visits, name) ?? 0]),
        ...Object.entries(groups).map(([name, { initial }]) => [name, own(visits, initial) ?? 0]),
      ]) as Fields,
      // The move that met a bug is made again as of then. A policy guards a call that is made now.
      now: bug && !label.startsWith("policies.") ? bug.since : this.now,
      error: copy(error),
      memo: deepFreeze(memo),
      files: deepFreeze(files),
      timeZone: region?.timeZone,
      locale: region?.locale,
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

  /** The value of an option that is a string, or a function that returns one. */
  userText(label: string, text: TextDef, extra?: object): string {
    const value = typeof text === "string" ? text : this.runUserFunction(label, text, extra);
    if (typeof value !== "string") throw new Error(`\`${label}\` must return a string, not ${typeof value}.`);
    return value;
  }

  /** Runs a function such as `verify` or `deny`, which returns what is wrong, if anything is. */
  userObjection(label: string, fn: Fn | undefined, extra?: object): string | undefined {
    const value = fn && this.runUserFunction(label, fn, extra);
    if (value === undefined || typeof value === "string") return value;
    throw new Error(`\`${label}\` must return what is wrong as a string, or undefined; not ${typeof value}.`);
  }
}

/** Copies the small parts of a snapshot that the engine changes in place. The rest, such as the data, is shared. */
function editableCopy(run: Snapshot): Snapshot {
  return {
    ...copyFields(run, "family", "spent", "bug", "ending"),
    visit: editableVisit(run.visit),
    approvals: mapValues(run.approvals, (open) => ({ ...open, votes: [...open.votes] })),
    grants: run.grants.map((grant) => ({ ...grant })),
    children: mapValues(run.children, (child) => copyFields(child, "forwarded")),
  };
}

export function editableVisit<V extends Visit>(original: V): V {
  const visit = { ...original, calls: mapValues(original.calls, (call) => ({ ...call })) };
  if ("round" in visit && visit.round) visit.round = { ...visit.round };
  if ("batch" in visit && visit.batch) visit.batch = copyFields(visit.batch as ChildBatch, "outcomes");
  if (visit.side) visit.side = editableVisit(visit.side);
  return visit;
}

/** A shallow copy, in which the named fields are shallow copies too. */
function copyFields<T extends object>(value: T, ...fields: (keyof T)[]): T {
  const result = { ...value };
  for (const field of fields) if (result[field]) result[field] = { ...result[field] };
  return result;
}
