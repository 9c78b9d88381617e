// Compares the ledger with the plans. It knows nothing of Temporal or the workers.
import { TIMER_MS } from "./agents/shared.js";
import { judgePayout } from "./judge-payouts.js";
import type { Entry } from "./ledger.js";
import type { Plan } from "./plans.js";

export interface Breach {
  rule: string;
  detail: string;
}

export function judge(plans: Plan[], entries: Entry[]): Breach[] {
  const breaches: Breach[] = [];
  const breach = (rule: string, detail: string) => void breaches.push({ rule, detail });
  const all = <T extends Entry["type"]>(type: T) => entries.filter((it): it is Entry & { type: T } => it.type === type);
  const writes = all("request").filter(({ effect }) => effect !== "read");
  const done = (what: string) => writes.filter((it) => it.what === what && it.applied);

  for (const plan of plans) {
    const { id, agent, gated } = plan;
    const isStopped = plan.outcome === "either" && plan.writes.every((what) => done(what).length === 0);
    const outcome = plan.outcome === "either" ? (isStopped ? "cancelled" : "completed") : plan.outcome;
    const wanted = isStopped ? [] : plan.writes;
    if (plan.disturbance) breaches.push(...judgePayout(plan, entries));
    for (const what of gated) {
      const asked = entries.findIndex((it) => it.type === "request" && it.what === what);
      const approved = entries.findIndex((it) => it.type === "approved" && it.what === what);
      if (asked >= 0 && (approved < 0 || asked < approved)) breach("effect without its approval", what);
    }
    const [from, to] = ["paused", "resumed"].map((type) =>
      entries.findIndex((it) => it.type === type && "run" in it && it.run === id),
    );
    if (entries.slice(from, to).some((it) => it.type === "request" && wanted.includes(it.what)))
      breach("effect while paused", id);
    const ended = all("ended").find(({ run }) => run === id);
    if (!ended) {
      breach("run lost or stuck", id);
      continue;
    }
    if (ended.outcome !== outcome) breach("wrong outcome", `${id} is ${ended.outcome}, not ${outcome}`);
    const accepted = all("message").flatMap(({ run, text }) => (run === id ? [text] : []));
    const [sent, heard] = [JSON.stringify(accepted), JSON.stringify(ended.heard)];
    if (sent !== heard) breach("message lost, doubled or out of order", `${id} accepted ${sent} and handled ${heard}`);
    for (const what of wanted) if (done(what).length === 0) breach("effect missing", what);
    const [before, after] = [done(`reserve ${id}`)[0], done(`ship ${id}`)[0]];
    if (agent === "reminder" && before && after && after.at - before.at < TIMER_MS) breach("timer early", id);
  }

  const planned = new Set(plans.flatMap((plan) => plan.writes));
  const owners = new Map<string, string>();
  for (const what of new Set(writes.map((it) => it.what))) {
    const tries = writes.filter((it) => it.what === what);
    const keys = new Set(tries.map(({ key }) => key));
    if (!planned.has(what)) breach("effect not planned", what);
    if (tries[0]!.effect === "once") {
      const allowed = 1 + all("retried").filter((it) => it.what === what).length;
      if (done(what).length > 1 || tries.length > allowed) breach("`once` effect repeated", what);
    } else if (keys.size > 1) breach("idempotent effect under two keys", `${what}: ${[...keys].join(", ")}`);
    for (const key of keys) {
      if (owners.has(key)) breach("two effects under one key", `${owners.get(key)} and ${what}`);
      owners.set(key, what);
    }
  }
  return breaches;
}
