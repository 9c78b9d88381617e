// Keeps a journal entry small: a value that history already holds is replaced by the path to it.
// A reference is `{ $: [path] }`, and a real object with a `$` field is wrapped as `{ $: {…} }`.
import { equal, isRecord, put, type Fields } from "./json.js";

type Path = (string | number)[];

/** Smaller values cost less than the path to them. */
const MIN_WEIGHT = 80;
/** Bounds the work spent on indexing, and on comparing, for one entry. */
const MAX_WORK = 4000;

/** `roots` are the places in `source` to look in, the likeliest first. */
export function pack(value: unknown, source: object, roots: Path[]): unknown {
  const known = indexOf(source, roots);
  let work = 0;
  const visit = (item: unknown): unknown => {
    if (typeof item === "string") {
      const path = item.length >= MIN_WEIGHT && known.texts.get(item);
      return path ? { $: path } : item;
    }
    if (typeof item !== "object" || item === null) return item;
    const twin = known.shapes
      .get(shapeOf(item))
      ?.find(({ value }) => value === item || (work++ < MAX_WORK && equal(value, item)));
    if (twin) return { $: twin.path };
    if (Array.isArray(item)) return item.map(visit);
    const packed = mapFields(item as Fields, visit);
    return Object.hasOwn(packed, "$") ? { $: packed } : packed;
  };
  return visit(value);
}

export function unpack(packed: unknown, source: object): unknown {
  const visit = (item: unknown): unknown => {
    if (Array.isArray(item)) return item.map(visit);
    if (!isRecord(item)) return item;
    if (!Object.hasOwn(item, "$")) return mapFields(item, visit);
    return Array.isArray(item.$) ? lookUp(source, item.$ as Path) : mapFields(item.$ as Fields, visit);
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
    if (!weighs(value, MIN_WEIGHT)) continue;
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
function weighs(value: unknown, least: number): boolean {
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

function mapFields(fields: Fields, change: (value: unknown) => unknown): Fields {
  const result: Fields = {};
  for (const key of Object.keys(fields)) if (fields[key] !== undefined) put(result, key, change(fields[key]));
  return result;
}
