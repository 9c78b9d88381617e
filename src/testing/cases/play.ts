// Plays a case in memory, under today's machine. `replay`, `stateline eval` and `stateline compare` all do it here.
import type { FileRef } from "../../interfaces/file.js";
import type { Agent } from "../../machine/definition/types/contract.js";
import type { Status, TraceEvent, Usage } from "../../machine/definition/types/status.js";
import { statusOf } from "../../machine/view/status.js";
import { bytesOf } from "../../runtime/files.js";
import { MAX_TIMER_MS } from "../../util/abort.js";
import { equal } from "../../util/json.js";
import { clip, messageOf, quote } from "../../util/text.js";
import { isScriptFault } from "../scripted-model.js";
import { outputOf } from "../world/run.js";
import { unusable } from "./ask.js";
import type { Case } from "./case.js";
import { follow, type OnStep } from "./follow.js";
import { goOn, type SimulatedUser } from "./go-on.js";
import { endOf, withTodaysStates } from "./names.js";
import { Stage, type Departure, type PlayedCall, type StageOptions } from "./stage.js";
import { transcriptOf, type Spoken } from "./user.js";

export interface PlayOptions extends StageOptions {
  /** Hears each recorded answer before the run does. With it, whatever stops the playing short is thrown. */
  onStep?: OnStep;
  user?: SimulatedUser;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** A case that has been played. */
export interface Played {
  status: Status;
  /** Of a run that has completed. */
  output?: unknown;
  /** What the user, the agent and staff wrote to each other. */
  transcript: Spoken[];
  trace: TraceEvent[];
  /** Children's included. */
  calls: PlayedCall[];
  /** Where the run left its recording, if it did. */
  left?: Departure;
}

export interface Playing {
  played: Played;
  /** Why the run did not end as the case says. Its output is not looked at. */
  problem?: string;
  /** Children's included. */
  steps: number;
  /** The names of the models that answered, other than from the recording. */
  models: string[];
  /** The writes that real tools were given. */
  writes: number;
  userUsage?: Usage;
  loadFile: (file: FileRef) => Promise<Uint8Array>;
}

/** Throws for what would spoil every case alike, such as a wrong key. */
export async function play(agent: Agent, testCase: Case, options: PlayOptions): Promise<Playing> {
  const { models, timeoutMs = Infinity, signal, onStep, user } = options;
  signal?.throwIfAborted();
  const halt = new AbortController();
  const stage = new Stage(agent, withTodaysStates(testCase, agent), options, halt.signal);
  const { world, root } = stage;
  const stop = (why: string): void => {
    world.fail(new Error(why));
    halt.abort(world.failure);
  };
  const interrupt = (): void => stop("It was interrupted.");
  const timer = setTimeout(
    stop,
    Math.min(MAX_TIMER_MS, timeoutMs),
    "It ran out of time. Raise --timeout if it needs more.",
  );
  signal?.addEventListener("abort", interrupt);

  let stopped: string | undefined;
  try {
    await follow(stage, onStep);
    if (models) await goOn(stage, user);
  } catch (error) {
    const isOfSetup = isScriptFault(error) || (error as { code?: unknown }).code === "invalid-setup";
    if (isOfSetup || (onStep && !signal?.aborted)) throw error;
    stopped = messageOf(error);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", interrupt);
    // What is aborted now is no part of the run.
    interrupt();
  }

  const status = statusOf(root.state.snapshot);
  const { blocked } = status;
  if (models && blocked?.kind === "model" && !blocked.retryAt) throw unusable({ blocked: blocked.message });
  const { calls, left } = stage;
  return {
    played: { status, output: status.output, transcript: transcriptOf(root.trace), trace: root.trace, calls, left },
    problem: stopped ?? (left && !models ? describeDeparture(left) : wrongEnd(stage, status)),
    steps: [...world.runs.values()].reduce((sum, { state }) => sum + state.snapshot.step, 0),
    models: [...stage.answerers],
    writes: stage.writes,
    userUsage: stage.userUsage,
    loadFile: (file) => bytesOf(file, world.store),
  };
}

function wrongEnd({ played: { ends }, root }: Stage, { state, blocked }: Status): string | undefined {
  const { outcome } = endOf(root.state.snapshot);
  const wanted = ends?.outcome ?? (ends?.state === undefined ? "completed" : outcome);
  if (outcome !== wanted || blocked?.kind === "bug") {
    try {
      outputOf(root);
    } catch (error) {
      return messageOf(error);
    }
    return `The run has completed in the state ${quote(state)}, and the case expects it to be ${wanted}.`;
  }
  return (ends?.state ?? state) === state
    ? undefined
    : `It ends in the state ${quote(state)}, not ${quote(ends!.state!)}.`;
}

export function wrongOutput(output: unknown, expected: unknown): string | undefined {
  if (expected === undefined || equal(output, expected)) return undefined;
  const [gave, wanted] = [output, expected].map((value) => clip(JSON.stringify(value) ?? "nothing", 100));
  return `It gave ${gave}, not ${wanted}.`;
}

export function describeDeparture({ entry, run, state, message }: Departure): string {
  const who = run === undefined ? "It" : `The child ${run}`;
  return `${who} left the recording at timeline[${entry}], in the state ${quote(state)}: ${message}`;
}
