// Small helpers for messages.

/** The first `length` characters of a text, never ending in half of a surrogate pair. */
export function head(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${head(text, length - 1)}…`;
}

/**
 * Replaces half of a surrogate pair. JSON escapes one, but a failure's message travels as a protobuf string, and
 * Temporal's core stops the worker that hands it one.
 */
export function wellFormed(text: string): string {
  return text.replace(/\p{Surrogate}/gu, "\ufffd");
}

/** The same for every string and key of a JSON value. Providers refuse a request with half of a pair, even escaped. */
export function wellFormedJson<T>(value: T): T {
  if (typeof value === "string") return wellFormed(value) as T;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(wellFormedJson) as T;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [wellFormed(key), wellFormedJson(item)])) as T;
}

/** A name from outside, fit to stand in a message. */
export function quote(name: string): string {
  return JSON.stringify(clip(name, 100));
}

export function listOf(names: readonly string[]): string {
  return names.length === 0 ? "none" : names.join(", ");
}

export function formatSize(size: number): string {
  return size < 1e6 ? `${Math.ceil(size / 1e3)} KB` : `${(size / 1e6).toFixed(1)} MB`;
}

export function messageOf(error: unknown): string {
  const message: unknown = typeof error === "object" && error !== null && "message" in error ? error.message : error;
  return wellFormed(clip(typeof message === "string" ? message : `${typeof message} thrown`, 2000));
}

/** As in "action: pay". With no detail it is the label alone. */
export function withDetail(label: string, detail: string | undefined): string {
  return detail ? `${label}: ${detail}` : label;
}

/** One argument of a command that the reader may paste into a POSIX shell. Make the text printable first. */
export function shellQuote(text: string): string {
  return /^[\p{L}\p{M}\p{N}_@%+=:,./-]+$/u.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
