// What lets a request extend those of earlier states, for a model with a stable prefix: the state's prompt and tools as a
// note, and the ruling on whether it may read the notes of earlier visits. Only the worker knows its models, so every run
// keeps these.
import { BUILT_INS } from "../../../interfaces/built-ins.js";
import { bytes, equal, keysOf, own } from "../../../util/json.js";
import { listOf } from "../../../util/text.js";
import type { ModelDef } from "../../definition/kinds/model.js";
import type { RunDraft } from "../../engine/draft.js";
import { MAX_SERIES_BYTES } from "../../engine/end-visit.js";
import type { ModelVisit } from "../../format/snapshot.js";
import {
  ANYTHING,
  isBriefing,
  shownOf,
  threadOf,
  withShown,
  type Briefing,
  type OfferedTool,
  type RequestSpec,
  type Shown,
} from "../../format/transcript.js";
import { nameOfForm, toolsOfSeries, type NamedTool } from "./declared-tools.js";
import { chooseTool, requestSpecOf, requiredCall } from "./request-spec.js";

/** Call it once the request's spec and notes are made. `before` is what the visit had been shown until then. */
export function addBriefing(
  draft: RunDraft,
  state: ModelDef,
  visit: ModelVisit,
  model: string,
  before: Shown | undefined,
): void {
  const key = `${state.chat ? "chat" : "work"} ${model}`;
  const shown = shownOf(draft.transcript)!;
  const earlier = own(draft.transcript.earlier, key)?.series?.seen;
  const { show } = draft.transcript.brief!;
  const mayRead = (field: string): boolean => show === undefined || (field !== ANYTHING && show.includes(field));
  // A field that has been cleared is kept from later states, like one that they do not show.
  const isSet = (field: string): boolean => field === ANYTHING || own(shown.data, field) !== undefined;
  const mayFollow = before ? before.series?.key === key && before.series.follows : earlier?.every(isSet);
  const follows = mayFollow && earlier?.every(mayRead);
  const seen = [...(before ? (before.series?.seen ?? [ANYTHING]) : follows ? earlier! : []), ...keysOf(shown.data)];

  let { notes } = shown;
  const briefing = declareTools(draft, state, model);
  const last = notes.findLast(isBriefing);
  if (briefing && !equal(briefing, last && { text: last.text, tools: last.tools })) {
    if (restsOnMore(draft, state, visit, shown)) seen.push(ANYTHING, ...keysOf(draft.run.data));
    // A prompt that changes at every call would fill the run.
    if (bytes(notes.filter(isBriefing)) > MAX_SERIES_BYTES) notes = notes.filter((note) => !isBriefing(note));
    notes = [...notes, { at: threadOf(draft.transcript).messages.length, ...briefing }];
  }
  const series = { key, seen: [...new Set(seen)], ...(follows && { follows }) };
  draft.transcript = withShown(draft.transcript, { ...shown, notes, series });
}

/** Adds the tools of the whole series to the request's spec, if it has a list of them, and gives this state's briefing. */
function declareTools(draft: RunDraft, state: ModelDef, model: string): Briefing | undefined {
  const ahead = toolsOfSeries(draft, Boolean(state.chat), model);
  if (!ahead) return undefined;
  const { machine, sentence, transcript } = draft;
  const spec = transcript.brief!;
  const [tools, builtIns]: Record<string, OfferedTool>[] = [{ ...spec.tools }, { ...spec.builtIns }];
  const declare = ([name, tool]: NamedTool): string => {
    if (BUILT_INS.includes(name)) return nameOfForm(machine, builtIns!, [name, tool]);
    tools![name] = tool;
    return name;
  };
  const declared = ahead.map(declare);
  const offer = spec.offer.map((name) => declare([name, name === "choose" ? chooseTool(draft) : spec.tools[name]!]));
  draft.transcript = { ...transcript, brief: { ...spec, tools: tools!, builtIns, declared } };

  const ways = waysOf(spec);
  const due = spec.callRequired && offer[spec.offer.indexOf(requiredCall(state)!)];
  const lines = [
    offer.length > 0 ? sentence("briefingTools", { tools: listOf(offer) }) : sentence("briefingNoTools"),
    due && sentence("briefingDue", { tool: due }),
    ways && sentence("briefingWays", { description: ways }),
  ];
  const text = `${sentence("briefing", { prompt: spec.prompt })}\n\n${lines.filter(Boolean).join("\n")}`;
  return { text, tools: offer };
}

function waysOf({ offer, tools }: RequestSpec): string | undefined {
  return offer.includes("choose") ? tools.choose!.description : undefined;
}

/** Whether the prompt, the tools or the ways would differ if the run had no error, and only the data that is shown. */
function restsOnMore(draft: RunDraft, state: ModelDef, visit: ModelVisit, { data }: Shown): boolean {
  const { run, transcript } = draft;
  if (!run.error && keysOf(data).length === keysOf(run.data).length) return false;
  const told = (spec: RequestSpec): unknown => [spec.prompt, spec.offer, waysOf(spec)];
  draft.run = { ...run, data, error: undefined };
  try {
    return !equal(told(requestSpecOf(draft, state, visit)), told(transcript.brief!));
  } catch {
    return true;
  } finally {
    draft.run = run;
  }
}
