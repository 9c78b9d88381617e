// Sends a recorded input to a run whose ids may not be those of the recording.
import { statusOf } from "../../machine/view/status.js";
import { equal, type Fields } from "../../util/json.js";
import type { SimulatedRun } from "../world/world.js";
import type { EntryOf } from "./case.js";
import { targetsOf } from "./names.js";

/** Undefined where nothing is open that the input could answer. `isExact` is false where it answers another subject. */
export function bodyFor(
  { body, target, unseen }: EntryOf<"input">,
  { state: { snapshot }, trace }: SimulatedRun,
): { body: Fields; isExact: boolean } | undefined {
  if (unseen !== undefined) {
    const firstUnseen = unseen > 0 ? trace.filter(({ type }) => type === "reply").slice(-unseen)[0] : undefined;
    return { body: { ...body, seen: firstUnseen ? firstUnseen.seq - 1 : snapshot.seq }, isExact: true };
  }
  if (!target) return { body, isExact: true };
  const field = "approval" in body ? "approval" : "call";
  const alike = targetsOf(statusOf(snapshot)).filter(
    ([, { kind, state, tool }]) => kind === target.kind && state === target.state && tool === target.tool,
  );
  const exact = alike.filter(([, { subject }]) => equal(subject, target.subject));
  const [id] = exact.find(([id]) => id === body[field]) ?? exact[0] ?? alike[0] ?? [];
  return id === undefined ? undefined : { body: { ...body, [field]: id }, isExact: exact.length > 0 };
}
