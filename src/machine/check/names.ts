// Checks that every name stands for something, and that options which must go together do.
import {
  own,
  toolsOf,
  type Audience,
  type Definition,
  type ModelDef,
  type RouteDef,
  type StateDef,
} from "../definition.js";
import { millis } from "../duration.js";
import { edgesOfRoute, routesOf } from "../graph.js";
import { fieldsOf } from "../schema.js";
import { BUILT_INS } from "../step/brief.js";
import { listOf, quote } from "../text.js";
import type { Duration, Problem } from "../types/contract.js";
import { COURIER_WORKFLOW } from "../wire.js";
import { error, warning } from "./problem.js";

const TOOL_NAME = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;
const MAX_NAME = 200;

type Sort = "state" | "tool" | "field" | "event";

class Names {
  readonly problems: Problem[] = [];
  state?: string;
  private readonly known: Record<Sort, string[]>;

  constructor({ states, contract }: Definition) {
    this.known = {
      state: Object.keys(states),
      tool: Object.keys(contract.tools ?? {}),
      field: Object.keys(fieldsOf(contract.data)),
      event: ["message", ...Object.keys(contract.events ?? {})],
    };
  }

  report(code: string, message: string, make = error): void {
    this.problems.push(make(code, message, this.state === undefined ? {} : { state: this.state }));
  }

  expect(sort: Sort, place: string, names: readonly string[] = []): void {
    const known = this.known[sort];
    for (const name of names.filter((name) => !known.includes(name))) {
      this.report(
        `unknown-${sort}`,
        `${place} names the ${sort} ${quote(name)}, which does not exist. Add it, or use one of: ${listOf(known)}.`,
      );
    }
  }

  route(place: string, route: RouteDef | undefined, ordered = true): void {
    const edges = edgesOfRoute(route ?? []);
    this.expect(
      "state",
      place,
      edges.map(({ to }) => to),
    );
    if (!ordered) return;
    if (edges.at(-1)?.when) {
      this.report(
        "guarded-last-edge",
        `The last edge of ${place} has a \`when\`, so the run may have nowhere to go. Add an edge without one.`,
      );
    }
    if (edges.slice(0, -1).some(({ when }) => !when)) {
      this.report(
        "unguarded-edge",
        `An edge of ${place} has no \`when\` but is not the last, so those after it are never taken. Guard it, or move it last.`,
      );
    }
  }

  audience(place: string, { askUser, roles, quorum, escalate }: Audience, deadline: Duration | undefined): void {
    if (askUser && (roles || quorum || escalate)) {
      this.report(
        "conflicting-options",
        `${place} has \`askUser\`, which takes no \`roles\`, \`quorum\` or \`escalate\`. Remove one side.`,
      );
    }
    if (escalate && deadline && millis(escalate.after) >= millis(deadline)) {
      this.report(
        "late-escalation",
        `${place} expires before it escalates. Make \`escalate.after\` shorter than the deadline.`,
        warning,
      );
    }
  }
}

export function checkNames(machine: Definition): Problem[] {
  const names = new Names(machine);
  checkContract(names, machine);
  names.expect("state", "initial", [machine.initial]);
  names.route("onError", machine.onError);
  names.route("onCancel", machine.onCancel);
  for (const [old, current] of Object.entries(machine.renamed ?? {})) {
    names.expect("state", `renamed.${old}`, [current]);
    if (own(machine.states, old))
      names.report(
        "conflicting-options",
        `renamed.${old} renames a state that still exists. Remove the state or the entry.`,
      );
  }
  for (const [tool, { after, approval, undo }] of Object.entries(machine.policies ?? {})) {
    names.expect("tool", "policies", [tool]);
    names.expect("state", `policies.${tool}.after`, after);
    if (undo) names.expect("tool", `policies.${tool}.undo`, [undo.tool]);
    if (approval) names.audience(`policies.${tool}.approval`, approval, approval.deadline);
  }
  for (const [name, state] of Object.entries(machine.states)) {
    names.state = name;
    checkState(names, `states.${name}`, state);
  }
  return names.problems;
}

function checkContract(names: Names, { contract, states }: Definition): void {
  const reserve = (what: string, name: string): void =>
    names.report("reserved-name", `The ${what} name ${quote(name)} is reserved. Choose another.`);
  if (["default", COURIER_WORKFLOW].includes(contract.name) || contract.name.startsWith("__"))
    reserve("agent", contract.name);
  if (own(contract.events, "message")) reserve("event", "message");
  for (const name of [contract.name, ...Object.keys(states)]) {
    if (name === "__proto__") reserve("state", name);
    if (name === "" || name.length > MAX_NAME)
      names.report("invalid-name", `The name ${quote(name)} must have 1 to ${MAX_NAME} characters.`);
  }
  for (const [name, tool] of Object.entries(contract.tools ?? {})) {
    if (BUILT_INS.includes(name) || name === "__proto__") reserve("tool", name);
    if (!TOOL_NAME.test(name)) {
      names.report(
        "invalid-name",
        `Providers refuse the tool name ${quote(name)}. Use up to 64 letters, digits, _ and -, starting with a letter.`,
      );
    }
    if (tool.effect === "once" && (tool.attempts ?? 1) > 1) {
      names.report(
        "conflicting-options",
        `tools.${name} is a \`once\` tool, which has one attempt. Remove \`attempts\`, or make it idempotent.`,
      );
    }
  }
}

function checkState(names: Names, place: string, state: StateDef): void {
  names.expect("field", `${place}.requires`, state.requires);
  names.expect("tool", place, toolsOf(state));
  for (const [via, route] of routesOf(state)) names.route(`${place}.${via}`, route, via !== "choose");
  if (state.kind === "wait") names.expect("event", `${place}.on`, Object.keys(state.on ?? {}));
  if (state.kind === "approval") names.audience(place, state, state.timeout?.after);
  if (state.kind === "model") checkModelState(names, place, state);
}

function checkModelState(names: Names, place: string, state: ModelDef): void {
  const { output, collect, until, maxCalls, chat, choose, next, tools = [] } = state;
  names.expect("field", `${place}.show`, state.show);
  names.expect("field", `${place}.collect`, collect);
  for (const tool of Object.keys(state.onTool ?? {}).filter((tool) => !tools.includes(tool))) {
    names.report(
      "unknown-tool",
      `${place}.onTool names ${quote(tool)}, which the state does not offer. Add it to \`tools\`, or remove it.`,
    );
  }
  if (output && collect) names.report("conflicting-options", `${place} has both \`output\` and \`collect\`. Keep one.`);
  const ends = Boolean(output ?? collect ?? until ?? maxCalls);
  if (next === undefined && (ends || !(chat ?? choose))) {
    names.report("missing-next", `${place} can finish but has nowhere to go. Give it a \`next\`.`);
  }
  if (next !== undefined && chat && !ends) {
    names.report(
      "unused-next",
      `${place} is a chat that nothing ends, so its \`next\` is never taken. Add \`output\`, \`collect\` or \`until\`, or remove \`next\`.`,
      warning,
    );
  }
}
