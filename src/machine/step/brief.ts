// What a model state tells its model: the prompt, its tools, and the built-in `finish`, `record` and `choose`.
import { z } from "zod";
import { toolOf, type ChoiceDef, type Definition, type ModelDef } from "../definition.js";
import { askingForWords } from "../grounding/fields.js";
import { isRecord, type Fields } from "../json.js";
import { fieldsOf, isObjectSchema, toJsonSchema } from "../schema.js";
import type { Brief, ToolBrief } from "../transcript.js";
import type { Schema } from "../types/contract.js";
import type { Turn } from "./turn.js";

export const BUILT_INS = ["finish", "record", "choose"];
const MAX_GUESSES = 2;

interface Option {
  /** The target's name, numbered where two edges share it. */
  name: string;
  edge: ChoiceDef;
  branch: number;
}

/** The edges of `choose` that hold now. */
export function optionsOf(turn: Turn, state: ModelDef): Option[] {
  const edges = state.choose ?? [];
  return edges
    .map((edge, branch) => {
      const shared = edges.some((other) => other !== edge && other.to === edge.to);
      return { name: shared ? `${edge.to}#${branch + 1}` : edge.to, edge, branch };
    })
    .filter(({ edge, branch }) => !edge.when || turn.call(`choose[${branch}].when`, edge.when));
}

/** The call that must end the state, where a plain answer cannot. */
export function dueCall(state: ModelDef): string | undefined {
  if (state.output) return "finish";
  if (state.collect) return "record";
  return state.next === undefined ? "choose" : undefined;
}

export function briefOf(turn: Turn, state: ModelDef): Brief {
  const { machine } = turn;
  const tools: Record<string, ToolBrief> = {};
  for (const name of state.tools ?? []) {
    const { description, input } = toolOf(machine, name)!;
    tools[name] = { description, parameters: toJsonSchema(input) };
  }
  const withWords = (parameters: Fields): Fields =>
    state.grounded ? askingForWords(parameters, machine, state) : parameters;
  // A model that keeps guessing is left nothing to do but ask.
  const mustAsk = state.chat && (turn.visit.guesses ?? 0) >= MAX_GUESSES;
  if (state.output && !mustAsk) {
    const description = "Call this with your result once this step is done.";
    tools.finish = { description, parameters: withWords(toJsonSchema(finishSchema(state.output))) };
  }
  if (state.collect && !mustAsk) {
    const description = `Record the fields that you have learnt. This step ends on a call after which all are set: ${state.collect.join(", ")}.`;
    tools.record = { description, parameters: withWords(recordParameters(machine, state)) };
  }
  const options = optionsOf(turn, state);
  if (options.length > 0) tools.choose = chooseTool(options);

  const due = state.chat ? undefined : dueCall(state);
  if (due && !tools[due]) throw new Error("No edge of `choose` holds, and the state has no other way out.");
  return {
    instructions: machine.instructions,
    prompt: turn.text("prompt", state.prompt),
    tools: { ...turn.transcript.brief?.tools, ...tools },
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

function chooseTool(options: Option[]): ToolBrief {
  const lines = options.map(({ name, edge }) => `- ${name}: ${edge.description}`);
  return {
    description: `Leave this step by one of these ways:\n${lines.join("\n")}`,
    parameters: {
      type: "object",
      properties: {
        reason: { type: "string", description: "Why, in a sentence." },
        to: { type: "string", enum: options.map(({ name }) => name) },
      },
      required: ["reason", "to"],
    },
  };
}
