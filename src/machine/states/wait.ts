// A `wait` state takes the oldest message or event that its `on` names.
import { z } from "zod";
import { own } from "../../util/json.js";
import { OPTION, stateOptions } from "../definition/check/options.js";
import type { BaseDef, RouteDef } from "../definition/definition.js";
import { parse } from "../definition/schema.js";
import { RunDraft } from "../engine/draft.js";
import { takeOldest } from "../engine/inbox.js";
import { follow } from "../engine/transitions.js";
import type { StateKind } from "./kind.js";

export interface WaitDef extends BaseDef {
  kind: "wait";
  on?: Record<string, RouteDef>;
}

export const wait: StateKind<WaitDef> = {
  options() {
    const { route, timeout } = OPTION;
    return stateOptions({}, { onError: route, timeout, on: z.record(z.string(), route) });
  },
  routes: ({ on = {} }) => Object.fromEntries(Object.entries(on).map(([name, route]) => [`on.${name}`, route])),
  check: (state, checker, place) => checker.expect("event", `${place}.on`, awaits(state)),
  describe: () => "wait",
  shape: "slanted",
  awaits,
  advance,
};

function awaits({ on = {} }: WaitDef): string[] {
  return Object.keys(on);
}

function advance(draft: RunDraft, state: WaitDef): boolean {
  const item = takeOldest(draft, awaits(state));
  if (!item) return false;
  const { name, payload } = item;
  const extra = name === "message" ? { text: payload } : { payload: upgradePayload(draft, name, payload) };
  follow(draft, `on.${name}`, state.on![name]!, extra);
  return true;
}

/** The event's schema may have changed while it waited in the inbox. */
function upgradePayload(draft: RunDraft, name: string, payload: unknown): unknown {
  const parsed = parse(own(draft.machine.contract.events, name)!, payload, "payload");
  if (parsed.problem === undefined) return parsed.value;
  throw new Error(`The waiting event ${name} no longer fits its schema: ${parsed.problem}. Widen the schema.`);
}
