// `constrained()`: tool calling for a model that has none. A state knows what may come next, so each request becomes
// a few questions whose answers must fit a JSON Schema: first what the user said, then what to do or say.
import { CORRECTIONS, DROPPED } from "../../interfaces/built-ins.js";
import {
  withGenerate,
  type Model,
  type ModelContext,
  type ModelReply,
  type ModelRequest,
  type ToolSpec,
} from "../../interfaces/model.js";
import { argumentError } from "../../util/errors.js";
import { text } from "../../util/foreign-json.js";
import { Asker, Unfinished } from "./asker.js";
import { chooseCall, type Call } from "./call.js";
import { readChange, readConsent } from "./consent.js";
import { conversationOf, isBuiltIn, type Conversation } from "./conversation.js";
import { fieldsOf, readForm } from "./form.js";
import { edgeFor, Intents, isRepair, type Edge, type Kind } from "./intent.js";
import { speak } from "./speak.js";

const MARK = Symbol.for("stateline.constrained");

/**
 * Lets a model that cannot call tools work in any machine. The model must honour `replySchema`, as `openai()` does.
 * Its fallbacks are not wrapped, as they may be able to call tools.
 */
export function constrained(model: Model): Model {
  if (typeof model?.generate !== "function")
    throw argumentError(
      'constrained() takes a model: openai({ model: "…" }), or an object with `name` and `generate`.',
    );
  if (MARK in model) return model;
  const intents = new Intents();

  async function generate(request: ModelRequest, context: ModelContext): Promise<ModelReply> {
    const asker = new Asker(model, request.run, context);
    const { usage } = asker;
    try {
      const move = await nextMove(asker, request, intents);
      return typeof move === "string" ? { text: move, usage } : { text: "", calls: [move], usage };
    } catch (error) {
      if (error instanceof Unfinished) return { text: error.reply.text, finish: error.reply.finish, usage };
      throw error;
    }
  }

  return Object.assign(withGenerate(model, generate), { [MARK]: true });
}

async function nextMove(asker: Asker, request: ModelRequest, intents: Intents): Promise<Call | string> {
  const { tools, toolChoice, run, system } = request;
  if (tools[0]?.name === "verdict" && "question" in run.data && "answer" in run.data)
    return { name: "verdict", args: await readConsent(asker, run.data, system) };

  const conversation = conversationOf(request);
  const { said, calls } = conversation;
  const choose = tools.find(({ name }) => name === "choose");
  const corrections = tools.find(({ name, parameters }) => name === "record" && parameters.$comment === CORRECTIONS);
  const form = tools.find((tool) => tool !== corrections && (tool.name === "record" || tool.name === "finish"));
  const mustCall = toolChoice === "required";
  const kind = (): Promise<Kind> => intents.kindOf(asker, said);

  // Whether the user's message may still lead out of the state: no built-in call has used it, or its value was dropped.
  const done = calls.filter(({ name }) => isBuiltIn(name));
  const isOpen = said !== "" && done.every(({ name, result }) => name === "finish" && result.startsWith(DROPPED));
  const edges = choose && isOpen ? await intents.edgesOf(asker, choose) : [];
  // A correction is weighed as one more edge, and then read from the message like any form.
  const correction = corrections && isOpen ? correctionEdge(corrections) : undefined;
  if (correction) edges.push(correction);
  const follow = async (edge: Edge): Promise<Call | undefined> => {
    if (edge !== correction) return leaveBy(edge);
    const args = await readForm(asker, request, conversation, corrections!, kind);
    return args && Object.keys(args).length > 0 ? { name: "record", args } : undefined;
  };
  const wanted = edges.length > 0 ? await kind() : undefined;
  const repairs = edges.filter((edge) => isRepair(edge) && edge.kind === wanted);
  const others = edges.filter((edge) => !isRepair(edge));

  // To give up or to ask for a person is clear enough, unless the user could mean one of the state's tools.
  const hasTools = tools.some(({ name }) => !isBuiltIn(name));
  if (repairs.length === 1 && wanted !== "change" && !hasTools) return leaveBy(repairs[0]!);
  // Where the state must end in a call, its prompt decides between the other edges, below.
  const edge = done.length === 0 && (await edgeFor(asker, mustCall ? repairs : [...repairs, ...others], said));
  const chosen = edge && (await follow(edge));
  if (chosen) return chosen;
  if (form && !mustCall && isUnread(conversation, form)) {
    const args = await readForm(asker, request, conversation, form, kind);
    if (args) return { name: form.name, args };
  }
  // A change that this state's form cannot take is a correction, or else for the edge that goes back.
  const [back, another] = correction ? [correction] : edges.filter((edge) => edge.kind === "change");
  if ((form ?? correction) && back && back !== edge && !another) {
    const words = wanted === "other" ? text(await readChange(asker, said)) : "";
    const changed = (wanted === "change" || (words !== "" && said.includes(words))) && (await follow(back));
    if (changed) return changed;
  }
  if (mustCall && tools.length === 1 && others.length === 1) return leaveBy(others[0]!);

  // In a chat the built-in tools are for the user's words, unless a tool's result has come since.
  const hasResult = calls.some(({ name }) => !isBuiltIn(name));
  const usable = mustCall || hasResult ? tools : tools.filter(({ name }) => !isBuiltIn(name));
  const call = usable.length > 0 ? await chooseCall(asker, request, conversation, usable) : undefined;
  return call ?? speak(asker, request, conversation, form, kind);
}

function correctionEdge(corrections: ToolSpec): Edge {
  const fields = fieldsOf(corrections).map(({ name, description }) => description || `${name}.`);
  return { to: "record", description: `The user changes this: ${fields.join(" ")}`, kind: "change" };
}

function leaveBy({ to, description }: Edge): Call {
  return { name: "choose", args: { reason: description, to } };
}

/** A message fills each form once. After another state has taken it, it may add fields, but ends no second state. */
function isUnread({ said, calls }: Conversation, form: ToolSpec): boolean {
  const filled = calls.filter(({ name }) => name === "record" || name === "finish");
  if (said === "" || (filled.length > 0 && form.name === "finish")) return false;
  const names = fieldsOf(form).map(({ name }) => name);
  const isThisForm = ({ args }: { args: object }): boolean =>
    Object.keys(args).length === 0 || Object.keys(args).some((field) => names.includes(field));
  return !filled.some(isThisForm);
}
