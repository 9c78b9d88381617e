// Turns the failure of a call to Temporal into an error that names the cause and the remedy.
import {
  isGrpcServiceError,
  QueryNotRegisteredError,
  WorkflowNotFoundError,
  type Client,
  type Connection,
  type WorkflowExecutionDescription,
} from "@temporalio/client";
import type { ProtoFailure } from "@temporalio/common";
import proto from "@temporalio/proto";
import { isCourier, MEMO, QUERIES, type CourierMemo } from "../machine/format/wire.js";
import { WORDING } from "../runtime/temporal-wording.js";
import { argumentError, codedError } from "../util/errors.js";
import { describeError } from "../util/secrets.js";
import { clip, quote } from "../util/text.js";
import { RunNotFoundError, UnavailableError } from "./errors.js";
import { CREDENTIALS } from "./unreachable.js";

export const GRPC = {
  cancelled: 1,
  invalidArgument: 3,
  deadlineExceeded: 4,
  notFound: 5,
  permissionDenied: 7,
  resourceExhausted: 8,
  failedPrecondition: 9,
  unavailable: 14,
  unauthenticated: 16,
};
/** The words of gRPC's own client. */
const ANSWER_TOO_LARGE = /Received message larger than max/;
/** The time-out of a lookup whose only purpose is a better error message. */
const ASIDE_MS = 1000;
/** How many of a run's latest history events are searched for a workflow task that failed. */
const RECENT_EVENTS = 20;

/** What an explanation needs of the client's link to Temporal. */
interface Link {
  temporal: Client;
  describe(id: string, signal?: AbortSignal): Promise<WorkflowExecutionDescription>;
  call<T>(id: string, needs: "server", work: () => Promise<T>, signal?: AbortSignal): Promise<T>;
}

interface FailedCall {
  error: unknown;
  id: string;
  needsWorker: boolean;
  timedOut: boolean;
  deadline?: number;
}

export async function explain(call: FailedCall, link: Link, timeoutMs: number): Promise<unknown> {
  const { error: cause, id, needsWorker, deadline = Infinity } = call;
  const unavailable = (message: string): Error => new UnavailableError(message, { cause });
  const code = grpcCodeOf(cause);
  // Temporal cancels a call at its deadline, and that can be heard just before the client's own timer fires.
  const isExpired = code === GRPC.cancelled && Date.now() >= deadline;
  const timedOut = call.timedOut || code === GRPC.deadlineExceeded || isExpired;
  const said = describeError(cause);

  if (cause instanceof WorkflowNotFoundError || (code === GRPC.invalidArgument && WORDING.notArchived.test(said))) {
    const where = `in the namespace ${quote(link.temporal.options.namespace)}`;
    return new RunNotFoundError(`There is no run ${quote(id)} ${where}. \`stateline runs\` lists them.`, { cause });
  }
  if (code === GRPC.unauthenticated || code === GRPC.permissionDenied)
    return codedError("credentials-refused", CREDENTIALS, { cause });
  if (code === GRPC.resourceExhausted && ANSWER_TOO_LARGE.test(said)) {
    const remedy = 'Raise "grpc.max_receive_message_length" in its `channelArgs`.';
    return codedError("invalid-setup", `Temporal's answer is too large for this connection. ${remedy}`, { cause });
  }
  if (code === GRPC.resourceExhausted) {
    const limit = clip(said.replace(/^.*RESOURCE_EXHAUSTED: /s, ""), 200);
    return unavailable(`Temporal is throttling this client (${limit}). Send less at once, or raise its limit.`);
  }
  const isUnknownQuery = cause instanceof QueryNotRegisteredError && WORDING.unknownQuery.test(said);
  if (isUnknownQuery || (needsWorker && isCourier(id))) return (await notARun(link, id)) ?? cause;
  // The SDK gives this name to every query that the worker could not answer.
  if (cause instanceof QueryNotRegisteredError)
    return unavailable(stuck(id, (await queryFailure(link, id)) ?? cause.message));

  // Temporal refuses at once where it has seen no worker, or after a few workflow tasks have failed or timed out.
  const isFailing = WORDING.taskFailing.test(said);
  const isStalled = code === GRPC.failedPrecondition && (isFailing || WORDING.noWorker.test(said));
  if (needsWorker && code !== GRPC.unavailable && (timedOut || isStalled)) {
    const { failure, taskQueue } = await lookInto(link, id, Math.min(ASIDE_MS, timeoutMs / 2));
    if (failure !== undefined) return unavailable(stuck(id, failure));
    if (isFailing) {
      const remedy = "If this lasts, its page in Temporal UI shows why.";
      return unavailable(`The run ${quote(id)} cannot answer until a worker completes its task. ${remedy}`);
    }
    const remedy =
      taskQueue === undefined
        ? "Check that one is running, and that Temporal is up and not throttling."
        : `Check that one is running on its task queue, ${quote(taskQueue)}.`;
    return unavailable(`No worker answered for the run ${quote(id)} within ${timeoutMs / 1000} s. ${remedy}`);
  }
  if (!timedOut && code !== GRPC.cancelled && code !== GRPC.unavailable) return cause;
  // An update to a run whose tasks keep failing can end so too.
  const { failure } = needsWorker ? await lookInto(link, id, Math.min(ASIDE_MS, timeoutMs / 2)) : {};
  if (failure !== undefined) return unavailable(stuck(id, failure));
  const { address } = (link.temporal.connection as Partial<Connection>).options ?? {};
  return unavailable(
    `Temporal did not answer${address ? ` at ${address}` : ""}. Check that the server is up, then try again.`,
  );
}

