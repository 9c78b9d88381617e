import type { Agent } from "stateline";
import { expect } from "vitest";
import { definitionOf } from "../../src/machine/definition/definition.js";
import type { Decision, TimedEvent } from "../../src/machine/format/events.js";
import { applyPatch } from "../../src/machine/format/patch.js";
import type { RunState } from "../../src/machine/format/snapshot.js";
import { step } from "../../src/machine/step.js";

export const wire = (value: unknown) => JSON.parse(JSON.stringify(value));

/** `step` is pure, so the true event must give the decision again. */
export function expectDecided(agent: Agent, state: RunState | undefined, event: TimedEvent, decision: Decision) {
  const effectOf = ({ patch, ...rest }: Decision) => wire({ ...rest, state: applyPatch(state, patch) });
  expect(effectOf(step(definitionOf(agent), state, event))).toEqual(effectOf(decision));
}
