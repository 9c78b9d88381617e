// What `finish`, `record` and `choose` do.
import { z } from "zod";
import { own, type ModelDef } from "../definition.js";
import { copy, equal, isRecord, type Fields } from "../json.js";
import { DATA_HEADING } from "../prompt.js";
import { isObjectSchema, parse } from "../schema.js";
import { listOf } from "../text.js";
import { finishSchema, optionsOf } from "./brief.js";
import { parseData } from "./data.js";
import { sift, traceKept } from "./grounded.js";
import { leaveByNext, take } from "./routes.js";
import type { Turn } from "./turn.js";

type Judgement =
  /** The call is malformed. */
  | { bad: string }
  /** `verify` refuses it. */
  | { objection: string }
  | { said: string; leave?: () => void };

export function runBuiltIn(turn: Turn, state: ModelDef, name: string, args: unknown): Judgement {
  if (name !== "choose" && JSON.stringify(args).includes(DATA_HEADING))
    return { bad: "That is the note of the run's data, which the user did not write." };
  if (name === "finish" && state.output) return finish(turn, state, args);
  if (name === "record" && state.collect) return record(turn, state, args);
  if (name === "choose" && state.choose) return choose(turn, state, args);
  return { bad: `There is no tool named ${name} here.` };
}

/** Ends the state with its answer, unless `verify` objects. */
export function conclusion(turn: Turn, state: ModelDef, answer: object, said: string): Judgement {
  const objection = turn.objection("verify", state.verify, answer);
  if (objection !== undefined) return { objection };
  return { said, leave: () => leaveByNext(turn, { ...answer, call: turn.visit.lastCall }) };
}

function finish(turn: Turn, state: ModelDef, args: unknown): Judgement {
  const sifted = isRecord(args) ? sift(turn, state, args, {}) : undefined;
  if (sifted?.dropped !== undefined) return afterGuess(turn, state, sifted.dropped);
  const parsed = parse(finishSchema(state.output!), sifted?.args ?? args, "args");
  if (parsed.problem !== undefined) return { bad: parsed.problem };
  const output = isObjectSchema(state.output!) ? parsed.value : (parsed.value as Fields).value;
  const judgement = conclusion(turn, state, { output }, "Accepted.");
  if (sifted && "said" in judgement) traceKept(turn, sifted);
  return judgement;
}

function record(turn: Turn, state: ModelDef, given: unknown): Judgement {
  const { run, visit } = turn;
  const fields = state.collect!;
  if (!isRecord(given)) return { bad: "The arguments must be a JSON object." };
  const sifted = sift(turn, state, given, run.data);
  const { args, dropped } = sifted;
  const stray = Object.keys(args).find((field) => !fields.includes(field));
  if (stray !== undefined) return { bad: `args.${stray} cannot be recorded here. The fields are: ${listOf(fields)}.` };
  const parsed = parseData(turn.machine, { ...run.data, ...args });
  if (parsed.problem !== undefined) return { bad: parsed.problem };

  const before = run.data;
  const unverified = Object.keys(args).map((field) => [field, { was: own(run.data, field) }] as const);
  if (state.verify) visit.recorded = { ...Object.fromEntries(unverified), ...visit.recorded };
  run.data = parsed.value;
  const missing = fields.filter((field) => own(run.data, field) === undefined);
  const lacking = missing.length > 0 ? ` Still missing: ${listOf(missing)}.` : "";
  let judgement: Judgement;
  // A dropped value may have been meant to replace one that is set, so the state stays open.
  if (dropped !== undefined) judgement = afterGuess(turn, state, dropped + lacking);
  else if (lacking) judgement = { said: `Recorded.${lacking}` };
  else judgement = conclusion(turn, state, {}, "Recorded.");

  if (!("objection" in judgement)) traceKept(turn, sifted);
  else if (dropped === undefined) return { objection: judgement.objection + takeBack(turn, before) };
  else run.data = before;
  return judgement;
}

/**
 * Takes out every value that `verify` has just refused. It judges the fields together, so that includes those of earlier
 * calls. `before` is the data before the latest call. Returns what to add for the model.
 */
function takeBack({ run, visit }: Turn, before: Fields): string {
  const earlier = Object.entries(visit.recorded ?? {}).filter(
    ([field, { was }]) => equal(own(before, field), own(run.data, field)) && !equal(was, own(before, field)),
  );
  run.data = copy({ ...before, ...Object.fromEntries(earlier.map(([field, { was }]) => [field, was])) });
  const fields = listOf(earlier.map(([field]) => field));
  return earlier.length > 0 ? ` What you recorded before is dropped too (${fields}): give again what is right.` : "";
}

/** A chat can ask the user. Any other state can only have the model try again. */
function afterGuess({ visit }: Turn, state: ModelDef, dropped: string): Judgement {
  if (!state.chat) return { objection: dropped };
  visit.guesses = (visit.guesses ?? 0) + 1;
  return { said: dropped };
}

const Choice = z.object({ to: z.string(), reason: z.string().default("") });

function choose(turn: Turn, state: ModelDef, args: unknown): Judgement {
  const parsed = parse(Choice, args, "args");
  if (parsed.problem !== undefined) return { bad: parsed.problem };
  const { to, reason } = parsed.value;
  const options = optionsOf(turn, state);
  const option = options.find(({ name }) => name === to);
  if (!option) return { bad: `args.to must be one of: ${listOf(options.map(({ name }) => name))}.` };
  return { said: "Done.", leave: () => take(turn, option.edge, { via: "choose", branch: option.branch }, { reason }) };
}
