// Tells the worker's telemetry of a decision. It goes through a sink, so history holds nothing of it.
import { proxySinks, type Sinks } from "@temporalio/workflow";
import { iso } from "../machine/duration.js";
import type { Happening } from "../machine/events.js";
import type { Observation, Opened } from "../machine/observation.js";
import type { Snapshot } from "../machine/snapshot.js";
import type { TraceEvent } from "../machine/types/status.js";

const sinks = proxySinks<Sinks & { stateline: { observe(observation: Observation): void } }>();

export function observe(
  happening: Happening,
  before: Snapshot | undefined,
  { self, startedAt }: Snapshot,
  opened: Opened,
  events: TraceEvent[] = [],
): void {
  const tried = happening.type === "model" && "tried" in happening.outcome ? happening.outcome.tried : undefined;
  const asking = before?.visit.asking;
  const unanswered = tried && asking && { ...tried, step: asking.step, state: before.state, at: iso(Date.now()) };
  if (events.length > 0 || unanswered) sinks.stateline.observe({ self, startedAt, opened, events, unanswered });
}
