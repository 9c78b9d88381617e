// Small helpers for messages.

/** The first `length` characters of a text, never ending in half of a surrogate pair. */
export function head(text: string, length: number): string {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${head(text, length - 1)}…`;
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
  return clip(typeof message === "string" ? message : `${typeof message} thrown`, 2000);
}
