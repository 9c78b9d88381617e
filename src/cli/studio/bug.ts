// Finds the file and line of the bug that blocks a run. History keeps only its message, so the step is tried again here,
// where stacks name the user's files. `step` is pure, and its decision is dropped.
import { readDecisions } from "../../client/decisions.js";
import type { Link } from "../../client/link.js";
import type { Agent } from "../../index.js";
import { definitionOf } from "../../machine/definition/definition.js";
import type { RunState } from "../../machine/format/snapshot.js";
import { step } from "../../machine/step.js";
import { isRecord } from "../../util/json.js";
import { placeOf } from "../places.js";

/** Undefined where none of the machine's functions throws. */
export async function locateBug(
  link: Link,
  id: string,
  agentNamed: (name: string) => Agent,
): Promise<string | undefined> {
  let state: RunState | undefined;
  for await (const decided of readDecisions(link, id)) state = decided.state;
  if (!state?.snapshot.bug) return undefined;
  let thrown: unknown;
  const machine = noting(definitionOf(agentNamed(state.snapshot.self.agent)), (error) => (thrown ??= error));
  step(machine, state, { type: "resume", now: Date.now() });
  return placeOf(thrown);
}

/** A copy whose functions tell what they throw. */
function noting<T>(part: T, onError: (error: unknown) => void): T {
  if (typeof part === "function")
    return ((...args: unknown[]): unknown => {
      try {
        return part(...args);
      } catch (error) {
        onError(error);
        throw error;
      }
    }) as T;
  if (Array.isArray(part)) return part.map((item: unknown) => noting(item, onError)) as T;
  // Schemas and other agents stay as they are.
  if (!isRecord(part) || Object.getPrototypeOf(part) !== Object.prototype) return part;
  const entries = Object.entries(part).map(([key, it]) => [key, key === "agent" ? it : noting(it, onError)]);
  return Object.fromEntries(entries) as T;
}
