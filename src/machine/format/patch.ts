// Differences between two JSON values. Patches are stored in histories, so their meaning never changes.
import { identical, isRecord, keysOf, own, put, type Fields } from "../../util/json.js";

/**
 * - `[]` removes a field, and `[value]` replaces it.
 * - `[drop, start, count, items]` drops items from the front of an array, then splices the rest.
 * - An object patches fields, or items by their index. New fields go last.
 * - `["order", start, keys, patch]` patches fields, then moves `keys` to the place `start`. Since format 2.
 */
export type Patch =
  [] | [unknown] | [number, number, number, unknown[]] | ["order", number, string[], Patch] | { [key: string]: Patch };

/** Undefined when nothing differs. */
export function diff(before: unknown, after: unknown): Patch | undefined {
  if (before === after) return undefined;
  if (after === undefined) return [];
  if (Array.isArray(before) && Array.isArray(after)) return diffArrays(before, after);
  // An object with another `id` is replaced whole, since the journal can then store it as a reference.
  if (!isRecord(before) || !isRecord(after) || !identical(before.id, after.id)) return [after];
  return withOrder(diffFields(before, after), before, after);
}

/** Wraps the patch in an "order" patch if applying it would leave the keys in another order than `after` has. */
function withOrder(patch: Patch | undefined, before: Fields, after: Fields): Patch | undefined {
  const wanted = keysOf(after);
  const kept = keysOf(before).filter((key) => own(after, key) !== undefined);
  if (kept.every((key, index) => key === wanted[index])) return patch;

  // Through an object, since that puts keys such as "7" first.
  const patched = Object.keys(Object.fromEntries([...kept, ...wanted].map((key) => [key, null])));
  const start = wanted.findIndex((key, index) => key !== patched[index]);
  if (start < 0) return patch;
  const places = new Map(patched.map((key, index) => [key, index]));
  let end = wanted.length - 1;
  while (places.get(wanted[end - 1]!)! < places.get(wanted[end]!)!) end--;
  return ["order", start, wanted.slice(start, end), patch ?? {}];
}

function diffFields(before: Fields, after: Fields): Patch | undefined {
  let patch: Record<string, Patch> | undefined;
  for (const key of Object.keys(before)) {
    if (before[key] !== undefined && !Object.hasOwn(after, key)) put((patch ??= {}), key, []);
  }
  for (const key of Object.keys(after)) {
    const change = diff(own(before, key), after[key]);
    if (change) put((patch ??= {}), key, change);
  }
  return patch;
}

function diffArrays(before: unknown[], after: unknown[]): Patch | undefined {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  while (start < shorter && identical(before[start], after[start])) start++;
  if (start === before.length && start === after.length) return undefined;
  if (start === 0 && shorter === 0) return [after];

  // A queue or a window: some left at the front, and some joined at the back.
  for (let kept = Math.min(before.length - 1, after.length), work = 0; kept > start && work < 4 * shorter; kept--) {
    const drop = before.length - kept;
    let same = 0;
    while (same < kept && identical(before[drop + same], after[same])) same++;
    if (same === kept) return [drop, kept, 0, after.slice(kept)];
    work += same;
  }
  if (before.length === after.length) return diffFields({ ...before } as Fields, { ...after } as Fields);

  let end = 0;
  while (end < shorter - start && identical(before.at(-1 - end), after.at(-1 - end))) end++;
  return [0, start, before.length - start - end, after.slice(start, after.length - end)];
}

/** Leaves `before` as it is; the result shares what did not change. */
export function applyPatch<T>(before: T | undefined, patch: Patch | undefined): T {
  if (!patch) return before as T;
  if (Array.isArray(patch)) {
    if (patch.length !== 4) return patch[0] as T;
    if (patch[0] === "order") return moved(applyPatch(before as Fields, patch[3]), patch[1], patch[2]) as T;
    const [drop, start, count, items] = patch;
    const list = before as unknown[];
    return list.slice(drop, drop + start).concat(items, list.slice(drop + start + count)) as T;
  }
  const after = (Array.isArray(before) ? [...(before as unknown[])] : { ...before }) as Fields;
  for (const key of Object.keys(patch)) {
    const value = applyPatch(own(after, key), patch[key]);
    if (value === undefined) delete after[key];
    else put(after, key, value);
  }
  return after as T;
}

function moved(fields: Fields, start: number, keys: string[]): Fields {
  const moving = new Set(keys);
  const others = keysOf(fields).filter((key) => !moving.has(key));
  return Object.fromEntries(
    [...others.slice(0, start), ...keys, ...others.slice(start)].map((key) => [key, fields[key]]),
  );
}
