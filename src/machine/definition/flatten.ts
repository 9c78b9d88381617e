// Replaces each group in a machine by its states, under dotted names. It runs before `check`, so it trusts no shape.
import { isRecord, mapValues, own, put, type Fields } from "../../util/json.js";
import { quote } from "../../util/text.js";
import { checkGroup } from "./check/groups.js";
import { error } from "./check/problem.js";
import { BACK, isOptions, type Definition, type Fn, type GroupDef, type InheritedDef } from "./definition.js";
import { inheritedRoutesOf, routesOf } from "./graph.js";
import { kindNamed, type StateDef } from "./kinds/kind.js";
import type { Contract, GroupContract, Problem } from "./types/contract.js";

/** Marks what `group` returns. A registered symbol, as the workflow bundle and the worker each have this module. */
export const GROUP = Symbol.for("stateline.group");

/** A group as it was written. */
export interface GroupSource extends InheritedDef {
  contract: GroupContract;
  initial: string;
  states: Fields;
}

/** Turns a target, as it is written in one group, into the name of a state. */
type Resolve = (target: string) => string;

interface Flattened {
  contract: Contract;
  states: Fields;
  groups: Record<string, GroupDef>;
  problems: Problem[];
}

/** A machine with no group is returned as it is. */
export function flatten<Written extends { contract: Contract; states: object }>(written: Written): Written {
  const { contract, states, initial, renamed } = written as Written & Pick<Definition, "initial" | "renamed">;
  if (!isRecord(states) || !Object.values(states).some(isGroupState)) return written;
  const found: Flattened = { contract, states: {}, groups: {}, problems: [] };
  const resolve = addStates(found, states, "", (target) => target);
  return {
    ...withTargets(written, resolve, ["onCancel", ...keysOf(written)]),
    initial: resolve(initial),
    renamed: renamed && mapValues(renamed, resolve),
    states: found.states,
    groups: found.groups,
    groupProblems: found.problems,
  };
}

function isGroupState(state: unknown): state is Fields {
  return isRecord(state) && state.kind === "group";
}

function sourceOf(state: unknown): GroupSource | undefined {
  return isGroupState(state) ? (Object(state.group) as { [GROUP]?: GroupSource })[GROUP] : undefined;
}

/** Adds the states of the machine or of one group. `outside` resolves the targets that name none of them. */
function addStates(found: Flattened, states: Fields, prefix: string, outside: Resolve): Resolve {
  const resolve: Resolve = (target) => {
    if (typeof target !== "string") return target;
    return Object.hasOwn(states, target) || Object.hasOwn(states, target.split(".")[0]!)
      ? prefix + firstStateOf(states, target)
      : outside(target);
  };
  for (const [name, state] of Object.entries(states)) {
    if (isGroupState(state)) addGroup(found, state, prefix + name, resolve);
    else if (Object.hasOwn(found.states, prefix + name))
      found.problems.push(error("invalid-name", `Two states are named ${quote(prefix + name)}. Rename one.`));
    else put(found.states, prefix + name, withTargets(withLocalVisits(state, prefix), resolve, keysOfState(state)));
  }
  return resolve;
}

/** An edge to a group leads to the group's initial state. */
function firstStateOf(states: Fields, target: string): string {
  for (const [name, state] of Object.entries(states)) {
    const group = sourceOf(state);
    if (group && `${target}.`.startsWith(`${name}.`))
      return `${name}.${firstStateOf(group.states ?? {}, target.slice(name.length + 1) || group.initial)}`;
  }
  return target;
}

function addGroup(found: Flattened, state: Fields, name: string, outside: Resolve): void {
  const group = sourceOf(state);
  found.problems.push(...checkGroup(found.contract, state, group, name));
  if (!group) return;
  const { contract: _contract, states, initial, ...inherited } = group;
  const before = Object.keys(found.states);
  const exit: Resolve = (target) => {
    const to = own(Object(state.exits) as Record<string, string>, target);
    if (to !== undefined) return outside(to);
    // `check` reports any other name as a state that the group lacks.
    return target === BACK ? target : `${name}.${target}`;
  };
  const resolve = addStates(found, states ?? {}, `${name}.`, exit);
  put(found.groups, name, {
    ...withTargets(withLocalVisits(inherited, `${name}.`), resolve, keysOf(inherited)),
    initial: resolve(initial),
    states: Object.keys(found.states).filter((member) => !before.includes(member)),
  });
}

function keysOf(owner: object): string[] {
  return inheritedRoutesOf(owner).map(([via]) => via);
}

function keysOfState(state: unknown): string[] {
  return isRecord(state) && kindNamed(String(state.kind))
    ? routesOf(state as unknown as StateDef).map(([via]) => via)
    : [];
}

/** A route's key is its path among the options, such as `next` or `on.shipped`. */
function withTargets<T>(options: T, resolve: Resolve, keys: string[]): T {
  const retarget = (route: unknown): unknown => {
    if (Array.isArray(route)) return route.map(retarget);
    return isRecord(route) ? { ...route, to: retarget(route.to) } : resolve(route as string);
  };
  return keys.reduce((result, key) => {
    const [, option = "", entry] = /^([^.]+)(?:\.(.*))?$/s.exec(key) ?? [];
    const value = (result as Fields)[option] as Fields;
    return {
      ...result,
      [option]: entry === undefined ? retarget(value) : { ...value, [entry]: retarget(value[entry]) },
    };
  }, options);
}

/** Lets a group's functions read `visits` by the names that the group knows. */
function withLocalVisits<T>(value: T, prefix: string): T {
  if (prefix === "") return value;
  if (Array.isArray(value)) return value.map((item: unknown) => withLocalVisits(item, prefix)) as T;
  if (typeof value !== "function")
    return isOptions(value) ? (mapValues(value, (item) => withLocalVisits(item, prefix)) as T) : value;
  const local = ({ visits, ...scope }: { visits: object }): unknown => {
    const inside = Object.entries(visits).filter(([name]) => name.startsWith(prefix));
    const renamed = inside.map(([name, count]) => [name.slice(prefix.length), count as number] as const);
    return (value as Fn)({ ...scope, visits: Object.fromEntries(renamed) });
  };
  // Diagrams label a guard by its source.
  return Object.assign(local, { original: value }) as T;
}
