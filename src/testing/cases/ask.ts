// Asks a model in real time and outside any run, with a worker's attempts, fallbacks and prices.
import type { FileStore } from "../../interfaces/file-store.js";
import type { Models } from "../../interfaces/model.js";
import type { ModelOutcome } from "../../machine/format/events.js";
import type { Message } from "../../machine/format/transcript.js";
import { ModelFiles } from "../../runtime/model-files.js";
import { MAX_TIMER_MS } from "../../util/abort.js";
import { codedError } from "../../util/errors.js";
import { modelJob, type Question } from "../world/calls.js";
import { wallClock } from "../world/clock.js";
import { Jobs } from "../world/jobs.js";

/** How long a failing provider is waited for, whatever the machine's `outage` is. */
export const PATIENCE_MS = 60_000;

export type Answered = Extract<ModelOutcome, { answer: unknown }>;

export interface Asker {
  models: Models;
  memo?: Record<string, string> | null;
  store?: FileStore;
  signal?: AbortSignal;
}

export async function ask(question: Question, { models, memo, store, signal }: Asker): Promise<ModelOutcome> {
  signal?.throwIfAborted();
  const jobs = new Jobs(wallClock, () => undefined);
  const abort = (): void => jobs.abortAll();
  // The waits between attempts keep no process alive.
  const alive = setTimeout(abort, MAX_TIMER_MS);
  signal?.addEventListener("abort", abort);
  try {
    const outcome = await new Promise<ModelOutcome>((done, fail) => {
      const setting = { clock: wallClock, models, memo: memo ?? {}, store, files: new ModelFiles(store), fail };
      jobs.start("", { ...modelJob({ ...question, made: 0, maxWaitMs: PATIENCE_MS }, setting), done });
    });
    signal?.throwIfAborted();
    return outcome;
  } finally {
    abort();
    clearTimeout(alive);
    signal?.removeEventListener("abort", abort);
  }
}

/** For what would spoil every case alike, such as a wrong key. */
export function unusable(outcome: ModelOutcome): Error {
  const why = "blocked" in outcome ? outcome.blocked : "failed" in outcome ? outcome.failed : undefined;
  const message = why ?? ("unavailable" in outcome ? outcome.unavailable : "It was stopped.");
  return codedError("invalid-setup", `The model cannot be used: ${message}`);
}

/** A plain conversation, with no tools and no data. */
export async function talk(
  { prompt, messages, ...question }: Pick<Question, "model" | "caller"> & { prompt: string; messages: Message[] },
  asker: Asker,
): Promise<Answered> {
  const subject = {
    transcript: { brief: { prompt, tools: {}, offer: [] }, shared: { messages } },
    data: {},
    notes: [],
  };
  const outcome = await ask({ ...question, subject }, asker);
  if ("answer" in outcome) return outcome;
  throw unusable(outcome);
}
