// Compares a machine with one open run: what would a deploy do to it?
import { equal, own } from "../util/json.js";
import { messageOf, quote } from "../util/text.js";
import { error, warning, type ProblemCode } from "./definition/check/problem.js";
import { toolOf, type Definition } from "./definition/definition.js";
import { leadsBack } from "./definition/graph.js";
import { parse, parseStart } from "./definition/schema.js";
import type { Problem } from "./definition/types/contract.js";
import { childrenOf, toolsOf } from "./definition/uses.js";
import { assertRequirements, restore } from "./engine/detours.js";
import { RunDraft } from "./engine/draft.js";
import { edgeOf } from "./engine/exits.js";
import { denial } from "./engine/gate.js";
import { undoOf } from "./engine/undo.js";
import { lostCollector, upgradeState, upgradeWork } from "./engine/upgrade.js";
import { migrate } from "./format/migrate.js";
import type { Call, Snapshot } from "./format/snapshot.js";
import { KINDS } from "./states/kinds.js";

/** It works on a copy, with the same code that would carry the run over. */
export function checkRun(machine: Definition, stored: Snapshot, now: number): Problem[] {
  const snapshot = migrate(stored);
  const draft = new RunDraft(machine, { snapshot, transcript: { shared: { messages: [] } } }, now, KINDS);
  const where = { state: snapshot.state };
  const errors = (code: ProblemCode, find: () => string[] | void): Problem[] =>
    messagesOf(find).map((message) => error(code, message, where));

  const [upgradeError] = messagesOf(() => upgradeState(draft));
  const isGone = !own(machine.states, draft.run.state) || lostCollector(draft) !== undefined;
  if (upgradeError !== undefined) return [error(isGone ? "state-gone" : "data-misfit", upgradeError, where)];
  const changedWork = errors("call-changed", () => upgradeWork(draft));
  if (changedWork.length > 0) return changedWork;

  const pending = Object.entries(snapshot.visit.calls).filter(
    ([, call]) => call.effect && call.status !== "done" && !("batch" in snapshot.visit),
  );
  const problems = [
    ...errors("data-misfit", () => unfitInput(draft)),
    ...pending.flatMap(([id, call]) => errors("call-changed", () => changedCall(draft, id, call))),
    ...errors("call-changed", () => unfitChildren(draft)),
    ...snapshot.undos.flatMap((done) => errors("undo-changed", () => lostUndo(draft, done))),
    ...errors("detour-changed", () => brokenDetours(draft)),
    ...errors("event-misfit", () => unfitEvents(draft)),
  ];
  if (draft.run.visit.stop?.why === "restart" && !snapshot.visit.stop) {
    const message = `The state ${quote(draft.run.state)} is of another kind, or calls another tool. The run will drop what it waits for and enter it afresh.`;
    problems.push(warning("state-restarts", message, where));
  }
  if (problems.length > 0) return problems;
  return messagesOf(() => deniedCalls(draft)).map((message) => warning("call-denied", message, where));
}

/** A machine's functions and refinements may throw, which is a finding like any other. */
function messagesOf(find: () => string[] | void): string[] {
  try {
    return find() ?? [];
  } catch (cause) {
    return [messageOf(cause)];
  }
}

function unfitInput({ run: { start, memo }, machine: { contract } }: RunDraft): string[] {
  if (!start) return [];
  const { problem } = parseStart(contract, start.input, memo);
  return problem === undefined ? [] : [`The run has yet to start, and would fail on its input: ${problem}.`];
}

function changedCall(draft: RunDraft, id: string, { tool: name, args, effect }: Call): string[] {
  const because = (change: string): string[] => [
    `The pending call ${id} to ${name} ${change}. Keep the tool as it was until the call has run, and add the new one beside it.`,
  ];
  const tool = toolOf(draft.machine, name);
  if (!tool || (!draft.run.ending && !toolsOf(draft.state).includes(name))) return because("is no longer offered");
  const parsed = parse(tool.input, args, "args");
  if (parsed.problem !== undefined) return because(`no longer fits: ${parsed.problem}`);
  if (!equal(parsed.value, args)) return because("would get other arguments, and any approval would be asked again");
  return tool.effect === effect
    ? []
    : because(`was made when the tool was \`${effect}\`, and it is now \`${tool.effect}\``);
}

function deniedCalls(draft: RunDraft): string[] {
  return Object.entries(draft.run.visit.calls).flatMap(([id, { tool, args, effect, status }]) => {
    const objection = effect && (status === "new" || status === "asking") && denial(draft, { tool, args })?.message;
    return objection ? `The pending call ${id} to ${tool} would be denied, even once approved: ${objection}` : [];
  });
}

function unfitChildren(draft: RunDraft): string[] {
  const { visit } = draft.run;
  const batch = "batch" in visit && visit.batch;
  if (!batch || visit.stop) return [];
  const contracts = childrenOf(draft.state).map(({ contract }) => contract);
  for (const { agent, input } of batch.inputs.slice(batch.started)) {
    const { problem } = parse(contracts.find(({ name }) => name === agent)!.input, input, "input");
    if (problem !== undefined)
      return [`A child that has yet to start no longer fits the agent ${agent}: ${problem}. Widen its input.`];
  }
  return [];
}

function brokenDetours(draft: RunDraft): string[] {
  const { run, machine } = draft;
  for (const exit of run.exits ?? []) if (exit.why === "edge") edgeOf(draft, exit);
  if (!run.detours && !run.start && !run.ending && leadsBack(machine, run.state))
    return [
      `The state ${quote(run.state)} now leads to "$back", and the run is in no detour. Give the new state another name.`,
    ];
  return (run.detours ?? []).flatMap((caller) => {
    const copy = new RunDraft(machine, { snapshot: run, transcript: draft.transcript }, draft.now, KINDS);
    return messagesOf(() => {
      restore(copy, caller);
      assertRequirements(copy);
    }).map((message) => `"$back" could not return to ${quote(caller.state)}. ${message}`);
  });
}

function lostUndo(draft: RunDraft, done: Snapshot["undos"][number]): string[] {
  const { call, tool } = done;
  if (undoOf(draft, done) || toolOf(draft.machine, tool)?.effect === "read") return [];
  return [`Call ${call} to ${tool} could no longer be undone. Keep \`policies.${tool}.undo\`.`];
}

function unfitEvents({ run, machine }: RunDraft): string[] {
  const messages = run.inbox.flatMap(({ name, payload }) => {
    if (name === "message") return [];
    const schema = own(machine.contract.events, name);
    const problem = schema ? parse(schema, payload, "payload").problem : "the agent has no such event now";
    return problem ? `The waiting event ${quote(name)} no longer fits: ${problem}. Keep its schema.` : [];
  });
  return [...new Set(messages)];
}
