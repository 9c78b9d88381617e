// A case's timeline while it is played: which entry belongs to which call, and what is still to come.
import type { FileStore } from "../../interfaces/file-store.js";
import type { ModelCommand, ToolCommand, ToolOutcome } from "../../machine/format/events.js";
import { applyPatch } from "../../machine/format/patch.js";
import type { RunState } from "../../machine/format/snapshot.js";
import type { PromptContext } from "../../machine/format/transcript.js";
import type { CallCommand } from "../../runtime/dispatch.js";
import { equal, own } from "../../util/json.js";
import type { Question } from "../world/calls.js";
import { memoryFileStore } from "../world/file-store.js";
import type { SimulatedRun } from "../world/world.js";
import type { Case, Entry, EntryOf } from "./case.js";
import { nameOfStored } from "./names.js";

/** A call that a run has asked for, and that nobody has begun. `state` is the run as it was then. */
export interface HeldCall<C extends CallCommand = CallCommand> {
  run: SimulatedRun;
  command: C;
  state: RunState;
  /** Its place in the recording. */
  entry?: Entry;
  isAborted?: true;
}

export type HeldModelCall = HeldCall<ModelCommand>;

export class Recording {
  readonly entries: readonly Entry[];
  /** The entries that have been played, or that a call has claimed. */
  readonly used = new Set<Entry>();
  private readonly times = new Map<Entry, number>();
  private readonly contexts = new Map<string | undefined, PromptContext>();

  constructor(timeline: Case["timeline"], startedAt: number) {
    this.entries = timeline ?? [];
    let time = startedAt;
    for (const entry of this.entries) this.times.set(entry, (time += entry.after));
  }

  timeOf(entry: Entry): number {
    return this.times.get(entry)!;
  }

  /** The entry of a call that the run named `run` asks for, looking from the place `from`. */
  claim({ command, state }: HeldCall, run: string | undefined, from: number): Entry | undefined {
    for (let index = from; index < this.entries.length; index++) {
      const entry = this.entries[index]!;
      if (entry.run !== run || this.used.has(entry)) continue;
      const fits =
        command.type === "tool"
          ? isCallOf(entry, command)
          : entry.type === "model" && entry.state === state.snapshot.state && !entry.confirm === !command.confirm;
      if (!fits) continue;
      this.used.add(entry);
      return entry;
    }
    return undefined;
  }

  /** What the recorded request was made from. It must be asked of each model entry, in order. */
  subjectOf({ run, confirm, context }: EntryOf<"model">): Question["subject"] | undefined {
    if (!context) return confirm;
    try {
      this.contexts.set(run, applyPatch(this.contexts.get(run), context));
    } catch {
      // An earlier entry has been edited out. The case still plays, with no original request.
      this.contexts.delete(run);
    }
    const whole = this.contexts.get(run);
    return whole?.transcript?.brief?.tools && whole.transcript.shared?.messages ? whole : undefined;
  }

  /** For a run that has left its recording. A read may get the same result again, and a write never does. */
  resultFor(command: ToolCommand): ToolOutcome | undefined {
    const same = this.entries
      .filter((entry) => isCallOf(entry, command))
      .filter(({ outcome }) => outcome && !("aborted" in outcome));
    const entry = same.find((it) => !this.used.has(it)) ?? (command.effect === "read" ? same.at(-1) : undefined);
    if (entry) this.used.add(entry);
    return entry?.outcome;
  }
}

function isCallOf(entry: Entry, { tool, args }: ToolCommand): entry is EntryOf<"tool"> {
  return entry.type === "tool" && entry.tool === tool && equal(entry.args, args);
}

/** A store in memory that has the case's own files. */
export function storeOf({ files }: Case): FileStore {
  const memory = memoryFileStore();
  return {
    ...memory,
    get(stored, ...rest) {
      const bytes = own(files ?? {}, nameOfStored(stored));
      return bytes === undefined ? memory.get(stored, ...rest) : Promise.resolve(Buffer.from(bytes, "base64"));
    },
  };
}
