import { definitionOf } from "../definition.js";
import type { Agent, Problem } from "../types/contract.js";
import { checkNames } from "./names.js";
import { checkPaths } from "./paths.js";
import { checkSchemas } from "./schemas.js";
import { checkShape } from "./shape.js";

/**
 * Finds what types cannot. A worker refuses an agent with errors.
 *
 * @example
 * ```ts
 * import { check, type Agent } from "stateline";
 * declare const refund: Agent;
 *
 * for (const { code, message } of check(refund)) console.log(code, message);
 * ```
 */
export function check(agent: Agent): Problem[] {
  const machine = definitionOf(agent);
  // Each pass relies on those before it: names on the shape, and paths on the names of states.
  const shape = checkShape(machine);
  if (shape.some(({ code }) => code !== "unknown-key")) return shape;
  const schemas = checkSchemas(machine);
  const problems = [...shape, ...schemas, ...checkNames(machine, schemas.length === 0)];
  return problems.some(({ code }) => code === "unknown-state") ? problems : [...problems, ...checkPaths(machine)];
}
