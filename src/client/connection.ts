// Opens a client's connection to Temporal.
import { Connection, defaultGrpcRetryOptions, makeGrpcRetryInterceptor, type ConnectionLike } from "@temporalio/client";
import { WORDING } from "../runtime/temporal-wording.js";
import type { Settings } from "./settings.js";
import { unreachable } from "./unreachable.js";

type Interceptor = ReturnType<typeof makeGrpcRetryInterceptor>;

const CONNECT_TIMEOUT = "5s";
/** One page can hold a whole history. The SDK means to allow as much, but its setting lacks the prefix, and so 4 MB holds. */
const CHANNEL_ARGS = { "grpc.max_receive_message_length": 128 * 1024 * 1024 };
const ASK_WHY_MS = 1000;
/** A call is not retried with less than this left before its deadline. */
const MIN_LEFT_MS = 300;
/** The server's words for a namespace that has all the long polls that it may. */
const TOO_MANY_POLLS = /concurrent poller limit/;

/** It reaches the server with its first call. */
export function lazyConnection(target: Settings["connection"]): ConnectionLike {
  return Connection.lazy({
    connectTimeout: CONNECT_TIMEOUT,
    interceptors: [retryUntilDeadline],
    channelArgs: CHANNEL_ARGS,
    ...target,
  });
}

/** `given` is a connection of the caller's own, which is only checked. */
export async function openConnection(target: Settings["connection"], given?: ConnectionLike): Promise<ConnectionLike> {
  const connection = given ?? lazyConnection(target);
  try {
    await connection.ensureConnected();
    return connection;
  } catch (cause) {
    // Connecting reports only a time-out, so a request is sent to learn the cause.
    const ask = (): Promise<unknown> => connection.workflowService.getSystemInfo({});
    const reason = await connection.withDeadline(Date.now() + ASK_WHY_MS, ask).then(
      () => cause,
      (error: unknown) => error,
    );
    if (!given) await connection.close();
    throw unreachable(target, reason);
  }
}

/**
 * Retries as the SDK does, but gives up before a call's deadline, which would hide what Temporal had answered. An update
 * for which the run has no room is left to update.ts, and a long poll for which the server has none to long-polls.ts.
 */
const retryUntilDeadline: Interceptor = (options, nextCall) => {
  const usual = defaultGrpcRetryOptions();
  const left = (): number => Number(options.deadline ?? Infinity) - Date.now();
  const isHistory = options.method_definition.path.endsWith("/GetWorkflowExecutionHistory");
  const hasNoRoom = ({ details }: { details: string }): boolean =>
    WORDING.tooManyUpdates.test(details) || (isHistory && TOO_MANY_POLLS.test(details));
  return makeGrpcRetryInterceptor({
    retryableDecider: (attempt, status) =>
      left() > MIN_LEFT_MS && !hasNoRoom(status) && usual.retryableDecider(attempt, status),
    delayFunction: (attempt, status) => Math.min(left() / 2, usual.delayFunction(attempt, status)),
  })(options, nextCall);
};
