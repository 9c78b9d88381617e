// How large one value in a run's history may be.
import { bytes } from "../../util/json.js";
import { formatSize } from "../../util/text.js";
import { LIMITS } from "./wire.js";

export function valueLimit(hasStore: boolean): number {
  return hasStore ? LIMITS.storedValue : LIMITS.inlineValue;
}

/** Says why a value cannot be stored, if it cannot. */
export function tooLarge(what: string, value: unknown, hasStore: boolean): string | undefined {
  const size = bytes(value);
  return size > valueLimit(hasStore) ? oversize(what, size, hasStore) : undefined;
}

export function oversize(what: string, size: number, hasStore: boolean): string {
  const remedy = hasStore ? "Make it smaller." : "Make it smaller, or give the worker and its clients a `store`.";
  return `${what} is ${formatSize(size)}, and the limit is ${formatSize(valueLimit(hasStore))}. ${remedy}`;
}
