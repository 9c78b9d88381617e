// A trace, cut into stays in one state.
import type { TraceEvent, Usage } from "../../machine/definition/types/status.js";
import { addUsage, NO_USAGE } from "../../machine/format/usage.js";
import type { Entered } from "../../present/diagram/marks.js";

export interface Visit {
  entry: Entered;
  /** Absent while the run is still there. */
  ms?: number;
  /** With that of the children that ended in it. */
  usage: Usage;
  events: TraceEvent[];
}

export function visitsOf(events: readonly TraceEvent[]): Visit[] {
  const visits: Visit[] = [];
  for (const event of events) {
    const visit = visits.at(-1);
    if (visit && (event.type === "entered" || event.type === "ended"))
      visit.ms = Date.parse(event.at) - Date.parse(visit.entry.at);
    if (event.type === "entered") visits.push({ entry: event, usage: NO_USAGE, events: [] });
    else if (visit) {
      visit.events.push(event);
      if ("usage" in event && event.usage) visit.usage = addUsage(visit.usage, event.usage);
    }
  }
  return visits;
}
