// Reads what a run's calls have put in their heartbeats. That needs no worker, and is not billed.
import type { WorkflowExecutionDescription } from "@temporalio/client";
import type { SerializationContext } from "@temporalio/common";
import type { Link } from "./link.js";
import { valueOf } from "./payloads.js";

export interface Heartbeat<T> {
  activityId: string;
  /** The attempt that is now due. Temporal keeps the last heartbeat of one that failed. */
  attempt: number;
  details: T;
}

export async function heartbeatsOf<T>(
  link: Link,
  { raw, workflowId }: WorkflowExecutionDescription,
  type: string,
): Promise<Heartbeat<T>[]> {
  const found: Heartbeat<T>[] = [];
  for (const { activityType, activityId, attempt, heartbeatDetails } of raw.pendingActivities ?? []) {
    const payload = heartbeatDetails?.payloads?.[0];
    if (activityType?.name !== type || !payload || !activityId) continue;
    const details = await valueOf<T | undefined>(link, payload, contextOf(link, workflowId, activityId));
    if (details) found.push({ activityId, attempt: attempt ?? 1, details });
  }
  return found;
}

/** What a codec is told of an activity's payloads. */
export function contextOf(link: Link, workflowId: string, activityId: string): SerializationContext {
  return { type: "activity", namespace: link.temporal.options.namespace, workflowId, activityId, isLocal: false };
}
