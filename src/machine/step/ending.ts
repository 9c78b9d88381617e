// The end of a run: a final state, then the undoing of its calls where it did not complete.
import { own, toolOf, type FinalDef } from "../definition.js";
import { parse } from "../schema.js";
import type { Call, Ending, Snapshot } from "../snapshot.js";
import { clip, quote } from "../text.js";
import { firstCall, launch, policyOf } from "./calls.js";
import type { Turn } from "./turn.js";

const MAX_REASON = 10_000;

export function beginFinal(turn: Turn, state: FinalDef): void {
  const { outcome = "completed" } = state;
  if (outcome === "completed") {
    const parsed = parse(turn.machine.contract.output, turn.call("output", state.output!), "output");
    if (parsed.problem !== undefined) throw new Error(`\`output\` does not fit the agent's output: ${parsed.problem}.`);
    return end(turn, { outcome, output: parsed.value });
  }
  const { timedOut } = turn.visit;
  const error = turn.run.errorIsPast ? undefined : turn.run.error;
  const after = timedOut === undefined ? "" : `, after ${quote(timedOut)} timed out`;
  const reason = state.reason === undefined ? error?.message : turn.text("reason", state.reason);
  end(turn, {
    outcome,
    reason: clip(reason ?? `The run ended in the state ${quote(turn.run.state)}${after}.`, MAX_REASON),
    failure: error,
  });
}

export function end(turn: Turn, ending: Ending): void {
  turn.run.ending = ending;
  turn.run.visit = { kind: "final", begun: true, calls: {} };
}

export function advanceEnding(turn: Turn, ending: Ending): boolean {
  const { run, visit } = turn;
  const [id, call] = firstCall(turn) ?? [];
  if (id !== undefined && call) {
    if (call.status !== "done") return false;
    // Only a person's answer ends an undo with an error: it has been given up.
    if (call.error)
      noteNotUndone(turn, ending, `Call ${call.undoes} was not undone by ${call.tool}: ${call.error.message}`);
    delete visit.calls[id];
  } else if (ending.outcome !== "completed" && run.undos.length > 0) {
    undoLatest(turn, ending);
  } else {
    if (ending.outcome !== "completed") noteEarlierWrites(turn, ending);
    for (const { name, payload } of run.inbox) {
      const what = name === "message" ? `The message ${quote(payload as string)}` : `The event ${quote(name)}`;
      turn.note({ type: "ignored", reason: `${what} was still in the inbox when the run ended.` });
    }
    run.inbox = [];
    run.ended = true;
    turn.note({ type: "ended", outcome: ending.outcome });
    turn.commands.push({ type: "finish", ending: { ...ending } });
  }
  return true;
}

function undoLatest(turn: Turn, ending: Ending): void {
  const { run } = turn;
  const done = run.undos.at(-1)!;
  run.undos = run.undos.slice(0, -1);
  const call = undoOf(turn, done);
  if (call) {
    const id = turn.mint("c");
    turn.visit.calls[id] = call;
    turn.note({ type: "call", call: id, tool: call.tool, args: call.args, undoes: done.call });
    launch(turn, id, call);
  } else if (toolOf(turn.machine, done.tool)?.effect !== "read") {
    noteNotUndone(turn, ending, `Call ${done.call} was not undone: ${done.tool} has no \`undo\` now.`);
  }
}

/** A run keeps a call's arguments and result only if there is an `undo` to use them. */
function noteEarlierWrites(turn: Turn, ending: Ending): void {
  for (const [tool, count] of Object.entries(turn.run.withoutUndo ?? {})) {
    if (!own(turn.definition?.policies, tool)?.undo) continue;
    const calls = count === 1 ? `A call to ${tool} was` : `${count} calls to ${tool} were`;
    noteNotUndone(turn, ending, `${calls} not undone: the tool had no \`undo\` then. The trace has the arguments.`);
  }
}

/** The call that reverses an earlier one, if the machine has one for it. */
export function undoOf(turn: Turn, { call: undoes, tool, args, result }: Snapshot["undos"][number]): Call | undefined {
  const { undo } = policyOf(turn, tool);
  if (!undo) return undefined;
  const label = `policies.${tool}.undo.args`;
  const contract = toolOf(turn.machine, undo.tool)!;
  const parsed = parse(contract.input, turn.call(label, undo.args, { args, result }), "args");
  if (parsed.problem !== undefined)
    throw new Error(`\`${label}\` does not fit the tool ${undo.tool}: ${parsed.problem}.`);
  return { tool: undo.tool, args: parsed.value, effect: contract.effect, status: "new", undoes };
}

/** Temporal keeps no reason for a cancel, so there the status says it. A failed run's status keeps its cause. */
function noteNotUndone(turn: Turn, ending: Ending, message: string): void {
  const { run } = turn;
  const error = { kind: "tool", code: "not-undone", message, state: run.state } as const;
  turn.note({ type: "error", error });
  if (ending.outcome === "cancelled" || !run.error) run.error = error;
  ending.reason = clip(`${ending.reason ?? ""} ${message}`.trim(), 2 * MAX_REASON);
}
