// Whether the values of a call stood in the subject that people approved.
import { equal, isRecord } from "../../util/json.js";

/** A scalar or a whole list, with the name of the field that holds it. */
type Value = { name: string; value: unknown };

/** `items` are the elements of the subject's lists in which the values were `found`. */
type Match = { found: Value[]; items: unknown[] };

export function valuesOf(args: unknown, name = ""): Value[] {
  return isRecord(args)
    ? Object.entries(args).flatMap(([field, value]) => valuesOf(value, field))
    : [{ name, value: args }];
}

/**
 * Looks for values in a subject. Where the subject has a field of the same name, a value must be in that. Of each list only
 * one element counts, so that one invoice's account cannot be paired with another's sum.
 */
export function findIn(subject: unknown, wanted: Value[]): Match {
  const names = namesIn(subject);
  const search = (node: unknown, name: string): Match => {
    const found = wanted.filter((it) => (it.name === name || !names.has(it.name)) && equal(it.value, node));
    if (found.length > 0 || typeof node !== "object" || node === null) return { found, items: [] };
    if (Array.isArray(node)) {
      let best: Match = { found, items: [] };
      for (const item of node as unknown[]) {
        const match = search(item, name);
        if (match.found.length > best.found.length) best = { found: match.found, items: [item, ...match.items] };
        if (best.found.length === wanted.length) break;
      }
      return best;
    }
    const all: Match = { found, items: [] };
    for (const [field, value] of Object.entries(node)) {
      const part = search(value, field);
      for (const it of part.found) if (!all.found.includes(it)) all.found.push(it);
      all.items.push(...part.items);
    }
    return all;
  };
  return search(subject, "");
}

function namesIn(node: unknown, names = new Set<string>()): Set<string> {
  if (Array.isArray(node)) for (const item of node) namesIn(item, names);
  else if (isRecord(node)) for (const field of Object.keys(node)) namesIn(node[field], names.add(field));
  return names;
}
