import type { Failure } from "../machine/definition/types/scope.js";
import type { RefusalCode } from "../machine/definition/types/status.js";

/** The run failed or was cancelled. */
export class RunError extends Error {
  override readonly name = "RunError";
  readonly code: "run-failed" | "run-cancelled";
  readonly outcome: "failed" | "cancelled";
  readonly failure?: Failure;

  constructor(outcome: "failed" | "cancelled", message: string, options: { failure?: Failure; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.code = `run-${outcome}`;
    this.outcome = outcome;
    this.failure = options.failure;
  }
}

/** The input changed nothing. On the wire, `code` is the type of the update's application failure. */
export class RefusedError extends Error {
  override readonly name = "RefusedError";
  /** `conflict` is from `start`: the id's run was started with another input or memo. More codes may be added. */
  readonly code: RefusalCode | "conflict";

  constructor(code: RefusedError["code"], message: string) {
    super(message);
    this.code = code;
  }
}

/** No run has this id, or Temporal no longer keeps it. */
export class RunNotFoundError extends Error {
  override readonly name = "RunNotFoundError";
  readonly code = "run-not-found";
}

/** Temporal or the workers did not answer in time. An input that was being sent may yet be accepted. */
export class UnavailableError extends Error {
  override readonly name = "UnavailableError";
  readonly code = "unavailable";
  /**
   * Give this as `id` when you make the call again, and it counts once. It is the input's id, or from `start` and `fork`
   * the run's. A call that takes no `id` has none.
   */
  readonly id?: string;

  constructor(message?: string, options: ErrorOptions & { id?: string } = {}) {
    super(message, options);
    this.id = options.id;
  }
}

/** For the `catch` of a call that may yet take effect. It makes a new error, as calls that wait in line share one. */
export function resendWith(id: string | undefined): (error: unknown) => never {
  return (error) => {
    if (id === undefined || !(error instanceof UnavailableError)) throw error;
    const doubt = error.message.endsWith(UNSENT) ? "" : " It may yet be accepted.";
    const advice = `If you send it again, give the id ${JSON.stringify(id)}, and it counts once.`;
    throw new UnavailableError(`${error.message}${doubt} ${advice}`, { cause: error.cause, id });
  };
}

const UNSENT = "That was an earlier input to the run, so this one was not sent.";

/** For an input that has waited its turn behind one that failed in this way. */
export function unsentAfter(error: UnavailableError): never {
  throw error.message.endsWith(UNSENT)
    ? error
    : new UnavailableError(`${error.message} ${UNSENT}`, { cause: error.cause });
}
