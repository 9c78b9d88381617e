// Names for the parts of a run that hold from one playing to the next, as their ids do not.
import type { Status } from "../../machine/definition/types/status.js";
import type { Decision } from "../../machine/format/events.js";
import type { Snapshot } from "../../machine/format/snapshot.js";
import type { FileRef } from "../../interfaces/file.js";
import { digest } from "../../util/json.js";
import type { EntryOf, Target } from "./case.js";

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
