// Puts a recorded step to the model again, under another prompt. It reads the run's history, and sends the run nothing.
import { readDecisions } from "../../client/decisions.js";
import type { Link } from "../../client/link.js";
import type { Agent } from "../../index.js";
import type { Models } from "../../interfaces/model.js";
import { definitionOf } from "../../machine/definition/definition.js";
import type { Usage } from "../../machine/definition/types/status.js";
import type { ModelCommand, ModelOutcome } from "../../machine/format/events.js";
import { activeVisit, type RunState } from "../../machine/format/snapshot.js";
import { wordingOf } from "../../machine/prompt/sentences.js";
import { ask, unusable } from "../../testing/cases/ask.js";
import { choiceOf, describeChoice, textOf } from "../../testing/cases/choice.js";
import { questionOf, type Question } from "../../testing/world/calls.js";
import { codedError } from "../../util/errors.js";
import { equal, own } from "../../util/json.js";
import { quote } from "../../util/text.js";

export interface Side {
  /** What the answer makes the machine do, as in "goes to confirm". */
  decision: string;
  /** What the model wrote, or why the provider refused. */
  text: string;
  model?: string;
  usage?: Usage;
}

export interface AskedAgain {
  recorded: Side;
  again: Side;
  /** The two decide alike, as `stateline compare` would count them. */
  isEqual: boolean;
}

interface RecordedCall {
  command: ModelCommand;
  /** The run as it asked. */
  state: RunState;
  outcome: ModelOutcome;
  now: number;
}

/** `prompt` takes the place of what `promptOf` gives. Today's machine reads both answers. */
export async function askStepAgain(
  link: Link,
  { run, step, prompt }: { run: string; step: number; prompt: string },
  { agentNamed, models }: { agentNamed(name: string): Agent; models: Models },
): Promise<AskedAgain> {
  if (typeof prompt !== "string") throw codedError("invalid-argument", "Give the prompt as text.");
  const { command, state, outcome: recorded, now } = await readCall(link, run, step);
  const { self, memo, state: name } = state.snapshot;
  const machine = definitionOf(agentNamed(self.agent));
  if (!own(machine.states, name))
    throw codedError("not-found", `The machine no longer has the state ${quote(name)}, so it cannot read an answer.`);

  const question = questionOf(command, state);
  const edited = { ...question, subject: withPrompt(question.subject, prompt), priced: undefined };
  const again = await ask(edited, { models, memo, store: link.fileStore });
  if (!("answer" in again || "failed" in again)) throw unusable(again);

  const [before, after] = [recorded, again].map((it) => choiceOf({ run: { machine }, command, state }, it, now));
  return {
    recorded: { decision: describeChoice(before!), ...wordsOf(recorded) },
    again: { decision: describeChoice(after!), ...wordsOf(again) },
    isEqual: equal(before, after),
  };
}

async function readCall(link: Link, run: string, step: number): Promise<RecordedCall> {
  const asked = new Map<string, Pick<RecordedCall, "command" | "state">>();
  for await (const { event, decision, state } of readDecisions(link, run)) {
    const call = event.type === "model" && asked.get(event.id);
    if (call && decision.trace?.some((it) => it.type === "model" && it.step === step))
      return { ...call, outcome: event.outcome, now: event.now };
    for (const command of decision.commands ?? [])
      if (command.type === "model") asked.set(command.id, { command, state });
  }
  throw codedError("not-found", `Step ${step} of the run ${quote(run)} is no model call that Temporal still keeps.`);
}

/** Of the call that the run is asking for: the machine's instructions and the state's prompt, or a reader's. */
export function promptOf({ snapshot, transcript }: RunState): string {
  const confirm = activeVisit(snapshot).asking?.reading?.confirm;
  if (confirm) return wordingOf(confirm.sentences)(confirm.kind ?? "confirm");
  return [transcript.brief?.instructions, transcript.brief?.prompt].filter(Boolean).join("\n\n");
}

/** The request stands alone, and extends no earlier state's. */
function withPrompt(subject: Question["subject"], prompt: string): Question["subject"] {
  if ("question" in subject)
    return { ...subject, sentences: { ...subject.sentences, [subject.kind ?? "confirm"]: prompt } };
  const { transcript, data, notes } = subject;
  return {
    data,
    notes,
    transcript: { ...transcript, brief: { ...transcript.brief!, instructions: undefined, prompt } },
  };
}

function wordsOf(outcome: ModelOutcome): Omit<Side, "decision"> {
  const text = textOf(outcome);
  return "answer" in outcome ? { text, model: outcome.answer.model, usage: outcome.usage } : { text };
}
