// `constrained()`: tool calling for a model that has none, or that is too small to be left to it. A state knows its
// possible answers, so each request becomes a few questions: options to score, and forms to fill under a JSON Schema.
import { BUILT_INS } from "../../interfaces/built-ins.js";
import {
  isModel,
  withGenerate,
  type Allowed,
  type FormField,
  type Model,
  type ModelContext,
  type ModelReply,
  type ModelRequest,
} from "../../interfaces/model.js";
import { argumentError } from "../../util/errors.js";
import { list } from "../../util/foreign-json.js";
import { Asker, Unfinished } from "./asker.js";
import { chooseCall, leaveBy, type Call } from "./call.js";
import { exchangeOf, FORMS, turnOf, type PastCall, type Turn } from "./conversation.js";
import { isStrict, readDatesAgain, readForm } from "./form.js";
import { judgeAnswer, judgeMessages } from "./judge.js";
import { isSaid } from "./questions.js";
import { correctedBy, route, type Way } from "./route.js";
import { speak } from "./speak.js";

const MARK = Symbol.for("stateline.constrained");

/**
 * Lets a model that cannot call tools work in any machine. The model must honour `replySchema`, as `openai()` does.
 * Its fallbacks are not wrapped, as they may be able to call tools.
 */
export function constrained(model: Model): Model {
  if (!isModel(model))
    throw argumentError(
      'constrained() takes a model: openai({ model: "…" }), or an object with `name` and `generate`.',
    );
  return MARK in model ? model : constrainedWith(model, speak);
}

/** `speaker` writes the agent's words, where the move is no call. */
export function constrainedWith(model: Model, speaker: typeof speak): Model {
  async function generate(request: ModelRequest, context: ModelContext): Promise<ModelReply> {
    const asker = new Asker(model, request.run, context);
    const { usage } = asker;
    try {
      const move = await nextMove(asker, request, speaker);
      const { confidence } = asker;
      return { ...(typeof move === "string" ? { text: move } : { text: "", calls: [move] }), usage, confidence };
    } catch (error) {
      if (error instanceof Unfinished) return { text: error.reply.text, finish: error.reply.finish, usage };
      throw error;
    }
  }

  return Object.assign(withGenerate(model, generate), { accepts: undefined, stablePrefix: undefined, [MARK]: true });
}

async function nextMove(asker: Asker, request: ModelRequest, speaker: typeof speak): Promise<Call | string> {
  const { tools, allowed, judged } = request;
  if (judged) {
    const { name } = tools[0]!;
    return { name, args: { answer: await (name === "verdict" ? judgeAnswer : judgeMessages)(asker, judged) } };
  }
  const turn = turnOf(request);
  const read = allowed?.isChat && turn.latest.length > 0 ? await readMessage(asker, request, allowed, turn) : undefined;
  if (read) return "doubt" in read ? speaker(asker, request, read.doubt) : read;

  // In a chat the built-in tools are for the user's words, unless a tool's result has come since.
  const isFree = !allowed?.isChat || turn.calls.some(({ name }) => !BUILT_INS.includes(name));
  const usable = tools.filter(({ name }) => (isFree ? !allowed || name !== "choose" : !BUILT_INS.includes(name)));
  const call = await chooseCall(asker, request, turn, usable, isFree ? (allowed?.ways ?? []) : []);
  return call ?? speaker(asker, request);
}

/** The call that the user's message asks for. A message takes one way at most, and each state reads it once. */
async function readMessage(
  asker: Asker,
  request: ModelRequest,
  { ways, fields, isFirst }: Allowed,
  { latest, unread, calls }: Turn,
): Promise<Call | { doubt: Way } | undefined> {
  const [own, earlier] = [fields.filter((it) => !it.isCorrection), fields.filter((it) => it.isCorrection)];
  // A user who repeats a value in other words has corrected nothing, and the rest of their message is still to be read.
  const last = !isFirst && calls.length === 1 && isOnlyCorrection(calls[0]!, own) ? undefined : calls.at(-1);
  const { data } = request.run;
  const isFull = own.length > 0 && own.every(({ name, tool }) => tool === "record" && name in data);
  if (last && !isFirst) {
    const args = await readDatesAgain(asker, fields, last);
    // A value that was made up for an optional field must not keep the state open.
    const isDone = isFull && last.ungrounded.length > 0 && last.ungrounded.every((name) => data[name] === null);
    return Object.keys(args).length > 0 || isDone ? { name: last.name, args } : undefined;
  }
  // A message that has led to this state has been routed already.
  const heard = exchangeOf(latest);
  const routed = last ? undefined : await route(asker, heard, ways);
  const corrected = calls[0] ? [] : await correctedBy(asker, heard, earlier, (it) => isStrict(request, it), routed);
  const open = routed?.isSure ? corrected : [...own, ...corrected];
  for (const tool of FORMS) {
    const form = open.filter((it) => it.tool === tool);
    // Offers are new to the user in a state that they have only just come to, unless they asked for it.
    if (form.length === 0 || (last?.name === "record" && form.every((it) => it.grounded === "choice"))) continue;
    const args = await readForm(asker, request, form, isFirst && own.length > 0 ? unread : latest);
    const needed = tool === "finish" ? list(request.tools.find(({ name }) => name === tool)!.parameters.required) : [];
    if (Object.keys(args).length > 0 && needed.every((name) => String(name) in args)) return { name: tool, args };
  }
  if (routed) return routed.isSure ? leaveBy(routed.way) : { doubt: routed.way };
  return isFull && (last || (await isSaid(asker, heard, "The user agrees.")))
    ? { name: "record", args: {} }
    : undefined;
}

/** It was accepted, and gave none of the state's `own` fields. */
function isOnlyCorrection({ name, args, isError, ungrounded }: PastCall, own: FormField[]): boolean {
  const isAccepted = !isError && ungrounded.length === 0;
  return name === "record" && isAccepted && Object.keys(args).length > 0 && !own.some((it) => it.name in args);
}
