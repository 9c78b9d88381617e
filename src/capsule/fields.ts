// Schemas for the fields of YAML that people write. Safe in the workflow bundle.
import { z } from "zod";

/** A key with nothing after it reads as a missing one. */
export function blankable<S extends z.ZodType>(schema: S): z.ZodPreprocess<S> {
  return z.preprocess((value) => value ?? undefined, schema);
}

/** Nothing reads as an empty list, and a lone value as a list of one. */
export function list<S extends z.ZodType>(item: S): z.ZodType<z.output<S>[]> {
  return z.preprocess((value) => [value].flat().filter((each) => each != null && each !== ""), z.array(item));
}

/** Nothing, or `[]`, reads as an empty map. */
export function map<S extends z.ZodType>(value: S): z.ZodType<Record<string, z.output<S>>> {
  const isEmpty = (given: unknown): boolean => given == null || (Array.isArray(given) && given.length === 0);
  return z.preprocess((given) => (isEmpty(given) ? {} : given), z.record(z.string(), value));
}

/** YAML reads `- Use SQLite: it is small` as a map, where its author meant a sentence. */
function flatten(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(flatten).join(", ");
  return Object.entries(value)
    .map(([key, each]) => `${key}: ${String(flatten(each) ?? "")}`)
    .join("; ");
}

export const word = z.string().trim().min(1, "must not be empty");
export const sentence = z.preprocess(flatten, word);
export const count = z.preprocess(
  (value) => (typeof value === "string" && value.trim() !== "" ? Number(value) : value),
  z.int("must be a whole number").min(0, "must not be negative"),
);

/** A path or glob from the repository's root, with forward slashes. */
export const repoPath = word
  .transform((path) => path.replaceAll("\\", "/").replace(/^(!?)(\.\/)+/, "$1"))
  .refine(
    (path) => path !== "" && !/^!?(\/|[a-z]:)/i.test(path) && !path.split("/").includes(".."),
    "must be relative to the repository's root, with no `..`",
  );
