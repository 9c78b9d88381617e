// Fits a run that an earlier version of its machine left to today's.
import { own, type Definition } from "../definition.js";
import { equal, formatPath, isRecord, type Fields } from "../json.js";
import type { Snapshot } from "../snapshot.js";
import { quote } from "../text.js";
import { addUsage, NO_USAGE } from "../usage.js";
import { firstCall } from "./calls.js";
import { parseData, setData } from "./data.js";
import { stop } from "./stop.js";
import type { Turn } from "./turn.js";

/** The machine that each value of `data` is known to fit. It only saves work. */
const fitted = new WeakMap<Fields, Definition>();

export function upgrade(turn: Turn): void {
  const { run, machine } = turn;
  if (run.start || run.ending) return;
  rename(run, machine);
  const state = turn.state;
  fitData(turn);

  if (turn.visit.stop) return;
  if (state.kind !== turn.visit.kind) return stop(turn, { why: "restart" });
  if (state.kind !== "action" || !turn.visit.begun) return;
  const call = firstCall(turn)?.[1];
  if (call?.tool === state.tool) return;
  if (!call || call.status === "new" || call.status === "asking") return stop(turn, { why: "restart" });
  throw new Error(
    `The state has called ${call.tool}, which is no longer its tool. Restore it until such runs have moved on.`,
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
  run.passed = [...new Set(run.passed.map(current))].filter((name) => name !== run.state);
  run.visits = merge(run.visits, 0, (a, b) => a + b);
  run.usageByState = merge(run.usageByState, NO_USAGE, addUsage);
  for (const approval of Object.values(run.approvals)) approval.state = current(approval.state);
}

function fitData(turn: Turn): void {
  const { run, machine } = turn;
  if (fitted.get(run.data) === machine) return;
  const parsed = parseData(machine, run.data);
  const problem = parsed.problem ?? lostField(run.data, parsed.value, []) ?? unmetRequirement(turn, parsed.value);
  if (problem === undefined && "value" in parsed) {
    if (!equal(parsed.value, run.data)) run.data = parsed.value;
  } else if (machine.migrate) {
    const migrate = (): unknown =>
      machine.migrate!(JSON.parse(JSON.stringify({ data: run.data, state: run.state })) as object);
    setData(turn, "migrate", turn.call("migrate", migrate));
    const unmet = unmetRequirement(turn, run.data);
    if (unmet) throw new Error(`After \`migrate\`, ${unmet}.`);
  } else {
    throw new Error(
      `The stored data no longer fits: ${problem}. Give a new field a default, or mend the data with \`migrate\`.`,
    );
  }
  fitted.set(run.data, machine);
}

/** Only a state that has yet to do anything is held to it: its own updates may clear what it required. */
function unmetRequirement(turn: Turn, data: Fields): string | undefined {
  const state = turn.state;
  const unset = state.kind === "model" ? undefined : state.requires?.find((field) => own(data, field) === undefined);
  return unset === undefined
    ? undefined
    : `the state ${quote(turn.run.state)} requires data.${unset}, which is not set`;
}

/** A schema drops the nested fields that it does not know, and stored data must not be lost in silence. */
function lostField(stored: unknown, parsed: unknown, path: PropertyKey[]): string | undefined {
  if (typeof stored !== "object" || stored === null) return undefined;
  for (const [key, value] of Object.entries(stored)) {
    const here = [...path, isRecord(stored) ? key : Number(key)];
    const kept = (parsed as Fields)[key];
    if (kept === undefined) return `${formatPath("data", here)} is not in the schema`;
    const lost = typeof value === "object" ? lostField(value, kept, here) : undefined;
    if (lost) return lost;
  }
  return undefined;
}
