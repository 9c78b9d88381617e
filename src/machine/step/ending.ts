// The end of a run: a final state, then the undoing of its calls where it did not complete.
import { toolOf, type FinalDef } from "../definition.js";
import { parse } from "../schema.js";
import type { Call, Ending } from "../snapshot.js";
import { clip, quote } from "../text.js";
import { firstCall, launch, policyOf } from "./calls.js";
import type { Turn } from "./turn.js";

export function beginFinal(turn: Turn, state: FinalDef): void {
  const { outcome = "completed" } = state;
  if (outcome === "completed") {
    const parsed = parse(turn.machine.contract.output, turn.call("output", state.output!), "output");
    if (parsed.problem !== undefined) throw new Error(`\`output\` does not fit the agent's output: ${parsed.problem}.`);
    return end(turn, { outcome, output: parsed.value });
  }
  const { error } = turn.run;
  const reason = state.reason === undefined ? error?.message : turn.text("reason", state.reason);
  end(turn, {
    outcome,
    reason: clip(reason ?? `The run ended in the state ${quote(turn.run.state)}.`, 10_000),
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
    if (call.error) noteNotUndone(turn, ending, call);
    delete visit.calls[id];
  } else if (ending.outcome !== "completed" && run.undos.length > 0) {
    undoLatest(turn);
  } else {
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

function undoLatest(turn: Turn): void {
  const { run } = turn;
  const { call: undoes, tool, args, result } = run.undos.at(-1)!;
  run.undos = run.undos.slice(0, -1);
  const { undo } = policyOf(turn, tool);
  if (!undo)
    return turn.note({ type: "ignored", reason: `Call ${undoes} was not undone: ${tool} has no \`undo\` now.` });

  const label = `policies.${tool}.undo.args`;
  const contract = toolOf(turn.machine, undo.tool)!;
  const parsed = parse(contract.input, turn.call(label, undo.args, { args, result }), "args");
  if (parsed.problem !== undefined)
    throw new Error(`\`${label}\` does not fit the tool ${undo.tool}: ${parsed.problem}.`);
  const id = turn.mint("c");
  const call: Call = { tool: undo.tool, args: parsed.value, effect: contract.effect, status: "new", undoes };
  turn.visit.calls[id] = call;
  turn.note({ type: "call", call: id, tool: call.tool, args: call.args, undoes });
  launch(turn, id, call);
}

/** A person has given the undo up. The run's own ending then says so. */
function noteNotUndone(turn: Turn, ending: Ending, { tool, undoes, error }: Call): void {
  const message = `Call ${undoes} was not undone by ${tool}: ${error?.message}`;
  turn.note({ type: "error", error: { kind: "tool", message, state: turn.run.state } });
  ending.reason = `${ending.reason ?? ""} ${message}`.trim();
}
