import { randomUUID } from "node:crypto";
import { ApplicationFailure, CancelledFailure, WorkflowFailedError } from "@temporalio/client";
import type { Failure } from "../machine/definition/types/scope.js";
import { MEMO, OWN_ID } from "../machine/format/wire.js";
import { cancelledMessage } from "../runtime/endings.js";
import { bytesOf } from "../runtime/files.js";
import { argumentError } from "../util/errors.js";
import { isRecord } from "../util/json.js";
import { messageOf, quote } from "../util/text.js";
import { cancel } from "./cancel.js";
import { withCarryOut } from "./carry-out.js";
import { resendWith, RunError, UnavailableError } from "./errors.js";
import { events, recordedStatus, settled, status, streamOf } from "./follow.js";
import { cancellerOf, checkedInput, idOf, inputMethods, messageBody } from "./inputs.js";
import { hasClosed, type Link } from "./link.js";
import { IDLE_AFTER_MS } from "./long-polls.js";
import type { Run } from "./types.js";
import { ask, sendSignal, update } from "./update.js";

export function runOf(link: Link, id: string): Run {
  if (typeof id !== "string" || id === "") throw argumentError("A run's id is a string that is not empty.");
  // With an id of its own, an input that the SDK sends twice, on either side of a rollover, still counts once.
  const newId = (): string => OWN_ID + randomUUID();
  return withCarryOut({
    id,
    ...inputMethods(
      (name, body, via) => (via === "signal" ? sendSignal : update)(link, id, name, body).catch(resendWith(idOf(body))),
      link.hasStore,
      newId,
    ),
    async ask(text, options) {
      const body = checkedInput("message", messageBody(text, options, newId), link.hasStore);
      return ask(link, id, body, options?.signal).catch(resendWith(idOf(body)));
    },
    loadFile: (file) => bytesOf(file, link.fileStore),
    cancel: async (options) => cancel(link, id, cancellerOf(options), options?.id),
    status: (options) => (options?.recorded ? recordedStatus(link, id) : status(link, id)),
    settled: (options) => settled(link, id, options?.signal),
    events: (options = {}) => events(link, id, options),
    stream: streamOf(link, id),
    result: () => result(link, id),
  });
}

/** It may wait for months, so no outage of the server ends it, and it soon gives up its place among the busy long polls. */
async function result(link: Link, id: string): Promise<unknown> {
  const { longPolls } = link;
  const wait = (signal?: AbortSignal): Promise<unknown> =>
    link.call(id, "time", () => link.temporal.workflow.getHandle(id).result(), signal);
  const patience = AbortSignal.timeout(IDLE_AFTER_MS);
  for (let [quietSince, isClosed] = [Date.now(), false]; ;) {
    try {
      const isIdle = patience.aborted && !isClosed;
      const ended = await longPolls.tryPoll(isIdle ? "idle" : "busy", () =>
        wait(patience.aborted ? undefined : patience),
      );
      if (ended) return ended.value;
      if (await longPolls.rest(id, quietSince)) quietSince = Date.now();
      isClosed = hasClosed(await link.describe(id));
    } catch (error) {
      if (error instanceof WorkflowFailedError) throw await runErrorOf(link, id, error.cause);
      if (error instanceof UnavailableError) await link.pause(500);
      else if (!patience.aborted || error !== patience.reason) throw error;
    }
  }
}

async function runErrorOf(link: Link, id: string, cause: Error | undefined): Promise<RunError> {
  if (cause instanceof CancelledFailure) {
    const reason = await link.describe(id).then(
      ({ memo }) => memo?.[MEMO.reason],
      () => undefined,
    );
    return new RunError("cancelled", cancelledMessage(id, typeof reason === "string" ? reason : undefined), { cause });
  }
  if (!(cause instanceof ApplicationFailure)) {
    return new RunError("failed", `The run ${quote(id)} was ended from outside: ${messageOf(cause)}`, { cause });
  }
  const [failure] = cause.details ?? [];
  return new RunError("failed", cause.message, {
    cause,
    failure: isRecord(failure) ? (failure as unknown as Failure) : undefined,
  });
}
