const MARK = Symbol.for("stateline.ToolError");

/** A tool's final answer, for the model or for `onError`. It promises that the call had no effect. */
export class ToolError extends Error {
  override readonly name = "ToolError";
  readonly code?: string;

  constructor(message: string, options: { code?: string; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.code = options.code;
    Object.defineProperty(this, MARK, { value: true });
  }
}

/** Holds across copies of the package, which `instanceof` does not. */
export function isToolError(error: unknown): error is ToolError {
  return error instanceof Error && MARK in error;
}
