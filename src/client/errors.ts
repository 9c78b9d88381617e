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
  /** More codes may be added. */
  readonly code: RefusalCode;

  constructor(code: RefusalCode, message: string) {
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
}
