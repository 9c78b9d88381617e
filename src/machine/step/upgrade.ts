// Fits a run that an earlier version of its machine left to today's.
import {
  childrenOf,
  own,
  type ActionDef,
  type ChildDef,
  type Definition,
  type ParallelDef,
  type StateDef,
} from "../definition.js";
import { millis } from "../duration.js";
import { formatPath, identical, type Fields } from "../json.js";
import { droppedField } from "../schema.js";
import type { Snapshot } from "../snapshot.js";
import { listOf, quote } from "../text.js";
import { addUsage, NO_USAGE } from "../usage.js";
import { firstCall } from "./calls.js";
import { parseData, setData } from "./data.js";
import { stop } from "./stop.js";
import type { Turn } from "./turn.js";

/** The machine that each value of `data` is known to fit. It only saves work. */
const fitted = new WeakMap<Fields, Definition>();

/** Throws where the run cannot go on with this machine. It changes nothing where the machine is the same. */
export function upgrade(turn: Turn): void {
  fitState(turn);
  fitWork(turn);
}

/** The state's name, and the data. */
export function fitState(turn: Turn): void {
  const { run, machine } = turn;
  if (run.start || run.ending) return;
  const storedName = run.state;
  rename(run, machine);
  fitData(turn, turn.state, storedName);
}

/** What the state has under way. */
export function fitWork(turn: Turn): void {
  const { run, visit } = turn;
  if (run.start || run.ending || visit.stop) return;
  const { state } = turn;
  if (state.kind !== visit.kind) return stop(turn, { why: "restart" });
  if (!visit.begun) return;
  fitTimer(turn, state);
  if (state.kind === "action") fitCall(turn, state);
  if (state.kind === "child" || state.kind === "parallel") fitChildren(turn, state);
}

/** A timer that is running keeps its time. One that the state has gained starts now, and one that it has lost stops. */
function fitTimer({ visit, now }: Turn, state: StateDef): void {
  const counts = state.kind === "model" && state.chat ? visit.listening : state.kind !== "approval";
  if (counts && state.timeout) visit.deadline ??= now + millis(state.timeout.after);
  else delete visit.deadline;
}

function fitCall(turn: Turn, state: ActionDef): void {
  const call = firstCall(turn)?.[1];
  if (call?.tool === state.tool) return;
  if (!call || call.status === "new" || call.status === "asking") return stop(turn, { why: "restart" });
  throw new Error(
    `The state has called ${call.tool}, which is no longer its tool. Restore it until such runs have moved on.`,
  );
}

/** The state's `update` would be given results that it was not written for. */
function fitChildren({ visit }: Turn, state: ChildDef | ParallelDef): void {
  const label = (agent: string, branch?: string): string => (branch === undefined ? agent : `${branch}: ${agent}`);
  const started = new Set(visit.brood?.inputs.map(({ agent, branch }) => label(agent, branch)));
  const branches = state.kind === "parallel" && state.agents ? Object.keys(state.agents) : [];
  const wanted = childrenOf(state).map(({ contract }, index) => label(contract.name, branches[index]));
  if (started.size === 0 || (started.size === wanted.length && wanted.every((it) => started.has(it)))) return;
  throw new Error(
    `The state has started other children (${listOf([...started])}) than it now names (${listOf(wanted)}). Restore them until such runs have moved on.`,
  );
}

function rename(run: Snapshot, { renamed, states }: Definition): void {
  if (!renamed) return;
  const isOld = (name: string): boolean => !own(states, name) && own(renamed, name) !== undefined;
  if (!Object.keys(run.visits).some(isOld)) return;
  const current = (name: string): string => (isOld(name) ? renamed[name]! : name);
  const merge = <T>(record: Record<string, T>, none: T, add: (a: T, b: T) => T): Record<string, T> => {
    const merged: Record<string, T> = {};
    for (const [name, value] of Object.entries(record))
      merged[current(name)] = add(own(merged, current(name)) ?? none, value);
    return merged;
  };
  run.state = current(run.state);
  run.path = run.path.map(current);
  // Where the run has been in both states, passing the old one does not vouch for the other.
  const passed = run.passed.filter((name) => !isOld(name) || !own(run.visits, current(name)));
  run.passed = [...new Set(passed.map(current))].filter((name) => name !== run.state);
  if (run.error) run.error = { ...run.error, state: current(run.error.state) };
  run.visits = merge(run.visits, 0, (a, b) => a + b);
  run.usageByState = merge(run.usageByState, NO_USAGE, addUsage);
  for (const approval of Object.values(run.approvals)) approval.state = current(approval.state);
}

function fitData(turn: Turn, state: StateDef, storedName: string): void {
  const { run, machine } = turn;
  if (fitted.get(run.data) === machine) return;
  const parsed = parseData(machine, run.data);
  const problem = parsed.problem ?? lostField(run.data, parsed.value) ?? unmetRequirement(run, state, parsed.value);
  if (problem === undefined && "value" in parsed) {
    if (!identical(parsed.value, run.data)) run.data = parsed.value;
  } else if (machine.migrate) {
    const migrate = (): unknown =>
      machine.migrate!(JSON.parse(JSON.stringify({ data: run.data, state: storedName })) as object);
    setData(turn, "migrate", turn.call("migrate", migrate));
    const unmet = unmetRequirement(run, state, run.data);
    if (unmet) throw new Error(`After \`migrate\`, ${unmet}.`);
  } else {
    throw new Error(
      `The stored data no longer fits: ${problem}. Give a new field a default, or mend the data with \`migrate\`.`,
    );
  }
  fitted.set(run.data, machine);
}

/** A model state is not held to a field that its own updates may have cleared. */
function unmetRequirement(run: Snapshot, state: StateDef, data: Fields): string | undefined {
  const mayClear = (field: string): boolean =>
    state.kind === "model" && Boolean(state.onTool ?? state.collect?.includes(field));
  const unset = state.requires?.find((field) => own(data, field) === undefined && !mayClear(field));
  return unset === undefined ? undefined : `the state ${quote(run.state)} requires data.${unset}, which is not set`;
}

/** Stored data must not be lost in silence. */
function lostField(stored: Fields, parsed: Fields): string | undefined {
  const path = droppedField(stored, parsed, () => true);
  return path && `${formatPath("data", path)} is not in the schema`;
}
