// Sends a run its inputs.
import { randomUUID } from "node:crypto";
import { ApplicationFailure, WorkflowUpdateFailedError } from "@temporalio/client";
import { filesIn } from "../interfaces/file.js";
import type { RefusalCode, Status } from "../machine/definition/types/status.js";
import { ASK_UPDATE, type InputName } from "../machine/format/wire.js";
import { storeFiles } from "../runtime/files.js";
import { WORDING } from "../runtime/temporal-wording.js";
import { quote } from "../util/text.js";
import { RefusedError, RunNotFoundError, UnavailableError } from "./errors.js";
import { settled } from "./follow.js";
import { hasClosed, type Link } from "./link.js";
import { watchOf } from "./watch.js";

const RESEND_MS = 50;
const MAX_SENDS = 12;
const LOOK_FOR_ROOM_MS = 250;
/** An update does not show that no worker is up. After this long its sender waits as `settled` does. */
const ASK_PATIENCE_MS = 60_000;

type Options = { args: [unknown]; updateId: string };

export async function update(link: Link, id: string, name: InputName, body: unknown): Promise<void> {
  await send(link, id, name, body, (options) => link.temporal.workflow.getHandle(id).executeUpdate(name, options));
  if (name === "stop") link.channels?.(id).nudge();
}

/** It is sent as an update is, so that it keeps its place among this client's inputs. */
export function sendSignal(link: Link, id: string, name: InputName, body: unknown): Promise<void> {
  const handle = link.temporal.workflow.getHandle(id);
  return send(link, id, name, body, ({ args }) => handle.signal(name, ...args), "server");
}

/** Later inputs, such as a stop, wait only until the message has been accepted. */
export async function ask(link: Link, id: string, body: unknown, signal?: AbortSignal): Promise<Status> {
  signal?.throwIfAborted();
  const handle = await send(link, id, "message", body, (options) =>
    link.temporal.workflow
      .getHandle(id)
      .startUpdate<Status | null, [unknown]>(ASK_UPDATE, { ...options, waitForStage: "ACCEPTED" }),
  );
  const patience = AbortSignal.timeout(ASK_PATIENCE_MS);
  const answer = await link
    .call(id, "time", () => handle.result(), signal ? AbortSignal.any([signal, patience]) : patience)
    .catch((error: unknown) => {
      const refusal = refusalOf(id, error);
      // Any other failure leaves the message accepted.
      if (refusal && refusal.code !== "ended") throw refusal;
      return null;
    });
  return answer ?? settled(link, id, signal);
}

async function send<T>(
  link: Link,
  id: string,
  name: InputName,
  body: unknown,
  call: (options: Options) => Promise<T>,
  needs: "server" | "worker" = "worker",
): Promise<T> {
  let result!: T;
  try {
    await link.inTurn(id, async () => {
      // Nothing is stored for a run that has ended, or has been erased.
      if (link.hasStore && filesIn(body).length > 0) await refuseIfEnded(link, id);
      const stored = await storeFiles(body, link.fileStore, id);
      result = await deliver(link, id, name, stored, (options) => link.call(id, needs, () => call(options)));
    });
    watchOf(link, id).inputAt = Date.now();
    link.longPolls.wake(id);
    return result;
  } catch (error) {
    throw refusalOf(id, error) ?? error;
  }
}

/** Throws a `RunNotFoundError` where there is no run. */
async function refuseIfEnded(link: Link, id: string): Promise<void> {
  if (hasClosed(await link.describe(id))) throw ended(id);
}

function ended(id: string): RefusedError {
  return new RefusedError("ended", `The run ${quote(id)} has ended.`);
}

export function refusalOf(id: string, error: unknown): RefusedError | undefined {
  if (!(error instanceof WorkflowUpdateFailedError && error.cause instanceof ApplicationFailure)) return undefined;
  const { type, message } = error.cause;
  if (type === "AcceptedUpdateCompletedWorkflow") return ended(id);
  return type && /^[a-z]+$/.test(type) ? new RefusedError(type as RefusalCode, message) : undefined;
}

/** A signal that meets a rollover makes Temporal discard that workflow task, and the updates that waited for it. */
async function deliver<T>(
  link: Link,
  id: string,
  name: InputName,
  body: unknown,
  call: (options: Options) => Promise<T>,
): Promise<T> {
  const options: Options = { args: [body], updateId: randomUUID() };
  for (let sent = 1; ; sent++) {
    try {
      return await call(options);
    } catch (cause) {
      // Temporal says the same of a run that has closed as of one that never was, or that has been started since.
      if (cause instanceof RunNotFoundError && sent < MAX_SENDS) {
        await refuseIfEnded(link, id);
        continue;
      }
      if (cause instanceof UnavailableError && WORDING.tooManyUpdates.test(cause.message)) {
        if (sent < MAX_SENDS && (await hasMadeRoom(link, id))) continue;
        const remedy = "Check that a worker is running, and send the run less at once.";
        throw new UnavailableError(`The run ${quote(id)} has as many inputs under way as Temporal allows. ${remedy}`, {
          cause,
        });
      }
      if (!(cause instanceof Error && WORDING.updateDropped.test(String(cause.cause)))) throw cause;
      if (sent === MAX_SENDS) {
        const remedy = "Send it again. If this lasts, the run's page in Temporal UI shows why.";
        throw new UnavailableError(`Temporal dropped the ${name} for the run ${quote(id)}. ${remedy}`, { cause });
      }
      await link.pause(sent * RESEND_MS);
    }
  }
}

/**
 * When Temporal refuses an update as one too many, it also discards the workflow task of the others, and the worker must
 * replay the run. Retries on a timer would keep doing that, and no update would get through. So this waits for that task.
 */
async function hasMadeRoom(link: Link, id: string): Promise<boolean> {
  const giveUpAt = Date.now() + link.timeoutMs;
  const before = await link.describe(id);
  while (Date.now() < giveUpAt) {
    await link.pause(LOOK_FOR_ROOM_MS * (1 + Math.random()));
    const { historyLength, raw } = await link.describe(id);
    if (historyLength !== before.historyLength || !raw.pendingWorkflowTask) return true;
  }
  return false;
}
