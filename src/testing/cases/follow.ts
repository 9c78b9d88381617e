// The first part of playing a case: everything comes in the order and at the time of the recording, for as long as the run
// keeps to it.
import type { ModelOutcome } from "../../machine/format/events.js";
import { equal } from "../../util/json.js";
import { clip, quote } from "../../util/text.js";
import { questionOf, type Question } from "../world/calls.js";
import type { SimulatedRun } from "../world/world.js";
import { ask, type Answered } from "./ask.js";
import type { Entry, EntryOf } from "./case.js";
import { choiceOf, describeChoice, type Choice } from "./choice.js";
import { bodyFor } from "./inputs.js";
import { endOf } from "./names.js";
import type { HeldCall, HeldModelCall } from "./recording.js";
import type { Stage } from "./stage.js";

const SHOWN = 300;

/** A request that the recording is about to answer. */
export interface RecordedStep {
  /** Its index in the timeline. */
  entry: number;
  /** As today's machine asks it. */
  question: Question;
  /** What the recorded request was made from, unless that has been taken out of the case. */
  original?: Question["subject"];
  recorded: Answered;
  /** What an answer would decide here. It changes nothing. */
  choiceOf(outcome: ModelOutcome, ignored?: readonly string[]): Choice;
}

export type OnStep = (step: RecordedStep, stage: Stage) => Promise<void>;

/** Why the run and the recording part, and the run that it concerns. */
type Parting = [message: string, run?: SimulatedRun, state?: string];

export async function follow(stage: Stage, onStep?: OnStep): Promise<void> {
  const { recording, names, root } = stage;
  if (!stage.played.timeline) return;
  for (let index = 0; index <= recording.entries.length; index++) {
    const entry = recording.entries[index];
    const parting =
      claimCalls(stage, index) ??
      (entry && ((await passTime(stage, entry, index)) ?? (await playEntry(stage, entry, index, onStep))));
    await stage.world.flush();
    if (!parting) continue;
    const [message, run = root, state = run.state.snapshot.state] = parting;
    stage.left = { entry: index, run: names.of(run.self.id), state, message };
    break;
  }
  for (const { entry } of stage.held) if (entry) recording.used.delete(entry);
}

function claimCalls({ held, recording, names }: Stage, index: number): Parting | undefined {
  for (const call of held) {
    call.entry ??= recording.claim(call, names.of(call.run.self.id), index);
    if (call.entry || call.isAborted) continue;
    const { command, run, state } = call;
    const does = command.type === "tool" ? `calls ${callText(command)}` : "asks the model";
    return [
      `The run ${does}, where the recording has ${describe(recording.entries[index])}.`,
      run,
      state.snapshot.state,
    ];
  }
  return undefined;
}

/** An input that waited for a worker was in time for the deadlines that passed meanwhile. */
async function passTime(stage: Stage, entry: Entry, index: number): Promise<Parting | undefined> {
  const { clock, recording, world } = stage;
  const time = recording.timeOf(entry);
  while (clock.skip(Math.max(clock.now, time - ((entry.type === "input" && entry.late) || 0)))) {
    await world.flush();
    const parting = claimCalls(stage, index);
    if (parting) return parting;
  }
  clock.now = Math.max(clock.now, time);
  return undefined;
}

