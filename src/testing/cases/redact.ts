// Passes every text of a case through a user's function.
import { isFile } from "../../interfaces/file.js";
import { codedError } from "../../util/errors.js";
import { isRecord, mapValues, type Fields } from "../../util/json.js";
import type { Case } from "./case.js";

export type Redact = (text: string) => string;

/** The fields of a case, and of an entry, that hold names from the code or that Stateline has made. */
const OF_CASE = ["agent", "ends", "startedAt", "key", "files", "timeline"];
const OF_ENTRY = ["type", "run", "state", "name", "tool"];

/** A text is in a case several times, as in a message and in the requests after it. It gets one replacement for all. */
export function redacted(found: Case, redact: Redact): Case {
  const known = new Map<string, string>();
  function text(original: string): string {
    const result: unknown = known.get(original) ?? redact(original);
    if (typeof result !== "string")
      throw codedError("invalid-setup", `\`redact\` must return a string at once, not ${typeof result}.`);
    known.set(original, result);
    return result;
  }
  function walk(value: unknown): unknown {
    if (typeof value === "string") return text(value);
    if (Array.isArray(value)) return value.map(walk);
    if (isFile(value)) return { ...value, name: walk(value.name) };
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(mapValues(value, walk)).map(([key, item]) => [text(key), item]));
  }
  const allBut = <T extends Fields>(kept: string[], fields: T): T =>
    Object.fromEntries(Object.entries(fields).map(([key, item]) => [key, kept.includes(key) ? item : walk(item)])) as T;
  const timeline = found.timeline?.map((entry) => {
    const made = allBut(OF_ENTRY, entry);
    // `compare` knows a model by its name.
    const [before, after] = [entry, made].map(
      (it) => it.type === "model" && it.outcome && "answer" in it.outcome && it.outcome.answer,
    );
    if (before && after) after.model = before.model;
    return made;
  });
  return { ...allBut(OF_CASE, found), timeline };
}
