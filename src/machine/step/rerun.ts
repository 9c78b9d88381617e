// Under a workflow's retry policy, Temporal starts a run over after a time-out, with no memory of what it had done.
import { childrenOf, definitionOf, withDescendants, type Definition } from "../definition.js";
import { end } from "./ending.js";
import type { Turn } from "./turn.js";

const MESSAGE =
  "Temporal started this run again under a retry policy, which could repeat its writes, so it did nothing. " +
  "What the earlier attempt did was not undone. Start runs with no retry policy, and limit them with `budget.time`.";

/** Fails the run, unless it can only read. */
export function refuseRerun(turn: Turn): void {
  const { run, definition } = turn;
  if (run.ended || (definition && !canWrite(definition))) return;
  const failure = { kind: "input", code: "rerun", message: MESSAGE, state: run.state } as const;
  // What a rollover handed over is out of date: the earlier attempt went on from it.
  Object.assign(run, { error: failure, start: undefined, undos: [], withoutUndo: {}, approvals: {}, children: {} });
  turn.note({ type: "error", error: failure });
  end(turn, { outcome: "failed", reason: MESSAGE, failure });
}

function canWrite(machine: Definition): boolean {
  const descendants = withDescendants(Object.values(machine.states).flatMap(childrenOf)).map(definitionOf);
  const tools = [machine, ...descendants].flatMap(({ contract }) => Object.values(contract.tools ?? {}));
  return tools.some(({ effect }) => effect !== "read");
}
