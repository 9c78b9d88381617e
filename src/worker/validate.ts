// Everything that makes a worker refuse to start, found in one go.
import { isModel, type Model, type Models } from "../interfaces/model.js";
import { lacksKey } from "../models/openai.js";
import { check } from "../machine/definition/check/check.js";
import { definitionOf, fixed } from "../machine/definition/definition.js";
import type { Agent } from "../machine/definition/types/contract.js";
import { isServed, modelsOf, withDescendants } from "../machine/definition/uses.js";
import { chainOf } from "../runtime/pick-model.js";
import { codedError } from "../util/errors.js";
import { own } from "../util/json.js";
import { listOf, quote } from "../util/text.js";
import type { Parts } from "./implement.js";

export function validateAgents(agents: Agent[]): void {
  refuse(
    agents.flatMap((agent) =>
      check(agent)
        .filter(({ severity }) => severity === "error")
        .map(({ code, message }) => `${agent.contract?.name}: [${code}] ${message}`),
    ),
  );
}

/** With no `tools`, only the models are checked. */
export function validateSetup(agents: Agent[], models: Models, tools: Parts[] | undefined): void {
  const broken = Object.keys(models).filter((key) => !isModel(models[key]) && typeof models[key] !== "function");
  refuse(
    broken.map(
      (key) => `models.${key} is not a model. Use openai({ model: "…" }), or an object with \`name\` and \`generate\`.`,
    ),
  );
  refuse([
    ...agents.flatMap((agent) => [
      ...missingModels(agent, models),
      ...(tools ? missingTools(agent, tools) : []),
      ...unpriced(agent, models),
    ]),
    ...modelsUsedBy(agents, models)
      .filter(({ model }) => lacksKey(model))
      .map(({ key, model }) => `${model.name} (models.${key}) has no API key. Set OPENAI_API_KEY, or pass \`apiKey\`.`),
    ...(tools ?? [])
      .filter(({ agent }) => !agents.some(({ contract }) => contract.name === agent))
      .map(
        ({ agent }) =>
          `${agent} is implemented, but the agents module does not export it. Export it, or take it out of \`tools\`.`,
      ),
  ]);
}

function refuse(problems: string[]): void {
  if (problems.length > 0)
    throw codedError("invalid-setup", ["The worker cannot start:", ...problems.map((line) => `- ${line}`)].join("\n"));
}

function missingModels(agent: Agent, models: Models): string[] {
  return modelsOf(definitionOf(agent))
    .filter((key) => !own(models, key))
    .map(
      (key) =>
        `${agent.contract.name} uses the model ${quote(key)}. Add it to \`models\`, which has: ${listOf(Object.keys(models))}.`,
    );
}

function missingTools({ contract: { name, tools = {} } }: Agent, implemented: Parts[]): string[] {
  const given = implemented
    .filter(({ agent }) => agent === name)
    .flatMap(({ served, queues, theirs }) => [
      ...served.map((tool) => tool.name),
      ...Object.keys({ ...queues, ...theirs }),
    ]);
  const needed = Object.keys(tools).filter((tool) => isServed(tools[tool]!));
  const missing = needed.filter((tool) => !given.includes(tool));
  if (missing.length > 0)
    return [`${name} has no code for: ${listOf(missing)}. Add implement(agent, {…}) to \`tools\`.`];
  return given.length > needed.length ? [`${name} is implemented twice. Keep one in \`tools\`.`] : [];
}

function unpriced(agent: Agent, models: Models): string[] {
  if (fixed(definitionOf(agent).budget)?.dollars === undefined) return [];
  return modelsUsedBy([agent], models)
    .filter(({ model }) => !model.price)
    .map(
      ({ key, model }) =>
        `${agent.contract.name} has a budget in dollars, but ${model.name} (models.${key}) has no \`price\`. Give it one.`,
    );
}

/** With their fallbacks. A model that a function picks for each run is not known yet. */
function modelsUsedBy(agents: Agent[], models: Models): { key: string; model: Model }[] {
  const keys = new Set(withDescendants(agents).flatMap((member) => modelsOf(definitionOf(member))));
  return [...keys].flatMap((key) =>
    [own(models, key)]
      .filter(isModel)
      .flatMap(chainOf)
      .map((model) => ({ key, model })),
  );
}
