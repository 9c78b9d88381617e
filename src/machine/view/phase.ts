// It imports only types, so that a page may load it.
import type { Status } from "../definition/types/status.js";

export function hasEnded({ phase }: Pick<Status, "phase">): boolean {
  return phase === "completed" || phase === "failed" || phase === "cancelled";
}
