// One model turn with tool calls: planned, run, and answered in order.
import { BUILT_INS } from "../../../interfaces/built-ins.js";
import { bytes, formatPath, own } from "../../../util/json.js";
import { roundedNumber } from "../../../util/numbers.js";
import { clip, listOf, quote } from "../../../util/text.js";
import { toolOf } from "../../definition/definition.js";
import type { ModelDef } from "../../definition/kinds/model.js";
import { droppedField, parse } from "../../definition/schema.js";
import { countRepeats } from "../../engine/budget.js";
import { applyUpdate } from "../../engine/data.js";
import type { RunDraft } from "../../engine/draft.js";
import { causeForChat, outcomeForChat } from "../../engine/news.js";
import { fail } from "../../engine/stop.js";
import { askEarly } from "../../engine/writes.js";
import type { Answer, Call, ModelVisit } from "../../format/snapshot.js";
import { beforeLastTurn, type Message } from "../../format/transcript.js";
import { capText } from "../../prompt/compaction.js";
import { describeFiles, filesField } from "../../prompt/files.js";
import { withFiles } from "./file-ids.js";
import { planPause } from "./polling.js";

const DEFAULT_MAX_RESULT = 100_000;
const REPEATS_BEFORE_WARNING = 3;

export function planRound(draft: RunDraft, state: ModelDef, visit: ModelVisit, answer: Answer): void {
  const calls = (answer.calls ?? []).map((call) => ({ id: draft.nextId("c"), ...call }));
  draft.appendTurn(visit, { role: "assistant", text: answer.text, calls, ...opaqueOf(answer) });
  visit.round = {};
  for (const { id, name, args } of calls) visit.calls[id] = plan(draft, state, visit, name, args);
  refuseEarlyEnds(draft, visit);
  planPause(draft, visit);
  for (const [id, call] of Object.entries(visit.calls)) {
    if (call.status !== "new") continue;
    // A built-in tool may leave the state, or ask the user a question of its own. So nobody is asked about what follows yet.
    if (!call.effect) break;
    askEarly(draft, id, call);
  }
}

export function opaqueOf({ model, opaque, prefix }: Answer): Pick<Message & { role: "assistant" }, "opaque"> {
  return opaque === undefined ? {} : { opaque: { model, value: opaque, prefix } };
}

function plan(draft: RunDraft, state: ModelDef, visit: ModelVisit, name: string, written: unknown): Call {
  const { sentence } = draft;
  const named = withFiles(draft, name, written);
  const args = named.problem === undefined ? named.value : written;
  const bad = (message: string): Call => refuse(draft, visit, { tool: name, args }, message);

  const offer = draft.transcript.brief?.offer ?? [];
  const rounded = typeof args === "string" ? roundedNumber(args) : undefined;
  if (rounded !== undefined) return bad(sentence("rounded", { number: clip(rounded, 50) }));
  if (named.problem !== undefined) return bad(named.problem);
  if (BUILT_INS.includes(name) && offer.includes(name)) return { tool: name, args, status: "new" };
  const isOffered = state.tools?.includes(name) && (!state.offer || offer.includes(name));
  const tool = isOffered ? toolOf(draft.machine, name) : undefined;
  if (!tool) return bad(sentence("unknownTool", { name: quote(name), tools: listOf(offer) }));
  if (typeof args === "string") return bad(sentence("notJson", { written: clip(args, 200) }));
  const parsed = parse(tool.input, args, "args");
  if (parsed.problem !== undefined) return bad(sentence("mend", { problem: parsed.problem }));
  // Many models write null for what they leave out.
  const stray = droppedField(args, parsed.value, (value) => value !== null);
  const path = stray && clip(formatPath("args", stray), 200);
  if (path) return bad(sentence("mend", { problem: sentence("strayArgument", { path }) }));
  if (hasMadeAllCalls(state, visit)) return bad(sentence("tooManyCalls", { most: state.maxCalls! }));
  if (state.maxCalls !== undefined) visit.callsMade = (visit.callsMade ?? 0) + 1;
  return { tool: name, args: parsed.value, effect: tool.effect, status: "new" };
}

