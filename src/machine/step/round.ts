// One model turn with tool calls: planned, run, and answered in order.
import { capText } from "../compaction.js";
import { own, toolOf, type ModelDef } from "../definition.js";
import { bytes, formatPath } from "../json.js";
import { roundedNumber } from "../numbers.js";
import { droppedField, parse } from "../schema.js";
import type { Answer, Call } from "../snapshot.js";
import { clip, listOf, quote } from "../text.js";
import { BUILT_INS } from "./brief.js";
import { askAhead } from "./calls.js";
import { applyUpdate } from "./data.js";
import { countRepeats } from "./limits.js";
import { fail } from "./stop.js";
import type { Turn } from "./turn.js";

const DEFAULT_MAX_RESULT = 100_000;
const REPEATS_BEFORE_WARNING = 3;

export function planRound(turn: Turn, state: ModelDef, answer: Answer): void {
  const { visit } = turn;
  const calls = (answer.calls ?? []).map((call) => ({ id: turn.mint("c"), ...call }));
  turn.append({ role: "assistant", text: answer.text, calls, ...opaqueOf(answer) });
  visit.round = {};
  for (const { id, name, args } of calls) visit.calls[id] = plan(turn, state, name, args);
  for (const [id, call] of Object.entries(visit.calls)) {
    if (call.status !== "new") continue;
    // What follows a call that leaves the state is unlikely to run, so nobody is asked about it yet.
    if (call.tool === "finish" || call.tool === "choose") break;
    if (call.effect) askAhead(turn, id, call);
  }
}

export function opaqueOf({ model, opaque }: Answer): { opaque?: { model: string; value: unknown } } {
  return opaque === undefined ? {} : { opaque: { model, value: opaque } };
}

function plan(turn: Turn, state: ModelDef, name: string, args: unknown): Call {
  const { visit } = turn;
  const refuse = (message: string): Call => {
    turn.note({ type: "ignored", reason: `The model's call to ${quote(name)} was not run: ${message}` });
    return { tool: name, args, status: "done", error: { kind: "repairs", message, state: turn.run.state } };
  };
  const bad = (message: string): Call => refuse((visit.round!.bad = message));

  const offer = turn.transcript.brief?.offer ?? [];
  const rounded = typeof args === "string" ? roundedNumber(args) : undefined;
  if (rounded !== undefined)
    return bad(`The number ${clip(rounded, 50)} would be rounded. Give it as a string, or with at most 15 digits.`);
  if (BUILT_INS.includes(name) && offer.includes(name)) return { tool: name, args, status: "new" };
  const tool = state.tools?.includes(name) ? toolOf(turn.machine, name) : undefined;
  if (!tool) return bad(`There is no tool named ${quote(name)} here. The tools are: ${listOf(offer)}.`);
  if (typeof args === "string") return bad(`The arguments are not a JSON object: ${clip(args, 200)}`);
  const parsed = parse(tool.input, args, "args");
  if (parsed.problem !== undefined) return bad(`Mend the arguments and call again. ${parsed.problem}`);
  // Many models write null for what they leave out.
  const stray = droppedField(args, parsed.value, (value) => value !== null);
  if (stray) return bad(`Mend the arguments and call again. ${clip(formatPath("args", stray), 200)} is no argument.`);
  if ((visit.callsMade ?? 0) >= (state.maxCalls ?? Infinity))
    return refuse(`This step allows only ${state.maxCalls} calls.`);
  if (state.maxCalls !== undefined) visit.callsMade = (visit.callsMade ?? 0) + 1;
  return { tool: name, args: parsed.value, effect: tool.effect, status: "new" };
}

/** Gives a finished call's result to the data and to the transcript. With no state, no machine function runs. */
export function settleCall(turn: Turn, state: ModelDef | undefined, id: string, call: Call, settles?: string[]): void {
  const { tool, args, result, error } = call;
  const { visit } = turn;
  delete visit.calls[id];
  const remarks = call.edited ? [`A person changed the arguments to ${JSON.stringify(args)}.`] : [];

  if (call.effect && state) {
    if (!error) applyUpdate(turn, `onTool.${tool}`, own(state.onTool, tool), { args, result });
    if (state.next !== undefined) visit.lastCall = { id, tool, args, ...(error ? { error } : { result }) };
    const repeats = visit.stop ? 0 : countRepeats(turn.run, call);
    if (repeats === REPEATS_BEFORE_WARNING) {
      remarks.push(
        "Warning: you have made this same call three times running, with the same result. Do something else.",
      );
    } else if (repeats > REPEATS_BEFORE_WARNING) {
      delete turn.run.streak;
      fail(turn, {
        kind: "loop",
        message: `The model called ${tool} four times running, with the same arguments and result.`,
      });
    }
  }
  const outcome = error ? { error: clip(error.message, 10_000) } : { result };
  const remark = remarks.length > 0 ? { remark: remarks.join("\n") } : {};
  const limit = turn.definition?.maxResultChars ?? DEFAULT_MAX_RESULT;
  const message = capText({ role: "tool", call: id, name: tool, ...outcome, ...remark, settles }, limit);
  turn.resultBytes += bytes(message);
  turn.append(message);
}

/** Settles what is left of a round whose calls are all done, then lets in what was said meanwhile. */
export function closeRound(turn: Turn, state: ModelDef | undefined): void {
  const { visit } = turn;
  if (!visit.round) return;
  for (const [id, call] of Object.entries(visit.calls)) settleCall(turn, state, id, call);
  for (const message of visit.aside ?? []) turn.append(message);
  delete visit.aside;
  delete visit.round;
}
