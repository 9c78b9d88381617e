// Asks Temporal whether anything has reached a run since it scheduled this activity. Reading history is no billed
// action, needs no worker, and shows an input whichever worker has handled it.
import { Context } from "@temporalio/activity";
import proto from "@temporalio/proto";

type HistoryEvent = proto.temporal.api.history.v1.IHistoryEvent;

const { EventType } = proto.temporal.api.enums.v1;

const DEADLINE_MS = 1000;
/** Temporal counts a page in writes to history. In a quiet run, the last write has the activity. */
const PAGE_SIZES = [1, 10, 50];

/** What a run does by itself, as for an audit. Any other event may be an input, or the decision on one. */
const ROUTINE = new Set([
  EventType.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED,
  EventType.EVENT_TYPE_WORKFLOW_TASK_STARTED,
  EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED,
  EventType.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED,
  EventType.EVENT_TYPE_ACTIVITY_TASK_STARTED,
  EventType.EVENT_TYPE_ACTIVITY_TASK_COMPLETED,
  EventType.EVENT_TYPE_TIMER_STARTED,
  EventType.EVENT_TYPE_TIMER_CANCELED,
  EventType.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES,
  EventType.EVENT_TYPE_WORKFLOW_PROPERTIES_MODIFIED,
]);

/** False on any doubt: an error, a slow answer, or more events than are worth reading. */
export async function isRunUndisturbed(): Promise<boolean> {
  const { client, info } = Context.current();
  async function read(): Promise<boolean> {
    const events: HistoryEvent[] = [];
    let nextPageToken: Uint8Array | undefined;
    for (const maximumPageSize of PAGE_SIZES) {
      const request = { namespace: info.namespace, execution: info.workflowExecution, maximumPageSize, nextPageToken };
      const page = await client.workflowService.getWorkflowExecutionHistoryReverse(request);
      events.push(...(page.history?.events ?? []));
      const verdict = isQuietSince(info.activityId, events);
      if (verdict !== undefined || !page.nextPageToken?.length) return verdict ?? false;
      nextPageToken = page.nextPageToken;
    }
    return false;
  }
  return client.withDeadline(Date.now() + DEADLINE_MS, read).catch(() => false);
}

/** `events` has the newest first. Undefined if they do not reach back far enough to say. */
function isQuietSince(activityId: string, events: HistoryEvent[]): boolean | undefined {
  // While a worker has a workflow task, Temporal keeps new signals out of history.
  if (events[0]?.workflowTaskStartedEventAttributes) return false;
  for (const event of events) {
    if (event.activityTaskScheduledEventAttributes?.activityId === activityId) return true;
    if (!ROUTINE.has(event.eventType!)) return false;
  }
  return undefined;
}
