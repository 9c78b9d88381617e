// Under a workflow's retry policy, Temporal starts a run over after a time-out, with no memory of what it had done.
import { definitionOf, type Definition } from "../definition/definition.js";
import { childrenOf, withDescendants } from "../definition/uses.js";
import type { RunDraft } from "./draft.js";
import { end } from "./undo.js";

const MESSAGE =
  "Temporal started this run again under a retry policy, which could repeat its writes, so it did nothing. " +
  "What the earlier attempt did was not undone. Start runs with no retry policy, and limit them with `budget.time`.";

/** Fails the run, unless it can only read. */
export function refuseRerun(draft: RunDraft): void {
  const { run, definition } = draft;
  if (run.ended || (definition && onlyReads(definition))) return;
  const failure = { kind: "input", code: "rerun", message: MESSAGE, state: run.state } as const;
  // What a rollover handed over is out of date: the earlier attempt went on from it.
  Object.assign(run, { error: failure, start: undefined, undos: [], withoutUndo: {}, approvals: {}, children: {} });
  draft.trace({ type: "error", error: failure });
  end(draft, { outcome: "failed", reason: MESSAGE, failure });
}

function onlyReads(machine: Definition): boolean {
  const all = [machine, ...withDescendants(Object.values(machine.states).flatMap(childrenOf)).map(definitionOf)];
  return all.every(({ contract: { tools = {} } }) => Object.values(tools).every(({ effect }) => effect === "read"));
}
