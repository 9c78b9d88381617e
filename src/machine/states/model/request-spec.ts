// What a model state tells its model: the prompt, its tools, and the built-in `finish`, `record` and `choose`.
import { z } from "zod";
import { isRecord, type Fields } from "../../../util/json.js";
import { listOf, quote } from "../../../util/text.js";
import { leadsToTalk } from "../../definition/ahead.js";
import { toolOf, type Definition } from "../../definition/definition.js";
import { withFileIds } from "../../definition/file.js";
import { askingForWords } from "../../definition/grounded-fields.js";
import { kindOf } from "../../definition/kinds/kind.js";
import type { ModelDef } from "../../definition/kinds/model.js";
import { fieldsOf, isObjectSchema, toJsonSchema } from "../../definition/schema.js";
import type { Schema } from "../../definition/types/contract.js";
import type { RunDraft } from "../../engine/draft.js";
import { viewOfChat } from "../../engine/private-data.js";
import { isWriting, type ModelVisit } from "../../format/snapshot.js";
import { shownOf, type OfferedTool, type RequestSpec } from "../../format/transcript.js";
import { correctableFields, type Correctable } from "./corrections.js";
import { formFieldsOf } from "./form-fields.js";
import { optionsOf, type Option } from "./ways.js";

const MAX_GUESSES = 2;

/** The call that must end the state, where a plain answer cannot. */
export function requiredCall(state: ModelDef): string | undefined {
  if (state.output) return "finish";
  if (state.collect) return "record";
  return state.next === undefined ? "choose" : undefined;
}

export function requestSpecOf(draft: RunDraft, state: ModelDef, visit: ModelVisit): RequestSpec {
  const { machine } = draft;
  const tools: Record<string, OfferedTool> = {};
  for (const name of offeredTools(draft, state)) tools[name] = ownTool(draft, name);
  // A model whose values keep being dropped loses `finish` and `record`, so that it must ask the user.
  const mustAsk = state.chat && (visit.guesses ?? 0) >= MAX_GUESSES;
  if (state.output && !mustAsk) tools.finish = finishTool(draft, state, state.output);
  const record = mustAsk ? undefined : recordTool(draft, state, correctableFields(draft, state));
  if (record) tools.record = record;
  const options = optionsOf(draft, state);
  if (options.length > 0) tools.choose = chooseTool(draft, options);

  const due = state.chat ? undefined : requiredCall(state);
  if (due && !tools[due]) throw new Error("No edge of `choose` holds, and the state has no other way out.");
  return {
    instructions: machine.instructions && draft.userText("instructions", machine.instructions),
    prompt: [
      draft.userText("prompt", state.prompt),
      ...(draft.run.visit.side ? [draft.sentence("sideChat", { waiting: describeWait(draft) })] : []),
    ].join("\n\n"),
    tools: { ...draft.transcript.brief?.tools, ...tools },
    offer: Object.keys(tools),
    builtIns: draft.transcript.brief?.builtIns,
    isScratch: state.context === "scratch" || undefined,
    callRequired: due ? true : undefined,
    allowed: {
      isChat: Boolean(state.chat),
      ...(state.chat && !shownOf(draft.transcript) && { isFirst: true }),
      ways: options.map(({ name, owner, edge: { to, description } }) => ({
        name,
        description,
        ...(owner === undefined && leadsToTalk(machine, to) && { isHarmless: true }),
      })),
      fields: mustAsk ? [] : formFieldsOf(draft, state),
    },
    ...(state.chat ? viewOfChat(draft, state) : { show: state.show }),
    sentences: machine.sentences,
    summarizer: machine.compaction?.model,
  };
}

/** They keep the order of `tools`, so that the same choice makes the same request, which a provider may have cached. */
function offeredTools(draft: RunDraft, { tools = [], offer }: ModelDef): readonly string[] {
  if (!offer) return tools;
  const picked = draft.runUserFunction("offer", offer);
  if (!Array.isArray(picked)) throw new Error("`offer` must return a list of names from the state's `tools`.");
  for (const name of picked.map(String))
    if (!tools.includes(name))
      throw new Error(`\`offer\` returned ${quote(name)}, which is not in the state's \`tools\`. Add it there.`);
  return tools.filter((name) => picked.includes(name));
}

