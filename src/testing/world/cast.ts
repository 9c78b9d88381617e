// The agents, models and tools of a world, by name.
import type { ServedTool } from "../../activities/run-tool.js";
import { check } from "../../machine/check/check.js";
import { definitionOf, own, withDescendants, type Definition } from "../../machine/definition.js";
import { listOf, quote } from "../../machine/text.js";
import type { Agent } from "../../machine/types/contract.js";
import type { Model } from "../../models/model.js";
import type { Parts } from "../../worker/implement.js";

const checked = new WeakMap<Agent, Map<string, Definition>>();

/** The agent and its descendants. Throws for what `check` would make a worker refuse. */
export function machinesOf(root: Agent): Map<string, Definition> {
  const known = checked.get(root);
  if (known) return known;
  const machines = new Map<string, Definition>();
  const problems: string[] = [];
  for (const agent of withDescendants([root])) {
    const name = agent.contract?.name;
    for (const { severity, code, message } of check(agent)) {
      if (severity === "error") problems.push(`- ${name}: [${code}] ${message}`);
    }
    if (machines.has(name)) problems.push(`- Two agents are named ${quote(name)}. Give each its own name.`);
    machines.set(name, definitionOf(agent));
  }
  if (problems.length > 0) throw new Error(["The agent cannot run:", ...problems].join("\n"));
  checked.set(root, machines);
  return machines;
}

/** Unlike a worker, a test needs only the models and tools that it reaches. */
export function findModel(models: Record<string, Model>, key: string, state: string): Model {
  const model = own(models, key);
  if (typeof model?.generate === "function") return model;
  const given = listOf(Object.keys(models).filter((name) => name !== key));
  throw new Error(`The state ${quote(state)} needs a model as \`models.${key}\`. Those given are: ${given}.`);
}

export function findTool(tools: readonly Parts[], agent: string, name: string): ServedTool {
  const served = tools.filter((parts) => parts.agent === agent).flatMap((parts) => parts.served);
  const tool = served.find((candidate) => candidate.name === name);
  if (tool) return tool;
  throw new Error(`The run calls ${name}, which has no code here. Add implement(${agent}, {…}) to \`tools\`.`);
}
