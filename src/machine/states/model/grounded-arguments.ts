// Keeps out of `record` and `finish` whatever a state's `grounded` requires of the user, and the user has not said.
import { CITATIONS } from "../../../interfaces/built-ins.js";
import { equal, isRecord, own, type Fields } from "../../../util/json.js";
import { clip, quote } from "../../../util/text.js";
import { groundableFields, groundingOf, sortOf } from "../../definition/grounded-fields.js";
import type { GroundingDef, ModelDef } from "../../definition/kinds/model.js";
import { parse, toJsonSchema } from "../../definition/schema.js";
import type { Schema } from "../../definition/types/contract.js";
import type { RunDraft } from "../../engine/draft.js";
import { regionOf, zoneOfField } from "../../engine/region.js";
import type { Doubt, ModelVisit } from "../../format/snapshot.js";
import { threadOf, type Message } from "../../format/transcript.js";
import type { Offer } from "../../grounding/ground-choice.js";
import { ground, type Rule } from "../../grounding/ground.js";
import type { Grounding, Said } from "../../grounding/reading.js";
import { show } from "../../grounding/show.js";
import { Words } from "../../grounding/words.js";
import type { Question, Unsettled } from "./judgement.js";

/** The latest characters of the user's messages, in which a value is looked for. It bounds the time of a step. */
const MAX_SEARCHED = 200_000;
/** The characters of the user's words that the trace has, and that a question quotes. */
const MAX_WORDS = { traced: 1000, quoted: 200 };

export interface GroundedArgs extends Unsettled {
  /** Without what is dropped or doubted, and with dates worked out. */
  args: Fields;
  kept: (Doubt & { confirmed?: true })[];
}

/** `known` are values that the run already has. To give one again claims nothing. */
export function keepGrounded(
  draft: RunDraft,
  state: ModelDef,
  visit: ModelVisit,
  given: Fields,
  known: Fields,
): GroundedArgs {
  if (!state.grounded) return { args: given, kept: [], doubts: [], drops: [] };
  const { [CITATIONS]: citations, ...args } = given;
  const result: GroundedArgs = { args, kept: [], doubts: [], drops: [] };
  for (const [field, schema] of Object.entries(groundableFields(draft.machine, state))) {
    const value = own(args, field);
    if (!groundingOf(state, field) || value === undefined || equal(value, own(known, field))) continue;
    const citation = isRecord(citations) ? own(citations, field) : undefined;
    const cited = typeof citation === "string" ? citation : undefined;
    delete args[field];
    // This is how many models leave a field out.
    if ((value === null || value === "") && !cited) continue;

    const rule = ruleOf(draft, state, field, schema);
    const answer = answerAbout(visit, field, rule);
    const found = answer ?? judge(draft, visit, { field, value, cited }, rule);
    if (found.is === "dropped") {
      const { words = "", ...rest } = found.about ?? {};
      result.drops.push({ field, value, reason: draft.sentence(found.problem, { words: quote(words), ...rest }) });
      continue;
    }
    const grounded = { field, value: found.value, words: clip(found.words, MAX_WORDS.traced) };
    // Words that come to the value that the run has claim nothing either.
    if (equal(found.value, own(known, field))) continue;
    // A value that its schema refuses is not worth a question. It stays in the call, which is then sent back.
    if (found.is === "doubted" && parse(schema, found.value, field).problem === undefined) {
      result.doubts.push(questionAbout(draft, grounded, schema, rule));
      continue;
    }
    args[field] = found.value;
    result.kept.push({ ...grounded, ...(answer && { confirmed: true }) });
  }
  return result;
}

export function traceKept(draft: RunDraft, { kept }: GroundedArgs): void {
  for (const detail of kept) draft.trace({ type: "grounded", ...detail });
}

