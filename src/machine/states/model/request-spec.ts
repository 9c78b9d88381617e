// What a model state tells its model: the prompt, its tools, and the built-in `finish`, `record` and `choose`.
import { z } from "zod";
import { isRecord, type Fields } from "../../../util/json.js";
import { toolOf, type Definition } from "../../definition/definition.js";
import { fieldsOf, isObjectSchema, toJsonSchema } from "../../definition/schema.js";
import type { Schema } from "../../definition/types/contract.js";
import type { RunDraft } from "../../engine/draft.js";
import type { OfferedTool, RequestSpec } from "../../format/transcript.js";
import { DESCRIPTIONS } from "../../prompt/sentences.js";
import { askingForWords } from "./grounding/fields.js";
import type { ChoiceDef, ModelDef } from "./model.js";

const MAX_GUESSES = 2;

interface Option {
  /** The target's name, numbered where two edges share it. */
  name: string;
  edge: ChoiceDef;
  branch: number;
}

/** The edges of `choose` that hold now. */
export function optionsOf(draft: RunDraft, state: ModelDef): Option[] {
  const edges = state.choose ?? [];
  return edges
    .map((edge, branch) => {
      const shared = edges.some((other) => other !== edge && other.to === edge.to);
      return { name: shared ? `${edge.to}#${branch + 1}` : edge.to, edge, branch };
    })
    .filter(({ edge, branch }) => !edge.when || draft.runUserFunction(`choose[${branch}].when`, edge.when));
}

/** The call that must end the state, where a plain answer cannot. */
export function requiredCall(state: ModelDef): string | undefined {
  if (state.output) return "finish";
  if (state.collect) return "record";
  return state.next === undefined ? "choose" : undefined;
}

export function requestSpecOf(draft: RunDraft, state: ModelDef): RequestSpec {
  const { machine } = draft;
  const tools: Record<string, OfferedTool> = {};
  for (const name of state.tools ?? []) {
    const { description, input } = toolOf(machine, name)!;
    tools[name] = { description, parameters: toJsonSchema(input) };
  }
  const withWords = (parameters: Fields): Fields =>
    state.grounded ? askingForWords(parameters, machine, state) : parameters;
  // A model whose values keep being dropped loses `finish` and `record`, so that it must ask the user.
  const mustAsk = state.chat && (draft.visit.guesses ?? 0) >= MAX_GUESSES;
  if (state.output && !mustAsk) {
    const description = DESCRIPTIONS.finish;
    tools.finish = { description, parameters: withWords(toJsonSchema(finishSchema(state.output))) };
  }
  if (state.collect && !mustAsk) {
    const description = DESCRIPTIONS.record(state.collect);
    tools.record = { description, parameters: withWords(recordParameters(machine, state)) };
  }
  const options = optionsOf(draft, state);
  if (options.length > 0) tools.choose = chooseTool(options);

  const due = state.chat ? undefined : requiredCall(state);
  if (due && !tools[due]) throw new Error("No edge of `choose` holds, and the state has no other way out.");
  return {
    instructions: machine.instructions,
    prompt: draft.userText("prompt", state.prompt),
    tools: { ...draft.transcript.brief?.tools, ...tools },
    offer: Object.keys(tools),
    callRequired: due ? true : undefined,
    show: state.show,
  };
}

const wrappers = new WeakMap<Schema, Schema>();

/** A tool's arguments are an object, so any other output goes inside one, as `value`. */
export function finishSchema(output: Schema): Schema {
  if (isObjectSchema(output)) return output;
  if (!wrappers.has(output)) wrappers.set(output, z.object({ value: output }));
  return wrappers.get(output)!;
}

const records = new WeakMap<ModelDef, Fields>();

function recordParameters(machine: Definition, state: ModelDef): Fields {
  if (!records.has(state)) {
    const fields = fieldsOf(machine.contract.data);
    const schema = toJsonSchema(
      z.object(Object.fromEntries(state.collect!.map((field) => [field, z.optional(fields[field]!)]))),
    );
    // A field that is left out keeps its value; it does not fall back to its default.
    for (const property of Object.values(schema.properties as Fields)) if (isRecord(property)) delete property.default;
    records.set(state, schema);
  }
  return records.get(state)!;
}

function chooseTool(options: Option[]): OfferedTool {
  const lines = options.map(({ name, edge }) => `- ${name}: ${edge.description}`);
  return {
    description: DESCRIPTIONS.choose(lines),
    parameters: {
      type: "object",
      properties: {
        reason: { type: "string", description: DESCRIPTIONS.chooseReason },
        to: { type: "string", enum: options.map(({ name }) => name) },
      },
      required: ["reason", "to"],
    },
  };
}
