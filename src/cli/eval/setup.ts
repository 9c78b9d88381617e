// Checks what `eval` and `compare` are given, before any case runs.
import type { Agent } from "../../index.js";
import { definitionOf } from "../../machine/definition/definition.js";
import { withDescendants } from "../../machine/definition/uses.js";
import { codedError } from "../../util/errors.js";
import { own } from "../../util/json.js";
import { listOf, quote } from "../../util/text.js";
import { partsOf, type Parts } from "../../worker/implement.js";
import { validateAgents, validateSetup } from "../../worker/validate.js";
import type { ModelChoice } from "../options.js";
import { messageOf } from "../output.js";
import { withSetupAdvice, type Project } from "../project.js";

/** Returns the agents' tools. With `needsTools`, each must have code that can run in this process. */
export function checkSetup(project: Project, agents: Agent[], needsTools: boolean): Parts[] {
  const family = withDescendants(agents);
  const tools = (project.options.tools ?? [])
    .map(partsOf)
    .filter(({ agent }) => family.some(({ contract }) => contract.name === agent));
  const [remote] = tools.flatMap(({ queues }) => Object.keys(queues));
  if (remote && needsTools)
    throw codedError(
      "invalid-argument",
      `The tool ${remote} is on another task queue, and cases run in this process. Give its code in a --setup module.`,
    );
  try {
    validateAgents(family);
    validateSetup(family, project.options.models, needsTools ? tools : undefined);
  } catch (cause) {
    const message = messageOf(cause).replace("The worker cannot start", "The cases cannot run");
    throw withSetupAdvice(codedError("invalid-setup", message, { cause }), project);
  }
  return tools;
}

export function checkModelKey({ options: { models } }: Project, flag: string, key: string): void {
  if (!own(models, key))
    throw codedError(
      "not-found",
      `${flag}: \`models\` has no key ${quote(key)}. It has: ${listOf(Object.keys(models))}.`,
    );
}

/** A flag names a state as `state`, or as `agent.state`. */
export function isAmong(names: readonly string[], state: string, agent: string): boolean {
  return names.includes(state) || names.includes(`${agent}.${state}`);
}

export function checkStates({ agents }: Project, flag: string, names: readonly string[] = []): void {
  const states = agents.flatMap((it) =>
    Object.keys(definitionOf(it).states).map((state) => [state, it.contract.name] as const),
  );
  const stray = names.find((name) => !states.some(([state, agent]) => isAmong([name], state, agent)));
  if (stray === undefined) return;
  const known = listOf([...new Set(states.map(([state]) => state))]);
  throw codedError("not-found", `${flag}: there is no state ${quote(stray)}. There are: ${known}.`);
}

/** A choice that names the state wins over one for all states. */
export function modelPicker(
  project: Project,
  choices: ModelChoice[],
): (state: string, agent: string) => string | undefined {
  for (const { key, states } of choices) {
    checkModelKey(project, "--model", key);
    checkStates(project, "--model", states);
  }
  return (state, agent) =>
    (choices.findLast(({ states = [] }) => isAmong(states, state, agent)) ?? choices.findLast(({ states }) => !states))
      ?.key;
}
