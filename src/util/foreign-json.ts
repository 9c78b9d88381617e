// Readers for JSON that another party wrote, where any field may be absent or of another type.
import { isRecord, type Fields } from "./json.js";

export function fields(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

export function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

export function text(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** `undefined` where `source` is not JSON. */
export function parseJson(source: string): unknown {
  try {
    return JSON.parse(source);
  } catch {
    return undefined;
  }
}

/** Follows a `$ref` such as `#/$defs/Address` within `root`. */
export function resolveRef(root: unknown, ref: string): unknown {
  if (ref !== "#" && !ref.startsWith("#/")) return undefined;
  const keys = ref.split("/").slice(1);
  return keys.reduce<unknown>((node, escaped) => {
    const key = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
    return typeof node === "object" && node !== null && Object.hasOwn(node, key) ? (node as Fields)[key] : undefined;
  }, root);
}
