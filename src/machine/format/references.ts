// Keeps a journal entry or a model task small: a value that history or the entry already holds is replaced by the path to it.
// A reference is `{ $: [path] }`, and a real object with a `$` field is wrapped as `{ $: {…} }`.
import { identical, isRecord, put, type Fields } from "../../util/json.js";

type Path = (string | number)[];

/** Smaller values cost less than the path to them. */
export const MIN_REFERENCE_SIZE = 80;
/** Bounds the work spent on indexing, and on comparing, for one entry. */
const MAX_WORK = 4000;

/** The root of a path to another part of the same entry, as it is packed. */
const SELF = "d";
/** Limits on the search for a value that the entry itself repeats: its least size, and how many others it is compared with. */
const MIN_REPEAT_SIZE = 1000;
const MAX_OF_SHAPE = 50;

/** `roots` are the places in `source` to look in, the likeliest first. */
export function pack(value: unknown, source: object, roots: Path[]): unknown {
  const known = indexOf(source, roots);
  const written: Index = { texts: new Map(), shapes: new Map() };
  let work = 0;
  const find = (item: string | object): Path | undefined => {
    if (typeof item === "string") return item.length >= MIN_REFERENCE_SIZE ? known.texts.get(item) : undefined;
    const candidates = known.shapes.get(shapeOf(item));
    return candidates?.find(({ value }) => value === item || (work++ < MAX_WORK && identical(value, item)))?.path;
  };
  /** `at` is the item's path in the packed entry. It is undefined inside a value that is too small to be referred to. */
  const visit = (item: unknown, at: Path | undefined): unknown => {
    if (typeof item !== "string" && (typeof item !== "object" || item === null)) return item;
    const here = at && isAtLeast(item, MIN_REPEAT_SIZE) ? at : undefined;
    const path = find(item) ?? (here && firstPlace(written, item, here));
    if (path) return { $: path };
    if (typeof item === "string") return item;
    if (Array.isArray(item)) return item.map((child, index) => visit(child, here && [...here, index]));
    const wrapped = Object.hasOwn(item, "$") && (item as Fields).$ !== undefined;
    const inside = here && wrapped ? [...here, "$"] : here;
    const packed = mapFields(item as Fields, (child, key) => visit(child, inside && [...inside, key]));
    return wrapped ? { $: packed } : packed;
  };
  return visit(value, [SELF]);
}

/** Where an equal value has been written. If none has, this one is remembered. */
function firstPlace({ texts, shapes }: Index, value: string | object, path: Path): Path | undefined {
  if (typeof value === "string") {
    const first = texts.get(value);
    if (!first) texts.set(value, path);
    return first;
  }
  const candidates = shapes.get(shapeOf(value)) ?? [];
  const first = candidates.find((candidate) => identical(candidate.value, value));
  if (!first && candidates.length < MAX_OF_SHAPE) shapes.set(shapeOf(value), [...candidates, { value, path }]);
  return first?.path;
}

export function unpack(packed: unknown, source: object): unknown {
  const visit = (item: unknown): unknown => {
    if (Array.isArray(item)) return item.map(visit);
    if (!isRecord(item)) return item;
    if (!Object.hasOwn(item, "$")) return mapFields(item, visit);
    if (!Array.isArray(item.$)) return mapFields(item.$ as Fields, visit);
    const path = item.$ as Path;
    return path[0] === SELF ? visit(lookUp({ [SELF]: packed }, path)) : lookUp(source, path);
  };
  return visit(packed);
}

interface Index {
  texts: Map<string, Path>;
  shapes: Map<string, { value: object; path: Path }[]>;
}

function indexOf(source: object, roots: Path[]): Index {
  const index: Index = { texts: new Map(), shapes: new Map() };
  const queue = roots.map((path) => ({ value: lookUp(source, path), path }));
  for (const { value, path } of queue) {
    if (!isAtLeast(value, MIN_REFERENCE_SIZE)) continue;
    if (typeof value === "string") {
      if (!index.texts.has(value)) index.texts.set(value, path);
    } else if (typeof value === "object" && value !== null) {
      const shape = shapeOf(value);
      if (!index.shapes.has(shape)) index.shapes.set(shape, []);
      index.shapes.get(shape)!.push({ value, path });
      for (const [key, child] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
        if (queue.length >= MAX_WORK) break;
        queue.push({ value: child, path: [...path, key] });
      }
    }
  }
  return index;
}

/** Whether a value's JSON is about `least` characters or more. It looks no further than it must. */
function isAtLeast(value: unknown, least: number): boolean {
  let left = least;
  const visit = (item: unknown): boolean => {
    left -= typeof item === "string" ? item.length : 4;
    if (left <= 0) return true;
    if (Array.isArray(item)) return item.some(visit);
    return isRecord(item) && Object.keys(item).some((key) => visit(key) || visit(item[key]));
  };
  return visit(value);
}

function shapeOf(value: object): string {
  return Array.isArray(value) ? `[${value.length}` : Object.keys(value).slice(0, 4).join();
}

function lookUp(source: object, path: Path): unknown {
  return path.reduce<unknown>((value, key) => (value as Fields | undefined)?.[key], source);
}

function mapFields(fields: Fields, change: (value: unknown, key: string) => unknown): Fields {
  const result: Fields = {};
  for (const key of Object.keys(fields)) if (fields[key] !== undefined) put(result, key, change(fields[key], key));
  return result;
}