/** What the user has made of a field, if this call has put it to them. */
function answerAbout({ round }: ModelVisit, field: string, rule: Rule): Grounding | undefined {
  const { values = [], outcome } = round?.doubts ?? {};
  const doubt = values.find((it) => it.field === field);
  if (!doubt) return undefined;
  if (outcome !== "approved") return { is: "dropped", problem: outcome === "withdrawn" ? "notAsked" : "notConfirmed" };
  const isGone = rule.sort === "choice" && doubt.value !== null && !rule.offers.some((it) => it.value === doubt.value);
  return isGone ? { is: "dropped", problem: "noOffer", about: { words: doubt.words } } : { is: "kept", ...doubt };
}

function judge(
  draft: RunDraft,
  visit: ModelVisit,
  { field, value, cited }: { field: string; value: unknown; cited?: string },
  rule: Rule,
): Grounding {
  // A question passes no guardrail, so under one it may not show a text that the model has made up.
  const mayHoldText = value !== null && (rule.sort === "text" || typeof value === "object");
  const usable = mayHoldText && draft.machine.guardrails?.output ? undefined : cited;
  const found = ground(rule, value, usable, saidFor(draft, field, rule));
  // The user may well have said it, in words that code would not have found by itself.
  const lacksWords = found.is === "dropped" && found.problem === "notSaid" && !cited && rule.sort !== "text";
  if (lacksWords) return { is: "dropped", problem: "notCited" };
  if (found.is !== "doubted") return found;
  // A call asks once, and the model must answer a message before it can ask the same again.
  if (visit.round?.doubts) return { is: "dropped", problem: "notAlone" };
  const doubt = { field, value: found.value, words: clip(found.words, MAX_WORDS.traced) };
  return visit.declined?.some((it) => equal(it, doubt)) ? { is: "dropped", problem: "notConfirmed" } : found;
}

function questionAbout({ sentence }: RunDraft, doubt: Doubt, schema: Schema, rule: Rule): Question {
  const { title = doubt.field } = toJsonSchema(schema);
  const words = clip(doubt.words.replace(/\s+/g, " "), MAX_WORDS.quoted);
  return {
    ...doubt,
    line: sentence("askAboutValue", { words, field: String(title), value: show(rule, doubt.value, sentence) }),
  };
}

function ruleOf(draft: RunDraft, state: ModelDef, field: string, schema: Schema): Rule {
  const options = groundingOf(state, field)!;
  const [sort, region] = [sortOf(schema, options), regionOf(draft)];
  if (sort === "choice") return { ...region, sort, offers: offersOf(draft, field, options) };
  if (sort === "text" || sort === "derived") return { ...region, sort, isCents: draft.machine.cents?.includes(field) };
  return { ...region, sort, past: options.past, timeZone: zoneOfField(draft, state, field) ?? region.timeZone };
}

export function offersOf(draft: RunDraft, field: string, options: GroundingDef): Offer[] {
  const label = `grounded.${field}.among`;
  const offers = draft.runUserFunction(label, options.among!);
  if (!Array.isArray(offers)) throw new Error(`\`${label}\` must return a list of values, or of { value, names }.`);
  return offers.map((offer) => (isRecord(offer) ? offer : { value: offer }) as never);
}

/**
 * The user's messages that may ground a field, newest first. Notes, results and the model's own words never do.
 * Nor does what was said before the field was last settled, or an answer that the user has withdrawn would come back.
 * A choice must be in what the user has said since the agent last spoke.
 */
function saidFor(draft: RunDraft, field: string, { sort }: Rule): Said[] {
  const isBoundary = (message: Message): boolean => {
    if (message.role === "tool") return Boolean(sort === "choice" ? message.settles : message.settles?.includes(field));
    return sort === "choice" && message.role === "assistant" && !message.calls;
  };
  const { messages } = threadOf(draft.transcript);
  const said: Said[] = [];
  let room = MAX_SEARCHED;
  for (const message of messages.slice(messages.findLastIndex(isBoundary) + 1).reverse()) {
    if (message.role !== "user" || room <= 0) continue;
    said.push({ words: new Words(message.text.slice(0, room)), at: message.at ?? draft.now });
    room -= message.text.length;
  }
  return said;
}
