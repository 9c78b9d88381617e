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
  const names = new Set(namesIn(subject));
  const search = (node: unknown, name: string): Match => {
    const found = wanted.filter((it) => (it.name === name || !names.has(it.name)) && equal(it.value, node));
    if (found.length > 0 || typeof node !== "object" || node === null) return { found, items: [] };
    if (Array.isArray(node)) {
      const matches = node.map((item: unknown) => ({ ...search(item, name), item }));
      const best = matches.reduce((a, b) => (b.found.length > a.found.length ? b : a), {
        found,
        items: [],
        item: null,
      });
      return best.found.length > 0 ? { found: best.found, items: [best.item, ...best.items] } : best;
    }
    const parts = Object.entries(node).map(([field, value]) => search(value, field));
    return { found: [...new Set(parts.flatMap((it) => it.found))], items: parts.flatMap((it) => it.items) };
  };
  return search(subject, "");
}

function namesIn(node: unknown): string[] {
  if (Array.isArray(node)) return node.flatMap(namesIn);
  return isRecord(node) ? Object.entries(node).flatMap(([field, value]) => [field, ...namesIn(value)]) : [];
}
