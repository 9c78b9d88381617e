// Short questions to a model about the user's words: is this answer a yes, and do these messages object to a write?
import { isRecord, own } from "../../util/json.js";
import { clip, quote } from "../../util/text.js";
import { toolOf } from "../definition/definition.js";
import { isChat, meanwhileOf } from "../definition/inheritance.js";
import type { Region } from "../definition/region.js";
import { modelsOf } from "../definition/uses.js";
import {
  activeVisit,
  isAboutValues,
  isPaused,
  type Answer,
  type Call,
  type Consent,
  type Input,
  type Reading,
} from "../format/snapshot.js";
import { LIMITS } from "../format/wire.js";
import { changeIn, type Question } from "../grounding/change.js";
import { isScreening, questionsOf, textOf } from "../view/messages.js";
import { castVote } from "./approvals.js";
import { askAgain } from "./asking.js";
import type { RunDraft } from "./draft.js";
import { addObjection, markAnswered, markRead, markUntaken, takeMessages } from "./inbox.js";
import { askModel } from "./model-calls.js";
import { regionOfAnswer } from "./region.js";

/** The `askedAt` of a question that is about to be asked again. No message answers it until then. */
const NOT_YET = Number.MAX_SAFE_INTEGER;

/** Has a model read the user's answer to an open question, if there is one to read. */
export function readUserAnswer(draft: RunDraft): boolean {
  const { run } = draft;
  const questions = questionsOf(run);
  const [id, approval] = questions.find(([, { userAnswer }]) => userAnswer) ?? [];
  if (!id || !approval || activeVisit(run).asking || run.modelBlock || isPaused(run)) return false;
  const hasSideChat = !isAboutValues(approval) && meanwhileOf(draft.definition, run.state) !== undefined;
  if (isScreening(run) && !hasSideChat) return false;
  // What the user has added is read with the answer, unless a side chat is there to read it.
  const isLater = ({ at, status }: Input): boolean =>
    status === "unread" && at > (approval.askedAt ?? approval.requestedAt);
  for (const { payload, number } of hasSideChat ? [] : takeMessages(draft, isLater, "taken"))
    for (const [, open] of questions)
      open.userAnswer &&= {
        text: `${open.userAnswer.text}\n${payload as string}`,
        messages: [...open.userAnswer.messages, number],
      };
  const others = questions.filter(([other]) => other !== id).map(([, { reason }]) => reason);
  const confirm = {
    question: approval.reason,
    answer: approval.userAnswer!.text,
    ...(others.length > 0 && { others }),
  };
  return read(draft, approval.reader!, { approval: id, confirm });
}

/** Has a model read the messages that a write waits on. After the user's own yes, they are read as more of that answer. */
export function readMessages(draft: RunDraft, call: Call, inputs: Input[], model: string): boolean {
  const [messages, text] = [inputs.map(({ number }) => number), inputs.map(textOf).join("\n")];
  const consent = consentFor(draft, call);
  if (draft.run.modelBlock) return false;
  if (text.length > LIMITS.readText) addObjection(draft, messages);
  else if (consent && messages.every((number) => number > consent.heard))
    read(draft, model, { messages, confirm: { question: consent.question, answer: `${consent.answer}\n${text}` } });
  else {
    const action = [toolOf(draft.machine, call.tool)?.description, call.tool, clip(JSON.stringify(call.args), 2000)];
    read(draft, model, {
      messages,
      confirm: { kind: "objection", question: action.filter(Boolean).join(" "), answer: text },
    });
  }
  return true;
}

function read(draft: RunDraft, model: string, reading: Reading): true {
  askModel(
    draft,
    activeVisit(draft.run),
    { model, confirm: { ...reading.confirm, sentences: draft.machine.sentences } },
    { ...reading, region: regionOfAnswer(draft) },
  );
  return true;
}

/** The user's yes that a call rests on, if no write has been made on it. */
export function consentFor({ run }: RunDraft, call: Call): Consent | undefined {
  return (
    call.consent ?? run.grants.findLast(({ consent, spent }) => consent && Object.keys(spent).length === 0)?.consent
  );
}

/** The key of the model that reads messages before a write: the reader of the user's yes, the latest chat's, or any other. */
export function readerModelOf(draft: RunDraft, call?: Call): string | undefined {
  const { run, machine } = draft;
  const reader = call && consentFor(draft, call) && draft.policyOf(call.tool).approval?.askUser;
  const asked = isRecord(reader) ? reader.model : run.grants.findLast(({ consent }) => consent)?.asked?.reader;
  const chat = run.path.map((name) => own(machine.states, name)).findLast(isChat);
  if (asked !== undefined) return asked;
  return chat?.kind === "model"
    ? draft.userText("model", chat.model ?? "default")
    : (run.family?.reader ?? modelsOf(machine)[0]);
}

