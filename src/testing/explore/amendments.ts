// What staff might change in the data, or an approver in the arguments of a call.
import { equal, isRecord, type Fields } from "../../util/json.js";

/** Each way to give one field, at any depth, another of the values that `valuesOf` has for it. */
export function changesTo(
  data: Fields,
  valuesOf: (name: string, value: unknown) => readonly unknown[] | undefined,
): Fields[] {
  return Object.entries(data).flatMap(([name, value]) => {
    const inner = isRecord(value) ? changesTo(value, valuesOf).map((change) => ({ ...value, ...change })) : [];
    const others = (valuesOf(name, value) ?? inner).filter((other) => !equal(other, value));
    return others.map((other) => ({ [name]: other }));
  });
}
