// Compares a machine with one open run: what would a deploy do to it?
import { own, toolOf, toolsOf, type Definition } from "../definition.js";
import { equal } from "../json.js";
import { parse } from "../schema.js";
import type { Snapshot } from "../snapshot.js";
import { Turn } from "../step/turn.js";
import { upgrade } from "../step/upgrade.js";
import { messageOf, quote } from "../text.js";
import type { Problem } from "../types/contract.js";
import { error, warning } from "./problem.js";

export function checkRun(machine: Definition, snapshot: Snapshot, now: number): Problem[] {
  const turn = new Turn(machine, { snapshot, transcript: { shared: { messages: [] } } }, now);
  const where = { state: snapshot.state };
  try {
    upgrade(turn);
  } catch (cause) {
    const state = own(machine.states, turn.run.state);
    const toolChanged =
      state?.kind === "action" && Object.values(snapshot.visit.calls).some(({ tool }) => tool !== state.tool);
    return [error(state ? (toolChanged ? "call-changed" : "data-misfit") : "state-gone", messageOf(cause), where)];
  }

  const problems = [...changedCalls(turn, snapshot), ...lostUndos(turn)].map((message) =>
    error("call-changed", message, where),
  );
  for (const { name, payload } of snapshot.inbox.filter(({ name }) => name !== "message")) {
    const schema = own(machine.contract.events, name);
    const problem = schema ? parse(schema, payload, "payload").problem : "the agent has no such event now";
    if (problem)
      problems.push(
        error("event-misfit", `The waiting event ${quote(name)} no longer fits: ${problem}. Keep its schema.`, where),
      );
  }
  if (turn.visit.stop?.why === "restart" && !snapshot.visit.stop) {
    const message = `The state ${quote(turn.run.state)} is of another kind, or calls another tool. The run will drop what it waits for and enter it afresh.`;
    problems.push(warning("state-restarts", message, where));
  }
  return problems;
}

function changedCalls(turn: Turn, { visit, ending }: Snapshot): string[] {
  const remedy = "Keep the tool as it was until the call has run, and add the new one beside it.";
  return Object.entries(visit.calls).flatMap(([id, { tool: name, args, effect, status }]) => {
    if (!effect || status === "done") return [];
    const tool = toolOf(turn.machine, name);
    const pending = `The pending call ${id} to ${name}`;
    if (!tool || (!ending && !toolsOf(turn.state).includes(name))) return `${pending} is no longer offered. ${remedy}`;
    const parsed = parse(tool.input, args, "args");
    if (parsed.problem !== undefined) return `${pending} no longer fits: ${parsed.problem}. ${remedy}`;
    if (!equal(parsed.value, args)) return `${pending} would get other arguments, and need approval again. ${remedy}`;
    return tool.effect === effect
      ? []
      : `${pending} was made when the tool was \`${effect}\`, and it is now \`${tool.effect}\`. ${remedy}`;
  });
}

function lostUndos({ run, machine }: Turn): string[] {
  return run.undos
    .filter(({ tool }) => !own(machine.policies, tool)?.undo)
    .map(({ call, tool }) => `Call ${call} to ${tool} could no longer be undone. Keep \`policies.${tool}.undo\`.`);
}
