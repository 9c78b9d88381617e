// Rule 2, for arguments that a model writes: did their values stand in the subject, and how often?
import { isRecord } from "../../../util/json.js";

export interface Leaf {
  /** Of the nearest field around it. */
  name: string;
  value: unknown;
  /** It is inside a list. */
  isListed: boolean;
}

export function leavesOf(value: unknown, name = "", isListed = false): Leaf[] {
  if (Array.isArray(value)) return value.flatMap((item) => leavesOf(item, name, true));
  if (isRecord(value)) return Object.entries(value).flatMap(([field, item]) => leavesOf(item, field, isListed));
  return value === undefined ? [] : [{ name, value, isListed }];
}

/** A value must stand under its own name, where the subject has that name. Flags and empty values are let pass. */
export function standsIn(subject: unknown, args: unknown): boolean {
  const shown = leavesOf(subject);
  return leavesOf(args).every(({ name, value }) => {
    if (typeof value === "boolean" || value === null || value === "") return true;
    const named = shown.filter((leaf) => leaf.name === name);
    if (named.length > 0) return named.some((leaf) => leaf.value === value);
    return shown.some((leaf) => String(leaf.value).includes(String(value)));
  });
}

/** The most calls of one tool that a subject can cover: one, or one for each element of its lists. */
export function callsCoveredBy(subject: unknown): number {
  const elements = (value: unknown): number => {
    const inner = typeof value === "object" && value !== null ? Object.values(value) : [];
    return inner.reduce<number>((sum, item) => sum + elements(item), Array.isArray(value) ? value.length : 0);
  };
  return Math.max(1, elements(subject));
}
