// Names for the parts of a run that hold from one playing to the next, as their ids do not.
import { definitionOf } from "../../machine/definition/definition.js";
import type { Agent } from "../../machine/definition/types/contract.js";
import type { Status } from "../../machine/definition/types/status.js";
import { withDescendants } from "../../machine/definition/uses.js";
import type { Decision } from "../../machine/format/events.js";
import type { Snapshot } from "../../machine/format/snapshot.js";
import type { FileRef } from "../../interfaces/file.js";
import { digest, own } from "../../util/json.js";
import type { Case, Entry, EntryOf, Target } from "./case.js";

/** The root has no name. Its second child of the agent `payer` is "payer#2", and a child of that "payer#2/clerk#1". */
export class RunNames {
  private readonly names = new Map<string, string>();
  private readonly counts = new Map<string, number>();

  /** Takes in each decision of each run, a parent's before its child's. */
  hear(run: string, { commands = [] }: Decision): void {
    for (const command of commands) {
      if (command.type !== "startChild") continue;
      const stem = [this.of(run), command.agent].filter(Boolean).join("/");
      this.counts.set(stem, (this.counts.get(stem) ?? 0) + 1);
      this.names.set(command.run, `${stem}#${this.counts.get(stem)}`);
    }
  }

  of(run: string): string | undefined {
    return this.names.get(run);
  }
}

/** Applies the machines' `renamed`, so that a case outlasts the name of a state, as a run does. */
export function withTodaysStates(found: Case, agent: Agent): Case {
  const family = withDescendants([agent]);
  const rename = (state: string, run?: string): string => {
    const owner =
      run === undefined ? agent : family.find(({ contract }) => contract.name === /([^/]*)#\d+$/.exec(run)?.[1]);
    return own(owner && definitionOf(owner).renamed, state) ?? state;
  };
  const timeline = found.timeline?.map((entry): Entry => {
    if (!("state" in entry)) return entry;
    const state = rename(entry.state, entry.run);
    if (entry.type !== "input" || entry.target?.state === undefined) return { ...entry, state };
    return { ...entry, state, target: { ...entry.target, state: rename(entry.target.state, entry.run) } };
  });
  const ends = found.ends?.state === undefined ? found.ends : { ...found.ends, state: rename(found.ends.state) };
  return { ...found, timeline, ends };
}

/** All that an input can answer by its id. */
export function targetsOf({ approvals, standing = [], blocked, openCalls = [] }: Status): [string, Target][] {
  const pair = (id: string, target: Target): [string, Target] => [id, target];
  return [
    ...approvals.map(({ id, state, tool, subject }) => pair(id, { kind: "approval", state, tool, subject })),
    ...standing.map(({ id, tool }) => pair(id, { kind: "standing", tool })),
    ...(blocked?.kind === "call"
      ? [pair(blocked.call, { kind: "block", tool: blocked.tool, subject: blocked.args })]
      : []),
    ...openCalls.map(({ call, tool, args }) => pair(call, { kind: "call", tool, subject: args })),
  ];
}

export function nameOfStored({ claim }: NonNullable<FileRef["stored"]>): string {
  return digest(claim);
}

export function endOf({ state, ended, ending }: Snapshot): Pick<EntryOf<"end">, "state" | "outcome" | "output"> {
  return ended && ending ? { state, outcome: ending.outcome, output: ending.output } : { state, outcome: "open" };
}
