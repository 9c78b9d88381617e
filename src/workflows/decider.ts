// What a worker takes from the bundle to decide in its activities. It runs outside any workflow.
import type { Decider } from "../activities/protocol.js";
import { definitionOf } from "../machine/definition/definition.js";
import { agentsIn } from "../machine/definition/uses.js";
import { step } from "../machine/step.js";
import { decisionOf, entryOf } from "../machine/format/entry.js";
import type { TimedEvent } from "../machine/format/events.js";
import { applyPatch, type Patch } from "../machine/format/patch.js";
import type { RunState } from "../machine/format/snapshot.js";
import { LIMITS } from "../machine/format/wire.js";

export function deciderOf(module: object): Decider {
  const machines = new Map(agentsIn(module).map((agent) => [agent.contract.name, definitionOf(agent)]));
  return {
    apply: (state, patches) => (JSON.parse(patches) as Patch[]).reduce<RunState>(applyPatch, state!),
    decide(before, json) {
      const event = JSON.parse(json) as TimedEvent;
      const made = entryOf(step(machines.get(before.snapshot.self.agent), before, event), before, event);
      if (made.size > LIMITS.page) return undefined;
      // Through JSON, as the workflow will get it, so that both come to the very same state.
      const entry = JSON.stringify(made.entry);
      const { patch, commands = [] } = decisionOf(JSON.parse(entry), before, event);
      const state = applyPatch(before, patch);
      // A machine function may throw only here, as one that calls `workflowInfo()` does.
      return state.snapshot.bug ? undefined : { entry, state, commands };
    },
  };
}
