// What a state has from its groups and from the machine.
import { own } from "../../util/json.js";
import type { Definition, InheritedDef, MeanwhileDef, RouteDef } from "./definition.js";
import { kindOf, type StateDef } from "./kinds/kind.js";

/** A group's full name, or "" for the machine itself. */
export type Owner = string;

/** Those that a state inherits from, innermost first. */
export function ownersOf(machine: Definition, state: string): [Owner, InheritedDef][] {
  const groups = Object.entries(machine.groups ?? {}).filter(([, { states }]) => states.includes(state));
  return [...groups, ["", machine]];
}

/** The route for a state's failure. It has no `owner` where it is the state's own. */
export function onErrorOf(machine: Definition, state: string): { route: RouteDef; owner?: Owner } | undefined {
  const route = own(machine.states, state)?.onError;
  if (route !== undefined) return { route };
  for (const [owner, { onError }] of ownersOf(machine, state))
    if (onError !== undefined) return { route: onError, owner };
  return undefined;
}

export function meanwhileOf(machine: Definition | undefined, state: string): MeanwhileDef | undefined {
  return (own(machine?.states, state)?.meanwhile ?? machine?.meanwhile) || undefined;
}

/** Whether a model may read the user's messages in this state, and so take an inherited `choose` edge or a correction. */
export function hasListener(machine: Definition, name: string): boolean {
  const state = machine.states[name]!;
  const kind = kindOf(state);
  if (kind.endsRun || kind.silencesModel) return false;
  return isChat(state) || meanwhileOf(machine, name) !== undefined;
}

export function isChat(state: StateDef | undefined): boolean {
  return Boolean(state && kindOf(state).isChat?.(state));
}

/** The states that collect a `correctable` field. */
export function collectorsOf({ states, correctable = [] }: Definition): string[] {
  const collects = (state: StateDef): boolean =>
    (kindOf(state).collects?.(state) ?? []).some((field) => correctable.includes(field));
  return correctable.length === 0 ? [] : Object.keys(states).filter((name) => collects(states[name]!));
}