async function notARun(link: Link, id: string): Promise<Error | undefined> {
  const found = await link.describe(id).catch(() => undefined);
  if (!found || found.memo?.[MEMO.agent] !== undefined) return undefined;
  const courier = found.memo?.[MEMO.courier] as CourierMemo | undefined;
  return argumentError(
    courier
      ? `${quote(id)} is not a run, but a courier of the run ${quote(courier.run)}. It can only be cancelled.`
      : `${quote(id)} is not a run, but a workflow of the type ${quote(found.type)}.`,
  );
}

function stuck(id: string, failure: string): string {
  const remedy = WORDING.unknownWorkflow.test(failure)
    ? ". If it is an agent, export it from your `agents` module."
    : "";
  return `A worker took the run ${quote(id)}, but cannot go on with it: ${clip(failure, 1000)}${remedy}`;
}

/** The run's task queue, and why its latest workflow task failed, if it did. */
async function lookInto(link: Link, id: string, ms: number): Promise<{ taskQueue?: string; failure?: string }> {
  const { temporal } = link;
  const signal = AbortSignal.timeout(Math.ceil(ms));
  const request = {
    namespace: temporal.options.namespace,
    execution: { workflowId: id },
    maximumPageSize: RECENT_EVENTS,
  };
  const [run, page] = await Promise.all([
    link.describe(id, signal).catch(() => undefined),
    link
      .call(id, "server", () => temporal.workflowService.getWorkflowExecutionHistoryReverse(request), signal)
      .catch(() => undefined),
  ]);
  const latest = page?.history?.events?.find(
    (event) => event.workflowTaskCompletedEventAttributes ?? event.workflowTaskFailedEventAttributes,
  );
  const failure = latest?.workflowTaskFailedEventAttributes?.failure;
  // Temporal fails tasks too, as when a signal meets a rollover. Those pass by themselves.
  return {
    taskQueue: run?.taskQueue,
    failure: failure?.message && !failure.serverFailureInfo ? withCauses(failure) : undefined,
  };
}

function withCauses({ message, cause }: ProtoFailure): string {
  return cause ? `${message}: ${withCauses(cause)}` : String(message);
}

/** The SDK keeps only the outermost message of a query's failure. Its causes, such as a lost value, take a raw request. */
async function queryFailure(link: Link, id: string): Promise<string | undefined> {
  const { temporal } = link;
  const request = {
    namespace: temporal.options.namespace,
    execution: { workflowId: id },
    query: { queryType: QUERIES.status },
  };
  const ask = (): Promise<unknown> => temporal.workflowService.queryWorkflow(request).catch((error: unknown) => error);
  const error = await link.call(id, "server", ask).catch(() => undefined);
  const [status] = isGrpcServiceError(error) ? error.metadata.get("grpc-status-details-bin") : [];
  const detail = status instanceof Uint8Array ? proto.google.rpc.Status.decode(status).details[0]?.value : undefined;
  const failure = detail && proto.temporal.api.errordetails.v1.QueryFailedFailure.decode(detail).failure;
  return failure ? withCauses(failure) : undefined;
}

export function grpcCodeOf(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error && error.cause ? grpcCodeOf(error.cause) : undefined;
}