/** A model that ends the state in the turn of a read has not seen the result, so its answer is a guess. */
function refuseEarlyEnds(draft: RunDraft, visit: ModelVisit): void {
  const planned = Object.entries(visit.calls).filter(([, call]) => call.status === "new");
  if (!planned.some(([, call]) => call.effect === "read")) return;
  for (const [id, call] of planned)
    if (call.tool === "finish" || call.tool === "choose")
      visit.calls[id] = refuse(draft, visit, call, draft.sentence("tooEarly", { tool: call.tool }));
}

function refuse(
  draft: RunDraft,
  visit: ModelVisit,
  { tool, args }: Pick<Call, "tool" | "args">,
  message: string,
): Call {
  visit.round!.bad = message;
  draft.trace({ type: "ignored", reason: `The model's call to ${quote(tool)} was not run: ${message}` });
  return { tool, args, status: "done", error: { kind: "repairs", message, state: draft.run.state } };
}

export function hasMadeAllCalls({ maxCalls = Infinity }: ModelDef, { callsMade = 0 }: ModelVisit): boolean {
  return callsMade >= maxCalls;
}

/** Gives a finished call's result to the data and to the transcript. With no state, no machine function runs. */
export function settleCall(
  draft: RunDraft,
  state: ModelDef | undefined,
  visit: ModelVisit,
  id: string,
  call: Call,
  grounding: { settles?: string[]; ungrounded?: string[] } = {},
): void {
  const { tool, args, result, error } = call;
  delete visit.calls[id];
  const remarks = [
    ...(call.approvedBy && !error ? [draft.sentence("callApproved")] : []),
    ...(call.editedBy !== undefined
      ? [draft.sentence("callEdited", { args: JSON.stringify(describeFiles(args)) })]
      : []),
  ];

  if (call.effect && state) {
    if (!error) applyUpdate(draft, `onTool.${tool}`, own(state.onTool, tool), { args, result });
    if (state.next !== undefined) visit.lastCall = { id, tool, args, ...(error ? { error } : { result }) };
  }
  // A `record` that leaves the state open can go round in circles like any other call.
  const mayLoop = state && (call.effect ?? (tool === "record" && !error)) && !draft.run.visit.stop;
  if (mayLoop && checkForLoop(draft, call)) remarks.push(draft.sentence("repeated"));
  const isPrivate = call.isRejectedByStaff && draft.isTalking(visit);
  const outcome = error
    ? { error: clip(isPrivate ? causeForChat(draft, call) : error.message, 10_000) }
    : { result: describeFiles(result), ...filesField(result) };
  const remark = remarks.length > 0 ? { remark: remarks.join("\n") } : {};
  const limit = draft.definition?.maxResultChars ?? DEFAULT_MAX_RESULT;
  const message = capText(
    { role: "tool", call: id, name: tool, ...outcome, ...remark, ...grounding },
    limit,
    draft.sentence,
  );
  draft.resultBytes += bytes(message);
  const isWrite = call.effect !== undefined && call.effect !== "read";
  draft.appendTurn(visit, message, isWrite ? outcomeForChat(draft, call) : undefined);
}

/** Says whether to warn the model. The state fails if the model repeats a call once it has had a turn to read that. */
function checkForLoop(draft: RunDraft, call: Call): boolean {
  const { run } = draft;
  const count = countRepeats(run, call);
  if (toolOf(draft.machine, call.tool)?.poll) return false;
  if (count === REPEATS_BEFORE_WARNING) run.streak = { ...run.streak!, warnedAt: run.step };
  if (count <= REPEATS_BEFORE_WARNING || run.streak!.warnedAt === run.step) return count >= REPEATS_BEFORE_WARNING;
  delete run.streak;
  const times = count === 4 ? "four" : count;
  fail(draft, {
    kind: "loop",
    message: `The model called ${call.tool} ${times} times running, with the same arguments and result.`,
  });
  return false;
}

/** Settles what is left of a round whose calls are all done, then adds the messages that came meanwhile. */
export function closeRound(draft: RunDraft, state: ModelDef | undefined, visit: ModelVisit): void {
  if (!visit.round) return;
  for (const [id, call] of Object.entries(visit.calls)) settleCall(draft, state, visit, id, call);
  if (visit.round.user === "approved") draft.transcript = beforeLastTurn(draft.transcript, visit.aside ?? []);
  else for (const message of visit.aside ?? []) draft.append(message);
  delete visit.aside;
  delete visit.round;
}
