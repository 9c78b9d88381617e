// Compares a machine with one open run: what would a deploy do to it?
import { childrenOf, own, toolOf, toolsOf, type Definition } from "../definition.js";
import { equal } from "../json.js";
import { parse, parseStartInput } from "../schema.js";
import type { Call, Snapshot } from "../snapshot.js";
import { objectionTo } from "../step/calls.js";
import { undoOf } from "../step/ending.js";
import { Turn } from "../step/turn.js";
import { fitState, fitWork } from "../step/upgrade.js";
import { messageOf, quote } from "../text.js";
import type { Problem } from "../types/contract.js";
import { error, warning } from "./problem.js";

/** It works on a copy, with the same code that would carry the run over. */
export function checkRun(machine: Definition, snapshot: Snapshot, now: number): Problem[] {
  const turn = new Turn(machine, { snapshot, transcript: { shared: { messages: [] } } }, now);
  const where = { state: snapshot.state };
  const errors = (code: string, find: () => string[] | void): Problem[] =>
    messagesOf(find).map((message) => error(code, message, where));

  const [misfit] = messagesOf(() => fitState(turn));
  if (misfit !== undefined)
    return [error(own(machine.states, turn.run.state) ? "data-misfit" : "state-gone", misfit, where)];
  const changedWork = errors("call-changed", () => fitWork(turn));
  if (changedWork.length > 0) return changedWork;

  const pending = Object.entries(snapshot.visit.calls).filter(([, call]) => call.effect && call.status !== "done");
  const problems = [
    ...errors("data-misfit", () => unfitInput(turn)),
    ...pending.flatMap(([id, call]) => errors("call-changed", () => changedCall(turn, id, call))),
    ...errors("call-changed", () => unfitChildren(turn)),
    ...snapshot.undos.flatMap((done) => errors("undo-changed", () => lostUndo(turn, done))),
    ...errors("event-misfit", () => unfitEvents(turn)),
  ];
  if (turn.visit.stop?.why === "restart" && !snapshot.visit.stop) {
    const message = `The state ${quote(turn.run.state)} is of another kind, or calls another tool. The run will drop what it waits for and enter it afresh.`;
    problems.push(warning("state-restarts", message, where));
  }
  if (problems.length > 0) return problems;
  return messagesOf(() => deniedCalls(turn)).map((message) => warning("call-denied", message, where));
}

/** A machine's functions and refinements may throw, which is a finding like any other. */
function messagesOf(find: () => string[] | void): string[] {
  try {
    return find() ?? [];
  } catch (cause) {
    return [messageOf(cause)];
  }
}

function unfitInput({ run: { start }, machine: { contract } }: Turn): string[] {
  if (!start) return [];
  const { problem } = parseStartInput(contract.input, start.input);
  return problem === undefined ? [] : [`The run has yet to start, and would fail on its input: ${problem}.`];
}

function changedCall(turn: Turn, id: string, { tool: name, args, effect }: Call): string[] {
  const because = (change: string): string[] => [
    `The pending call ${id} to ${name} ${change}. Keep the tool as it was until the call has run, and add the new one beside it.`,
  ];
  const tool = toolOf(turn.machine, name);
  if (!tool || (!turn.run.ending && !toolsOf(turn.state).includes(name))) return because("is no longer offered");
  const parsed = parse(tool.input, args, "args");
  if (parsed.problem !== undefined) return because(`no longer fits: ${parsed.problem}`);
  if (!equal(parsed.value, args)) return because("would get other arguments, and any approval would be asked again");
  return tool.effect === effect
    ? []
    : because(`was made when the tool was \`${effect}\`, and it is now \`${tool.effect}\``);
}

function deniedCalls(turn: Turn): string[] {
  return Object.entries(turn.visit.calls).flatMap(([id, { tool, args, effect, status }]) => {
    const objection = effect && (status === "new" || status === "asking") && objectionTo(turn, tool, args);
    return objection ? `The pending call ${id} to ${tool} would be denied, even once approved: ${objection}` : [];
  });
}

function unfitChildren(turn: Turn): string[] {
  const { brood, stop } = turn.visit;
  if (!brood || stop) return [];
  const contracts = childrenOf(turn.state).map(({ contract }) => contract);
  for (const { agent, input } of brood.inputs.slice(brood.started)) {
    const { problem } = parse(contracts.find(({ name }) => name === agent)!.input, input, "input");
    if (problem !== undefined)
      return [`A child that has yet to start no longer fits the agent ${agent}: ${problem}. Widen its input.`];
  }
  return [];
}

function lostUndo(turn: Turn, done: Snapshot["undos"][number]): string[] {
  const { call, tool } = done;
  if (undoOf(turn, done) || toolOf(turn.machine, tool)?.effect === "read") return [];
  return [`Call ${call} to ${tool} could no longer be undone. Keep \`policies.${tool}.undo\`.`];
}

function unfitEvents({ run, machine }: Turn): string[] {
  const messages = run.inbox.flatMap(({ name, payload }) => {
    if (name === "message") return [];
    const schema = own(machine.contract.events, name);
    const problem = schema ? parse(schema, payload, "payload").problem : "the agent has no such event now";
    return problem ? `The waiting event ${quote(name)} no longer fits: ${problem}. Keep its schema.` : [];
  });
  return [...new Set(messages)];
}