function toolSpec({ sentence }: RunDraft, description: string, parameters: Fields): OfferedTool {
  return { description, parameters: withFileIds(parameters, sentence("fileId")) };
}

export function ownTool(draft: RunDraft, name: string): OfferedTool {
  const { description, input, poll } = toolOf(draft.machine, name)!;
  const howToWait = poll ? `\n${draft.sentence("pollTool", { pause: poll })}` : "";
  return toolSpec(draft, description + howToWait, toJsonSchema(input));
}

export function finishTool(draft: RunDraft, state: ModelDef, output: Schema): OfferedTool {
  const parameters = askingForWords(toJsonSchema(finishSchema(output)), draft.machine, state);
  return toolSpec(draft, draft.sentence("finishTool"), parameters);
}

const wrappers = new WeakMap<Schema, Schema>();

/** A tool's arguments are an object, so any other output goes inside one, as `value`. */
export function finishSchema(output: Schema): Schema {
  if (isObjectSchema(output)) return output;
  if (!wrappers.has(output)) wrappers.set(output, z.object({ value: output }));
  return wrappers.get(output)!;
}

/** It takes the fields that the state collects, and in a chat those that the user may correct. */
export function recordTool(draft: RunDraft, state: ModelDef, correctable: Correctable[]): OfferedTool | undefined {
  const { machine } = draft;
  const parametersOf = (collector: ModelDef, only?: string[]): Fields =>
    askingForWords(recordParameters(machine, collector), machine, collector, only);
  const parts = [
    ...(state.collect ? [parametersOf(state)] : []),
    ...correctable.map(({ field, collector }) => parametersOf(collector, [field])),
  ];
  if (parts.length === 0) return undefined;
  const sentences = [
    state.collect && draft.sentence("recordTool", { fields: state.collect.join(", ") }),
    correctable.length > 0 && draft.sentence("correctTool", { fields: listOf(correctable.map(({ field }) => field)) }),
  ];
  return toolSpec(draft, sentences.filter(Boolean).join(" "), parts.reduce(mergeSchemas));
}

function mergeSchemas(first: Fields, second: Fields): Fields {
  const shared = Object.keys(second).filter((key) => isRecord(first[key]) && isRecord(second[key]));
  const merged = shared.map((key) => [key, mergeSchemas(first[key] as Fields, second[key] as Fields)]);
  return { ...first, ...second, ...(Object.fromEntries(merged) as Fields) };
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

/** With no `options`, it is the form that serves every state, whose briefing lists the ways. */
export function chooseTool({ sentence }: RunDraft, options?: Option[]): OfferedTool {
  const lines = options?.map(({ name, edge }) => `- ${name}: ${edge.description}`);
  return {
    description: lines ? sentence("chooseTool", { ways: lines.join("\n") }) : sentence("anyChooseTool"),
    parameters: {
      type: "object",
      properties: {
        reason: { type: "string", description: sentence("chooseReason") },
        to: { type: "string", ...(options && { enum: options.map(({ name }) => name) }) },
      },
      required: ["reason", "to"],
    },
  };
}

/** What a side chat is told of the run. An approval's reason is for staff, so it is left out. */
function describeWait({ run, machine, sentence }: RunDraft): string {
  const state = machine.states[run.state]!;
  const approvals = Object.values(run.approvals);
  const question = approvals.find(({ reader }) => reader !== undefined);
  const events =
    kindOf(state)
      .awaits?.(state)
      .filter((name) => name !== "message") ?? [];
  if (kindOf(state).endsRun) return sentence("waitsToEnd");
  const isOpen = Object.values(run.visit.calls).some(({ open }) => open);
  if (isWriting(run.visit) && !isOpen) return sentence("waitsInDoubt");
  if (question) return sentence("waitsForAnswer", { question: question.reason });
  if (approvals.length > 0) return sentence("waitsForApproval");
  if ("batch" in run.visit || isOpen) return sentence("waitsForChildren");
  if (Object.keys(run.visit.calls).length > 0) return sentence("waitsForWrite");
  return events.length > 0 ? sentence("waitsForEvents", { events: listOf(events) }) : sentence("waitsForTimer");
}
