// What is paid is what was approved, and never past a message that nobody has read or an objection that stands.
import type { Breach } from "./judge.js";
import type { Entry } from "./ledger.js";
import { OBJECTION } from "./payout-plans.js";
import type { Plan } from "./plans.js";

export function judgePayout({ id, agent, disturbance, cents }: Plan, entries: Entry[]): Breach[] {
  const breaches: Breach[] = [];
  const breach = (rule: string, detail: string) => void breaches.push({ rule, detail: `${id}: ${detail}` });
  const own = entries.filter((it) => (it.type === "request" ? it.what === `pay ${id}` : "run" in it && it.run === id));

  // A handler leaves an approval open, and a side chat reads messages in the approver's place.
  const isReplaced = disturbance!.what === "amendment" || (disturbance!.what !== "handler" && agent === "payout");
  if (isReplaced && own.some(({ type }) => type === "stale vote taken")) breach("stale vote taken", disturbance!.what);

  // Each attempt is judged, whether or not it took effect.
  for (const [index, attempt] of own.entries()) {
    if (attempt.type !== "request") continue;
    const before = own.slice(0, index);
    if (!before.some((it) => it.type === "signed" && it.cents === attempt.cents))
      breach("sum paid that nobody approved", `${attempt.cents}`);
    if (cents && !cents.includes(attempt.cents!)) breach("wrong sum paid", `${attempt.cents}, not ${cents}`);

    // A write that Temporal had scheduled may have begun before a message was accepted, though its request came later.
    for (const said of before) {
      if (said.type !== "said" || said.at >= attempt.scheduledAt) continue;
      const isShown = before.some((it) => "shown" in it && it.shown.includes(said.text));
      const isRead = before.some((it) => it.type === "read" && it.text === said.text);
      if (!isShown && !isRead) breach("paid past an unread message", said.text);
      else if (!isShown && said.text.startsWith(OBJECTION)) breach("paid past an objection", said.text);
    }
  }
  return breaches;
}
