const MARK = Symbol.for("stateline.ToolError");

/** A tool's final answer, for the model or for `onError`. It promises that this attempt had no effect. */
export class ToolError extends Error {
  override readonly name = "ToolError";
  readonly code?: string;
  /** No earlier attempt under this idempotency key took effect either. Without it, a refusal of a retried write blocks the run. */
  readonly definitive: boolean;

  constructor(message: string, options: { code?: string; definitive?: boolean; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.code = options.code;
    this.definitive = options.definitive ?? false;
    Object.defineProperty(this, MARK, { value: true });
  }
}

/** Holds across copies of the package, which `instanceof` does not. */
export function isToolError(error: unknown): error is ToolError {
  return error instanceof Error && MARK in error;
}
