// Plain JSON values: the only kind that a run stores.

export type Fields = Record<string, unknown>;

const MAX_DEPTH = 100;
const AS_FILE = "a file is { data, mediaType }, with a Uint8Array as its `data`";
const REMEDIES = {
  "a Date": "use an ISO string",
  "a Buffer": AS_FILE,
  "a Uint8Array": AS_FILE,
  "a ArrayBuffer": AS_FILE,
  "a Blob": AS_FILE,
};

export function isRecord(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function formatPath(root: string, path: readonly PropertyKey[]): string {
  const parts = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`));
  return `${root}${parts.join("")}`.replace(/^\./, "");
}

/** Names the first part of a value that JSON would change or lose. A field set to `undefined` counts as absent. */
export function findNonJson(value: unknown, root: string): string | undefined {
  const path: PropertyKey[] = [];
  const visit = (item: unknown): string | undefined => {
    if (item === null || typeof item === "string" || typeof item === "boolean") return undefined;
    if (typeof item === "number") return Number.isFinite(item) ? undefined : String(item);
    if (typeof item !== "object") return item === undefined ? "undefined" : `a ${typeof item}`;
    if (path.length >= MAX_DEPTH) {
      path.length = 3;
      return `circular, or nested more than ${MAX_DEPTH} deep`;
    }
    const list = Array.isArray(item);
    // Compared by depth and not with `Object.prototype`, which differs between the sandbox and its host.
    const prototype: unknown = Object.getPrototypeOf(item);
    if (!list && prototype !== null && Object.getPrototypeOf(prototype) !== null) {
      return `a ${item.constructor?.name || "class instance"}`;
    }
    for (const [key, child] of list ? item.entries() : Object.entries(item)) {
      if (child === undefined && !list) continue;
      path.push(key);
      const found = visit(child);
      if (found) return found;
      path.pop();
    }
    return undefined;
  };
  const found = visit(value);
  if (!found) return undefined;
  const remedy = own(REMEDIES, found) ?? "use strings, numbers, booleans, null, arrays and objects";
  return `${formatPath(root, path)} is ${found}, which is not plain JSON; ${remedy}`;
}

/**
 * Cuts a value off, in place, where it is nested far too deep, so that no later walk overflows the stack. What is left
 * is still too deep to be accepted.
 */
export function cutOffDepth(value: unknown, room = 2 * MAX_DEPTH): void {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return;
  for (const [key, child] of Object.entries(value)) {
    if (room > 0) cutOffDepth(child, room - 1);
    else put(value, key, null);
  }
}

/** A deep, unfrozen copy, without the fields that are `undefined`. */
export function copy<T>(value: T): T {
  if (Array.isArray(value)) return value.map(copy) as T;
  if (!isRecord(value)) return value;
  const result: Fields = {};
  for (const key of Object.keys(value)) if (value[key] !== undefined) put(result, key, copy(value[key]));
  return result as T;
}

/** Sets a field, also one named `__proto__`. */
export function put(target: object, key: string, value: unknown): void {
  if (key !== "__proto__") (target as Fields)[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

export function deepFreeze<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value) || ArrayBuffer.isView(value)) return value;
  Object.values(value).forEach(deepFreeze);
  return Object.freeze(value);
}

/** Equality as JSON sees it: the order of fields does not count, nor do those that are `undefined`. */
export function equal(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => equal(item, b[i]));
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!equal(a[key], Object.hasOwn(b, key) ? b[key] : undefined)) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

/** As `equal`, but the order of fields counts: both are written as the same JSON. */
export function identical(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => identical(item, b[i]));
  if (!isRecord(a) || !isRecord(b)) return false;
  const [keys, others] = [keysOf(a), keysOf(b)];
  return keys.length === others.length && keys.every((key, i) => key === others[i] && identical(a[key], b[key]));
}

/** The fields that JSON keeps. */
export function keysOf(fields: Fields): string[] {
  return Object.keys(fields).filter((key) => fields[key] !== undefined);
}

/** The size of a value as UTF-8 JSON. */
export function bytes(value: unknown): number {
  const text = JSON.stringify(value) ?? "";
  let size = text.length;
  if (!/[\u0080-\uffff]/.test(text)) return size;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 0x7f) size += code > 0x7ff && (code < 0xd800 || code > 0xdfff) ? 2 : 1;
  }
  return size;
}

/** JSON that does not depend on the order of fields. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, item: unknown) =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}

/** A quick 64-bit digest of `canonicalJson`. For comparisons, not for security. */
export function digest(value: unknown): string {
  const text = canonicalJson(value);
  let [low, high] = [0x811c9dc5, 0x9e3779b9];
  for (let i = 0; i < text.length; i++) {
    low = Math.imul(low ^ text.charCodeAt(i), 0x85ebca6b);
    low ^= low >>> 15;
    high = Math.imul(high ^ low, 0xc2b2ae35);
    high ^= high >>> 13;
  }
  return [low, high].map((half) => (half >>> 0).toString(36).padStart(7, "0")).join("");
}

/** Looks a name up without meeting `constructor` and the like. Names come from models and from the wire. */
export function own<T>(record: Readonly<Record<string, T>> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

export function mapValues<T, U = T>(record: Record<string, T>, change: (value: T) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
}

export function without<T>(record: Record<string, T>, name: string): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([key]) => key !== name));
}
