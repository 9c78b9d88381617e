// Warns where a chat will not see a field, so that its author can choose. The run itself goes by who really set each
// field. This can only guess at that, from the schemas and from the names in the source of the updates.
import { z } from "zod";
import { listOf } from "../../../util/text.js";
import { inputFields, storesConversation, usersFields } from "../audience.js";
import type { Definition, Fn, HandlersDef } from "../definition.js";
import { closure, edgesOf, edgesOfRoute, inheritedRoutesOf, leadsBack, routesOf } from "../graph.js";
import { isChat } from "../inheritance.js";
import type { StateDef } from "../kinds/kind.js";
import { fieldsOf } from "../schema.js";
import type { Checker } from "./checker.js";
import { ownersByPlace } from "./listening.js";
import { warning } from "./problem.js";

interface Update {
  /** Its place in its state, such as "onTool" or "next.update". */
  place: string;
  update?: Fn;
  /** The state that its edge leads to. */
  to?: string;
}

export function checkPrivateFields(checker: Checker, machine: Definition): void {
  const edges = edgesOf(machine);
  const warnOfTurns = (place: string, comesFirst: (state: string) => boolean): void => {
    const names = Object.keys(machine.states).filter(
      (name) => comesFirst(name) && callsToolsAside(machine.states[name]!),
    );
    if (names.length === 0) return;
    const cause = `${place} talks with the user, so its model does not see the turns of ${listOf(names)}.`;
    const remedy = "Put what the user may learn from them in the data, and give it a `show` with those fields.";
    checker.report("private-field", `${cause} ${remedy}`, warning);
  };
  const warn = (place: string, named: readonly string[] = []): void => {
    const { state } = checker;
    const before = state === undefined ? undefined : closure([state], edges, "to", "from");
    const comesFirst = (name: string): boolean => !before || before.has(name) || leadsBack(machine, name);
    const unseen = likelyPrivate(machine, comesFirst).filter((field) => !named.includes(field));
    if (unseen.length === 0) return warnOfTurns(place, comesFirst);
    const cause = `${place} talks with the user, so its model does not see what code or other states put in ${listOf(unseen)}.`;
    checker.report("private-field", `${cause} Give it a \`show\` with each field that the user may learn.`, warning);
  };
  for (const [name, state] of Object.entries(machine.states)) {
    checker.state = name;
    if (state.kind === "model" && isChat(state) && !state.show) warn(`states.${name}`, state.requires);
    if (state.meanwhile && !state.meanwhile.show) warn(`states.${name}.meanwhile`);
  }
  checker.state = undefined;
  if (machine.meanwhile && !machine.meanwhile.show) warn("meanwhile");
}

/** Whether a model that is no chat's leaves tool results in the shared thread. */
function callsToolsAside(state: StateDef): boolean {
  if (state.kind !== "model" || isChat(state)) return false;
  return (state.context ?? "shared") === "shared" && Boolean(state.tools?.length);
}

/** The fields that code may have set, in the states that can come first. */
function likelyPrivate(machine: Definition, comesFirst: (state: string) => boolean): string[] {
  const states = Object.entries(machine.states).flatMap(([name, state]) => (comesFirst(name) ? state : []));
  const inherited = ownersByPlace(machine).flatMap(([, owner]) => inheritedRoutesOf(owner));
  const byCode = [
    ...inherited.flatMap(updatesOfRoute),
    ...updatesOfRoute(["onCancel", machine.onCancel ?? []]),
    ...states.flatMap((state) => updatesOf(state).filter(({ place }) => !storesConversation(state, place))),
  ].flatMap(({ update, to }) => (update && (to === undefined || comesFirst(to)) ? update.toString() : []));
  const collected = states.flatMap((state) => (state.kind === "model" && state.collect) || []);
  // An update that builds no object of its own, or spreads one, may set any field.
  const maySetAny = byCode.some((source) => /\.\.\.|=>\s*[\w.]+$/.test(source));
  const [input, users] = [inputFields(machine), usersFields(machine)];
  return Object.entries(fieldsOf(machine.contract.data)).flatMap(([field, schema]) => {
    const isSetLater = !input.includes(field) && z.safeParse(schema, undefined).success;
    const isSet = collected.includes(field) || byCode.some((it) => namesKey(it, field)) || (maySetAny && isSetLater);
    return isSet && !users.includes(field) ? field : [];
  });
}

/** Whether the function's body has this word as a key of an object. */
function namesKey(source: string, field: string): boolean {
  const body = source.slice(source.indexOf("=>") + 1);
  return [...body.matchAll(/[{,]\s*["']?([\p{ID_Continue}$-]+)["']?\s*(?=[:,}])/gu)].some(([, key]) => key === field);
}

function updatesOf(state: StateDef): Update[] {
  const onTool = Object.values((state.kind === "model" && state.onTool) || {});
  return [
    { place: "update", update: state.update },
    ...onTool.map((update) => ({ place: "onTool", update })),
    ...routesOf(state).flatMap(updatesOfRoute),
  ];
}

function updatesOfRoute([via, route]: [string, HandlersDef]): Update[] {
  return edgesOfRoute(route).map(({ update, to }) => ({ place: `${via}.update`, update, to }));
}
