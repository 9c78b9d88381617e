// Every error that reaches a user's code or terminal has a `code`, which stays the same while its wording improves.
// An error that only becomes the message of a failure or a block needs none: that has its `kind`.

/** docs/reference/errors.md explains each. The client's error classes have codes of their own. */
export const ERROR_CODES = [
  "invalid-argument",
  "invalid-setup",
  "not-found",
  "cannot-write",
  "too-large",
  "package-missing",
  "port-in-use",
  "bundle-failed",
  "bundle-stale",
  "worker-failed",
  "credentials-refused",
  "attributes-missing",
  "client-closed",
  "store-failed",
  "mcp-failed",
  "temporal-failed",
  "not-blocked",
  "run-not-ended",
  "script-failed",
  "case-failed",
  "explore-failed",
  "sweep-failed",
] as const;

type ErrorCode = (typeof ERROR_CODES)[number];

export function codedError(code: ErrorCode, message: string, options?: ErrorOptions): Error {
  return Object.assign(new Error(message, options), { code });
}

/** For an argument of the wrong sort. */
export function argumentError(message: string): TypeError {
  return Object.assign(new TypeError(message), { code: "invalid-argument" });
}

/** For an argument of the right sort, with a value that is not allowed. */
export function rangeError(message: string): RangeError {
  return Object.assign(new RangeError(message), { code: "invalid-argument" });
}
