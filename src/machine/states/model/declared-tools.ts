// The one list of tools that serves a whole series of states, for a model with a stable prefix. It is a forecast: a tool
// that it lacks is added when a state offers it, at the cost of the provider's cache.
import { builtInOf } from "../../../interfaces/built-ins.js";
import { bytes, equal, own } from "../../../util/json.js";
import { toolOf, type Definition } from "../../definition/definition.js";
import { closure, edgesOf } from "../../definition/graph.js";
import { meanwhileOf } from "../../definition/inheritance.js";
import type { ModelDef } from "../../definition/kinds/model.js";
import type { RunDraft } from "../../engine/draft.js";
import type { OfferedTool } from "../../format/transcript.js";
import type { Correctable } from "./corrections.js";
import { chooseTool, finishTool, ownTool, recordTool } from "./request-spec.js";

/** Every request holds the other states' tools. With more of them than this, that outweighs what the cache saves. */
const MAX_OTHER_BYTES = 16_000;

export type NamedTool = [name: string, tool: OfferedTool];

const forecasts = new WeakMap<Definition, Map<string, NamedTool[] | undefined>>();

/** The tools of the states that use this model and are chats, or are not. Undefined where one list would gain nothing. */
export function toolsOfSeries(draft: RunDraft, chats: boolean, model: string): NamedTool[] | undefined {
  const known = forecasts.get(draft.machine) ?? new Map<string, NamedTool[] | undefined>();
  forecasts.set(draft.machine, known);
  const key = `${chats} ${model}`;
  if (!known.has(key)) known.set(key, forecast(draft, chats, model));
  return known.get(key);
}

function forecast(draft: RunDraft, chats: boolean, model: string): NamedTool[] | undefined {
  const { machine } = draft;
  const order = [...closure([machine.initial], edgesOf(machine), "from", "to")];
  const usesModel = ({ model: key = "default" }: ModelDef): boolean => typeof key !== "string" || key === model;
  const lists = order.flatMap((name, index) =>
    speakersIn(machine, name)
      .filter((state) => Boolean(state.chat) === chats && usesModel(state))
      .map((state) => toolsOf(draft, state, order.slice(0, index))),
  );
  if (lists.length < 2) return undefined;
  const tools = lists.flat().filter((tool, index, all) => all.findIndex((other) => equal(other, tool)) === index);
  return bytes(tools) - Math.max(...lists.map((list) => bytes(list))) <= MAX_OTHER_BYTES ? tools : undefined;
}

/** What can ask a model on the shared thread in this state: the state itself, and its side chat. */
function speakersIn(machine: Definition, name: string): ModelDef[] {
  const state = own(machine.states, name);
  const meanwhile = state && meanwhileOf(machine, name);
  return [
    ...(state?.kind === "model" && state.context !== "fresh" ? [state] : []),
    ...(meanwhile ? [{ ...meanwhile, kind: "model", chat: true } as const] : []),
  ];
}

/** `before` are the states that are likely to have been passed. */
function toolsOf(draft: RunDraft, state: ModelDef, before: string[]): NamedTool[] {
  const record = recordTool(draft, state, state.chat ? likelyCorrectable(draft.machine, state, before) : []);
  // `offer` is there to keep tools from the model until they are needed.
  const names = state.offer ? [] : (state.tools ?? []).filter((name) => toolOf(draft.machine, name));
  return [
    ...names.map((name): NamedTool => [name, ownTool(draft, name)]),
    ...(state.output ? [["finish", finishTool(draft, state, state.output)] satisfies NamedTool] : []),
    ...(record ? [["record", record] satisfies NamedTool] : []),
    ...((state.chat ?? state.choose) ? [["choose", chooseTool(draft)] satisfies NamedTool] : []),
  ];
}

function likelyCorrectable({ states, correctable = [] }: Definition, state: ModelDef, before: string[]): Correctable[] {
  const found = correctable.flatMap((field) => {
    const name = before.findLast((it) => (own(states, it) as ModelDef | undefined)?.collect?.includes(field));
    return name === undefined || state.collect?.includes(field)
      ? []
      : { field, name, collector: states[name] as ModelDef };
  });
  return found.sort((a, b) => before.indexOf(a.name) - before.indexOf(b.name));
}

/** The name of this form of a built-in tool. A new form is added to `forms`, under the first name that is free. */
export function nameOfForm(machine: Definition, forms: Record<string, OfferedTool>, [name, tool]: NamedTool): string {
  const known = Object.keys(forms).find((form) => builtInOf(form) === name && equal(forms[form], tool));
  if (known) return known;
  let form = name;
  for (let number = 2; own(forms, form) ?? toolOf(machine, form); number++) form = `${name}_${number}`;
  forms[form] = tool;
  return form;
}
