// Makes a case of a run's decisions.
import { filesIn, type FileRef } from "../../interfaces/file.js";
import type { Decision, TimedEvent } from "../../machine/format/events.js";
import { diff } from "../../machine/format/patch.js";
import type { RunState } from "../../machine/format/snapshot.js";
import type { PromptContext } from "../../machine/format/transcript.js";
import { INPUT_NAMES, type InputName } from "../../machine/format/wire.js";
import { statusOf } from "../../machine/view/status.js";
import { iso } from "../../util/duration.js";
import { codedError } from "../../util/errors.js";
import { isRecord } from "../../util/json.js";
import { quote } from "../../util/text.js";
import { questionOf } from "../world/calls.js";
import { overWire } from "../world/wire.js";
import type { Case, Entry, EntryOf } from "./case.js";
import { endOf, nameOfStored, RunNames, targetsOf } from "./names.js";

/** `state` is the run after the decision, in today's format. */
export interface Decided {
  event: TimedEvent;
  decision: Decision;
  state: RunState;
}

interface Noted {
  at: number;
  entry: Entry;
  context?: PromptContext;
}

/** What is kept of one run while its decisions are read. */
interface Thread {
  state: RunState;
  now: number;
  /** The `seq` of each reply. */
  replies: number[];
  /** The calls that have yet to end, by id. */
  calls: Map<string, Omit<Noted, "at">>;
  /** The entries of updates, by ticket. */
  updates: Map<string, Entry>;
}

/** It takes the decisions of a run and its descendants. Those of each run are in order, and follow the one that started it. */
export function caseOf(decisions: Iterable<Decided>): Case {
  const [names, threads] = [new RunNames(), new Map<string, Thread>()];
  const [cancelledByParent, refused] = [new Set<string>(), new Set<Entry | undefined>()];
  const noted: Noted[] = [];
  let first: TimedEvent | undefined;

  for (const { event, decision, state } of decisions) {
    const { id } = state.snapshot.self;
    const run = names.of(id);
    const thread: Thread = threads.get(id) ?? {
      state,
      now: event.now,
      replies: [],
      calls: new Map(),
      updates: new Map(),
    };
    first ??= event;
    thread.now = Math.max(thread.now, event.now);
    const found = event.type === "cancel" && cancelledByParent.has(id) ? undefined : entryOf(event, thread, run);
    if (found) noted.push({ ...found, at: thread.now });

    for (const { ticket, refusal } of decision.receipts ?? []) if (refusal) refused.add(thread.updates.get(ticket));
    for (const { type, seq } of decision.trace ?? []) if (type === "reply") thread.replies.push(seq);
    for (const command of decision.commands ?? []) {
      const place = { after: 0, run, state: state.snapshot.state };
      if (command.type === "cancelChild") cancelledByParent.add(command.run);
      else if (command.type === "tool")
        thread.calls.set(command.id, { entry: { type: "tool", ...place, tool: command.tool, args: command.args } });
      else if (command.type === "model") {
        const { subject } = questionOf(command, state);
        const entry = { type: "model", ...place, confirm: command.confirm } as const;
        thread.calls.set(command.id, { entry, ...("transcript" in subject && { context: subject }) });
      }
    }
    names.hear(id, decision);
    threads.set(id, Object.assign(thread, { state }));
  }

  const [root] = threads.values();
  if (first?.type !== "start" || !root) {
    const why = first?.type === "fork" ? "it is a fork" : "its start is no longer kept";
    throw codedError("invalid-argument", `The run ${quote(root?.state.snapshot.self.id ?? "")} makes no case: ${why}.`);
  }
  const { self, memo } = root.state.snapshot;
  const end = endOf(root.state.snapshot);
  const ordered = noted.filter(({ entry }) => !refused.has(entry)).sort((a, b) => a.at - b.at);
  const at = ordered.at(-1)?.at ?? first.now;
  const unended = [...threads.values()].flatMap(({ calls }) => [...calls.values()].map((call) => ({ ...call, at })));
  return overWire({
    id: self.id,
    agent: self.agent,
    input: first.input,
    memo: memo ?? first.memo,
    ...(end.outcome === "completed" ? { expect: end.output } : { ends: { state: end.state, outcome: end.outcome } }),
    startedAt: iso(first.now),
    key: self.key,
    timeline: timelineOf([...ordered, ...unended, { at, entry: { type: "end", after: 0, ...end } }], first.now),
  });
}

/** Undefined for what the runs of a family tell each other, and for Stateline's own events. */
function entryOf(event: TimedEvent, thread: Thread, run: string | undefined): Omit<Noted, "at"> | undefined {
  const place = { after: 0, run };
  switch (event.type) {
    case "wake":
      return { entry: { type: "timer", ...place } };
    case "cancel":
      return { entry: { type: "cancel", ...place, by: event.by } };
    case "opened": {
      const call = thread.calls.get(event.id)?.entry;
      const { workflow, target } = event;
      return call?.type === "tool" ? { entry: { ...call, type: "opened", workflow, target } } : undefined;
    }
    case "model":
    case "tool": {
      const call = thread.calls.get(event.id);
      thread.calls.delete(event.id);
      return call && { ...call, entry: { ...call.entry, outcome: event.outcome } as Entry };
    }
    case "input": {
      const entry = inputOf(event, thread, run);
      if (entry && event.ticket !== undefined) thread.updates.set(event.ticket, entry);
      return entry && { entry };
    }
    default:
      return undefined;
  }
}

function inputOf(
  event: Extract<TimedEvent, { type: "input" }>,
  { state: { snapshot }, replies }: Thread,
  run: string | undefined,
): EntryOf<"input"> | undefined {
  const name = event.name as InputName;
  if (event.via === "parent" || !isRecord(event.body) || !INPUT_NAMES.includes(name)) return undefined;
  const { seen: given, ...body } = event.body;
  const seen = typeof given === "number" ? given : event.seen;
  const answered = body.approval ?? body.call;
  const [, target] = (answered !== undefined && targetsOf(statusOf(snapshot)).find(([id]) => id === answered)) || [];
  return {
    ...{ type: "input", after: 0, run, state: snapshot.state, name, body, target },
    late: Math.max(0, event.now - (event.sentAt ?? event.now)) || undefined,
    unseen: seen === undefined ? undefined : replies.filter((seq) => seq > seen).length,
    signal: event.via === "signal" || undefined,
  };
}

/** Each request holds the ones before it, so only its change is kept. */
function timelineOf(noted: Noted[], startedAt: number): Entry[] {
  const contexts = new Map<string | undefined, PromptContext>();
  let last = startedAt;
  return noted.map(({ at, entry, context }) => {
    const after = Math.max(0, at - last);
    last += after;
    if (!context) return { ...entry, after };
    const change = diff(contexts.get(entry.run), context) ?? {};
    contexts.set(entry.run, context);
    return { ...entry, after, context: change };
  });
}

/** Adds the bytes of the files that are in a store, so that the case outlasts its run. */
export async function withStoredFiles(found: Case, load: (file: FileRef) => Promise<Uint8Array>): Promise<Case> {
  const files: Record<string, string> = {};
  for (const file of filesIn([found.input, found.timeline]))
    if (file.stored) files[nameOfStored(file.stored)] ??= Buffer.from(await load(file)).toString("base64");
  return Object.keys(files).length > 0 ? { ...found, files } : found;
}