async function playEntry(stage: Stage, entry: Entry, index: number, onStep?: OnStep): Promise<Parting | undefined> {
  const { world, recording } = stage;
  const run = stage.runNamed(entry.run);
  const missed = (): Parting => {
    const now = !run
      ? `there is no child ${quote(entry.run!)}`
      : run.state.snapshot.ended
        ? "the run has ended"
        : undefined;
    return [`The recording has ${describe(entry)}, but ${now ?? "the run does not wait for that"}.`, run];
  };
  if (entry.type === "end") {
    const [{ state, outcome, output }, now] = [entry, endOf(stage.root.state.snapshot)];
    // A real model words its output anew, and the case's `expect` judges that.
    if (stage.options.models || equal(now, { state, outcome, output })) return undefined;
    return [`The run is ${endText(now)}, where the recorded one was ${endText(entry)}.`];
  }
  if (entry.type === "timer") return void recording.used.add(entry);
  if (!run) return missed();

  if (entry.type === "cancel") world.post(run, { type: "cancel", by: entry.by });
  else if (entry.type === "input") {
    const sent = run.state.snapshot.state === entry.state ? bodyFor(entry, run) : undefined;
    if (!sent) return missed();
    if (!sent.isExact) return [`The recording has ${describe(entry)}, which was about another subject.`, run];
    const [{ name, signal, late = 0 }, { body }] = [entry, sent];
    const sentAt = stage.clock.now - late;
    if (signal) world.post(run, { type: "input", name, body, via: "signal", sentAt });
    const refusal = signal ? undefined : world.update(run, name, body, sentAt);
    if (refusal) return [`The run refuses ${describe(entry)}: ${refusal.message}`, run];
  } else {
    const isMeant = ({ command, ...call }: HeldCall): boolean =>
      entry.type === "opened"
        ? call.run === run && command.type === "tool" && command.tool === entry.tool && equal(command.args, entry.args)
        : call.entry === entry;
    const call = [...stage.held].find(isMeant);
    if (!call) return missed();
    if (entry.type === "model") return playModel(stage, call as HeldModelCall, entry, index, onStep);
    if (entry.type === "opened")
      world.post(run, { type: "opened", id: call.command.id, workflow: entry.workflow, target: entry.target });
    else if (entry.outcome) stage.answer(call, entry.outcome);
  }
  recording.used.add(entry);
  return undefined;
}

async function playModel(
  stage: Stage,
  call: HeldModelCall,
  entry: EntryOf<"model">,
  index: number,
  onStep?: OnStep,
): Promise<Parting | undefined> {
  const [{ outcome: recorded }, original] = [entry, stage.recording.subjectOf(entry)];
  if (!recorded) return undefined;
  const question = questionOf(call.command, call.state);
  const choice: RecordedStep["choiceOf"] = (outcome, ignored) => choiceOf(call, outcome, stage.clock.now, ignored);
  if ("answer" in recorded) await onStep?.({ entry: index, question, original, recorded, choiceOf: choice }, stage);
  // A call that was stopped, or that met an outage, was so for no reason of the model's.
  if (!stage.options.models || "aborted" in recorded || "unavailable" in recorded)
    return void stage.answer(call, recorded);

  const outcome = await ask(question, stage.asker);
  if ("answer" in outcome) stage.answerers.add(outcome.answer.model);
  const [now, then] = [choice(outcome), choice(recorded)];
  stage.answer(call, outcome);
  if (equal(now, then)) return undefined;
  const [does, did] = [now, then].map((it) => clip(describeChoice(it), SHOWN));
  return [`The model ${does}. In the recording it ${did}.`, call.run, entry.state];
}

export function callText({ tool, args }: { tool: string; args?: unknown }): string {
  return `${tool} ${clip(JSON.stringify(args) ?? "", SHOWN)}`;
}

function endText({ state, outcome, output }: ReturnType<typeof endOf>): string {
  return `${outcome} in ${quote(state)}${output === undefined ? "" : ` with ${clip(JSON.stringify(output), SHOWN)}`}`;
}

function describe(entry: Entry | undefined): string {
  if (!entry || entry.type === "end") return "nothing more";
  if (entry.type === "timer") return "a wait";
  if (entry.type === "cancel") return "a cancel";
  const what =
    entry.type === "input"
      ? `the input ${quote(entry.name)}`
      : entry.type === "model"
        ? "a model's answer"
        : `a call to ${callText(entry)}`;
  return `${what} in the state ${quote(entry.state)}`;
}
