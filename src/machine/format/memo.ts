// Temporal's memo of a run holds its starter's entries beside Stateline's own.
import { MEMO } from "./wire.js";

export function startersEntries(memo: Record<string, unknown> = {}): Record<string, string> {
  return Object.fromEntries(
    Object.entries(memo).filter(
      (entry): entry is [string, string] => typeof entry[1] === "string" && !entry[0].startsWith(MEMO.prefix),
    ),
  );
}
