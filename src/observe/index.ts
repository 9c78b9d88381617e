// Turns the trace events of runs into spans, metrics and logs. The workflow reports them through a sink.
import type { InjectedSinks } from "@temporalio/worker";
import { LRUCache } from "lru-cache";
import { keyOf, stillOpen, VISIT, type Observation } from "../machine/observation.js";
import { logger } from "./logs.js";
import { meter } from "./metrics.js";
import type { Listener } from "./moment.js";
import type { TelemetryOptions } from "./options.js";
import { tracer } from "./spans.js";

export type { LogRecord, TelemetryOptions } from "./options.js";

const REMEMBERED_EVENTS = 20_000;

type Sinks = InjectedSinks<{ stateline: { observe(observation: Observation): void } }>;

/** A worker with no telemetry has the sink too, since it may replay runs of a worker that had. */
export function observeSinks(telemetry: boolean | TelemetryOptions | undefined): Sinks {
  const observe = telemetry ? observer(telemetry === true ? {} : telemetry) : undefined;
  return { stateline: { observe: { fn: ({ namespace }, observation) => observe?.(namespace, observation) } } };
}

export function observer(options: TelemetryOptions): (namespace: string, observation: Observation) => void {
  // The log comes last: it is the user's code, and a throw there must cost no span.
  const listeners: Listener[] = [tracer(options), meter(options), logger(options)];
  // Temporal runs a workflow task again if it timed out, or if a signal came as the run closed. That is no replay.
  const reported = new LRUCache<string, true>({ max: REMEMBERED_EVENTS });

  return (namespace, { self, startedAt, events, opened }) => {
    const moments = events.flatMap((event, index) => {
      const [visit, opening] = [opened[VISIT], opened[keyOf(event) ?? ""]];
      opened = stillOpen(opened, [event], self.id);
      const mark = `${self.key} ${event.seq} ${event.type}`;
      if (reported.has(mark)) return [];
      reported.set(mark, true);
      return [{ namespace, self, startedAt, event, next: events[index + 1], visit, opening }];
    });
    for (const listener of listeners) for (const moment of moments) listener(moment);
  };
}