export function receiveReading(draft: RunDraft, reading: Reading, answer: Answer): void {
  if ("approval" in reading) return voteForUser(draft, reading.approval, answer, reading.region);
  const isClean = reading.confirm.kind
    ? says(answer, "objection", "none")
    : says(answer, "verdict", "yes") && keepsConsent(draft, reading);
  if (isClean) markRead(draft, reading.messages);
  else addObjection(draft, reading.messages);
}

/** A new number after a yes may be a change, or an order number. So the yes is marked, and the gate asks again. */
function keepsConsent(draft: RunDraft, { confirm, region }: Reading): boolean {
  const { run } = draft;
  const call = Object.values(run.visit.calls).find(({ effect, status }) => effect !== "read" && status !== "done");
  const doubt = changeFrom(draft, confirm.answer, { text: confirm.question, subject: call?.args }, region);
  if (doubt === undefined) return true;
  const consent = call && consentFor(draft, call);
  // A child cannot ask its parent's user.
  const holder = [call, ...run.grants.filter(({ parent }) => parent === undefined)].find(
    (it) => it?.consent === consent,
  );
  if (consent && holder) holder.consent = { ...consent, doubt };
  return Boolean(consent && holder);
}

function changeFrom(draft: RunDraft, answer: string, question: Question, region?: Region): string | undefined {
  try {
    return changeIn(answer, { ...question, cents: draft.definition?.cents }, { ...region, at: draft.now });
  } catch {
    // This worker's Node.js may lack a zone that another's has. An event must be taken in all the same.
    return answer;
  }
}

function voteForUser(draft: RunDraft, id: string, answer: Answer, region?: Region): void {
  const approval = draft.run.approvals[id];
  if (!approval?.userAnswer) return;
  const { text: said, messages } = approval.userAnswer;
  // Only a model that scores the answer can be "unsure": it may well be a yes.
  const [isYes, isNo, isUnclear, isUnsure] = ["yes", "no", "unclear", "unsure"].map((word) =>
    says(answer, "verdict", word),
  );
  if (!isYes && !isNo && !isUnclear && !isUnsure)
    draft.trace({
      type: "ignored",
      reason: 'The reader gave no `verdict` with an `answer`, so the message counts as "unclear".',
    });
  const text = [approval.reason, ...(approval.otherQuestions ?? [])].join("\n");
  const change = isYes ? changeFrom(draft, said, { text, subject: approval.subject }, region) : undefined;
  if (change !== undefined)
    draft.trace({ type: "ignored", reason: `The answer is no consent: ${quote(change)} is not what was asked.` });
  const isConsent = isYes && change === undefined;
  delete approval.userAnswer;
  if (!isConsent && !isNo && !isAboutValues(approval) && meanwhileOf(draft.definition, draft.run.state)) {
    // It may be a question or a correction, so a side chat reads it and the question stays open.
    Object.assign(approval, { otherQuestions: undefined, askedAt: NOT_YET });
    return markUntaken(draft.run, "unread", messages);
  }
  const asksAgain = isUnsure && !approval.wasUnsure;
  // Whatever is no yes to some values is an ordinary message, which their chat answers.
  if (isAboutValues(approval) && !isConsent && !asksAgain) markUntaken(draft.run, "unread", messages);
  else markAnswered(draft.run, messages);
  if (asksAgain) {
    Object.assign(approval, { otherQuestions: undefined, wasUnsure: true });
    return askAgain(draft, id);
  }
  const vote = { verdict: isConsent ? "approve" : "reject", by: { id: "user" }, comment: clip(said, 10_000) } as const;
  castVote(draft, id, vote, { isUnclear: !isConsent && !isNo, heard: Math.max(0, ...messages) });
}

/** Whether the model has clearly given this answer: by the tool, or as its whole text. */
export function says({ text, calls = [], finish }: Answer, tool: string, word: string): boolean {
  if (finish) return false;
  if (calls.length === 0) return /^\W*(\w+)[.!\s*"']*$/.exec(text)?.[1]!.toLowerCase() === word;
  return calls.every(({ name, args }) => name === tool && isRecord(args) && args.answer === word);
}
