// Checks one use of a group: its exits, and that the agent has what the group needs.
import type { Fields } from "../../../util/json.js";
import { listOf, quote } from "../../../util/text.js";
import type { GroupSource } from "../flatten.js";
import type { Contract, ObjectSchema, Problem } from "../types/contract.js";
import { error, type ProblemCode } from "./problem.js";

export function checkGroup(agent: Contract, state: Fields, group: GroupSource | undefined, name: string): Problem[] {
  const place = `states.${name}`;
  const problem = (code: ProblemCode, message: string): Problem => error(code, message, { state: name });
  if (!group) return [problem("invalid-option", `${place}.group must be made with group({…}).machine({…}).`)];

  const { exits = [], data, tools = {}, events = {} } = group.contract;
  const given = Object.keys(Object(state.exits) as Fields);
  const each = (
    names: readonly string[],
    isWrong: (name: string) => boolean,
    code: ProblemCode,
    say: (name: string) => string,
  ): Problem[] => names.filter(isWrong).map((wrong) => problem(code, say(quote(wrong))));
  const lacks = (sort: "field" | "tool" | "event", needed: object, has: object | undefined): Problem[] =>
    each(
      Object.keys(needed),
      (it) => !Object.hasOwn(has ?? {}, it),
      `unknown-${sort}`,
      (it) => `The group of ${place} needs the ${sort} ${it}, which the agent lacks. Add it to the agent.`,
    );
  const fields = (schema: ObjectSchema | undefined): object => schema?._zod?.def.shape ?? {};

  return [
    ...each(
      Object.keys(state),
      (it) => !["kind", "group", "exits"].includes(it),
      "unknown-key",
      (it) => `${place} has no option ${it}. Put it in the group itself, or remove it.`,
    ),
    ...each(
      exits,
      (it) => !given.includes(it),
      "missing-exit",
      (it) => `${place}.exits does not say where the exit ${it} leads. Add it.`,
    ),
    ...each(
      given,
      (it) => !exits.includes(it),
      "unknown-key",
      (it) => `${place}.exits names ${it}, which is no exit of the group. Use one of: ${listOf(exits)}.`,
    ),
    ...each(
      exits,
      (it) => Object.hasOwn(group.states ?? {}, it),
      "invalid-name",
      (it) => `The group of ${place} has both a state and an exit named ${it}. Rename one.`,
    ),
    ...lacks("field", fields(data), fields(agent.data)),
    ...lacks("tool", tools, agent.tools),
    ...lacks("event", events, agent.events),
  ];
}
