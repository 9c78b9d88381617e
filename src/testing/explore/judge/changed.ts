// Rule 1: would the call be the same if what people saw had not changed? Where the judge cannot tell, it says nothing.
import { equal, isRecord, own, type Fields } from "../../../util/json.js";
import { argumentsOf, evaluate, updatesOf, viewOf } from "./authored.js";
import { leavesOf } from "./covered.js";
import type { Case, Grant } from "./memory.js";

type Path = string[];

/** Whether code made these arguments from a change to what the approvers saw. */
export function hasFallen(at: Case, grant: Grant, args: unknown): boolean {
  const { data: then, state } = grant;
  const now = then && at.run.datas.findLast((data) => equal(argumentsOf(at, data), args));
  if (!then || !now) return false;
  const [viewThen, viewNow] = [viewOf(at, state, then), viewOf(at, state, now)];
  if (equal(viewThen, viewNow)) return false;

  const seen = differences(then, now).filter(
    (path) =>
      !equal(viewOf(at, state, graft(then, now, path)), viewThen) ||
      !equal(viewOf(at, state, graft(now, then, path)), viewNow),
  );
  const putBack = seen.reduce((data, path) => graft(data, then, path), now);
  const unchanged = deriveAgain(at, grant, putBack, now);
  const approved = unchanged && argumentsOf(at, unchanged);
  if (approved === undefined) return false;

  // A loop over an approved list makes other arguments each time, all from values that people saw.
  const known = [...leavesOf(approved), ...leavesOf(grant.subject).filter(({ isListed }) => isListed)];
  return leavesOf(args).some(
    (leaf) => !known.some(({ name, value, isListed }) => value === leaf.value && (isListed || name === leaf.name)),
  );
}

/**
 * Takes the machine's own steps since the approval again, on the data that was put back, so that copies follow it.
 * A field that a step does not reproduce, or that a write's result led to, is a loop's progress and stays as it is.
 */
function deriveAgain(at: Case, { passages }: Grant, putBack: Fields, now: Fields): Fields | undefined {
  let data = putBack;
  for (const passage of passages) {
    for (const update of updatesOf(at.machine, passage)) {
      const [actual, supposed] = [now, data].map((it) => evaluate(at, update, it, passage.extra));
      if (!isRecord(actual) || !isRecord(supposed)) return undefined;
      const isCopy = (field: string): boolean => !("result" in passage.extra) && equal(actual[field], now[field]);
      const fields = Object.keys({ ...actual, ...supposed }).map((it) => [it, isCopy(it) ? supposed[it] : now[it]]);
      data = { ...data, ...(Object.fromEntries(fields) as Fields) };
    }
  }
  return data;
}

/** The innermost fields that differ. A list counts as one value. */
function differences(a: unknown, b: unknown, path: Path = []): Path[] {
  if (!isRecord(a) || !isRecord(b)) return equal(a, b) ? [] : [path];
  return Object.keys({ ...a, ...b }).flatMap((key) => differences(own(a, key), own(b, key), [...path, key]));
}

/** `target`, with the value that `source` has at the path. */
function graft(target: Fields, source: Fields, [key, ...rest]: Path): Fields {
  const value = own(source, key!);
  return { ...target, [key!]: rest.length > 0 ? graft(target[key!] as Fields, value as Fields, rest) : value };
}
