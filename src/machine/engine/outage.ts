// Waits for a model's provider that is failing. The run is blocked meanwhile, so that a person can see it and retry early.
import { waitAfter, withJitter, type Backoff } from "../../util/backoff.js";
import { millis } from "../../util/duration.js";
import { digest } from "../../util/json.js";
import { onErrorOf } from "../definition/inheritance.js";
import type { ModelCommand, Unavailable } from "../format/events.js";
import type { Visit } from "../format/snapshot.js";
import { blockedOnModel } from "../view/status.js";
import type { RunDraft } from "./draft.js";
import { fail } from "./stop.js";

export const MODEL_BACKOFF: Backoff = { initialInterval: 500, backoffCoefficient: 2, maximumInterval: 30_000 };
const DEFAULT_OUTAGE = "1d";
/** The longest wait inside an activity where the machine sets `outage`. With `MODEL_BACKOFF` it allows four attempts. */
const QUICK_WAIT_MS = 2000;
const MAX_PAUSE_MS = 240_000;

/** How long the next model call may wait between attempts, and how many attempts this outage has already had. */
export function retryOptionsOf({ machine }: RunDraft, visit: Visit): Pick<ModelCommand, "maxWaitMs" | "made"> {
  const maxWaitMs = machine.outage === undefined ? MODEL_BACKOFF.maximumInterval : QUICK_WAIT_MS;
  return { maxWaitMs, made: visit.outage?.attempts };
}

export function waitForProvider(draft: RunDraft, visit: Visit, outcome: Unavailable): void {
  const { run, now } = draft;
  const { unavailable: message, attempts, retryAfterMs, exhausted } = outcome;
  const isNewOutage = !visit.outage;
  const since = visit.outage?.since ?? now;
  const limit = limitOf(draft, outcome);
  const giveUpAt = limit === undefined ? (exhausted ? now : Infinity) : since + millis(limit);
  if (now >= giveUpAt) return fail(draft, { kind: "model", message: afterAttempts(message, attempts) });

  // The pause grows to a tenth of the outage so far.
  const pause = Math.max(waitAfter(attempts, MODEL_BACKOFF, retryAfterMs), Math.min(MAX_PAUSE_MS, (now - since) / 10));
  const random = parseInt(digest([run.self.key, attempts]).slice(-4), 36) / 36 ** 4;
  const retryAt = Math.max(run.clock + 1, Math.min(giveUpAt, now + withJitter(pause, random)));
  visit.outage = { since, attempts };
  run.modelBlock = { message, since, retryAt };
  // A call that was never answered is no step towards `maxSteps`.
  run.stepsSinceInput = Math.max(0, run.stepsSinceInput - 1);
  if (isNewOutage) draft.trace({ type: "blocked", blocked: blockedOnModel(run) });
}

/** How long the run may wait. Undefined where the state fails as soon as the model has had its attempts. */
function limitOf({ definition, run }: RunDraft, { limited }: Unavailable): string | undefined {
  const isRouted = definition && onErrorOf(definition, run.state);
  return definition?.outage ?? (isRouted || limited ? undefined : DEFAULT_OUTAGE);
}

export function tickOutage({ run }: RunDraft): void {
  if ((run.modelBlock?.retryAt ?? Infinity) <= run.clock) delete run.modelBlock;
}

export function afterAttempts(message: string, attempts: number): string {
  return attempts > 1 ? `${message} (after ${attempts} attempts)` : message;
}
