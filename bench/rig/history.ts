// What a run has left in Temporal, over all its executions.
import type { Connection } from "@temporalio/client";
import proto from "@temporalio/proto";

type HistoryEvent = proto.temporal.api.history.v1.IHistoryEvent;

export interface Stored {
  bytes: number;
  events: number;
  /** Temporal Cloud's billable actions, as far as history shows them: it has no heartbeats or queries. */
  actions: number;
  executions: number;
}

export interface Entry extends Stored {
  at: number;
}

/** One entry for each event, latest execution first. */
export async function historyOf(connection: Connection, namespace: string, workflowId: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (let runId: string | undefined; runId !== "";) {
    const request = { namespace, execution: { workflowId, runId } };
    const markedTasks = new Set<string>();
    let nextPageToken: Uint8Array | undefined;
    do {
      const page = await connection.workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken });
      for (const event of page.history?.events ?? []) {
        const { eventTime, workflowExecutionStartedEventAttributes: started } = event;
        if (started) runId = started.continuedExecutionRunId ?? "";
        entries.push({
          at: Number(eventTime!.seconds) * 1000 + eventTime!.nanos! / 1e6,
          bytes: proto.temporal.api.history.v1.HistoryEvent.encode(event).finish().length,
          events: 1,
          actions: actionsOf(event, markedTasks),
          executions: started ? 1 : 0,
        });
      }
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
  }
  return entries;
}

export function totalOf(entries: Stored[]): Stored {
  const sum = (key: keyof Stored) => entries.reduce((total, entry) => total + entry[key], 0);
  return { bytes: sum("bytes"), events: sum("events"), actions: sum("actions"), executions: sum("executions") };
}

/** By https://docs.temporal.io/evaluate/cloud/actions. All local activities of one workflow task are one action. */
function actionsOf(event: HistoryEvent, markedTasks: Set<string>): number {
  if (event.markerRecordedEventAttributes) {
    const task = String(event.markerRecordedEventAttributes.workflowTaskCompletedEventId);
    if (markedTasks.has(task)) return 0;
    markedTasks.add(task);
    return 1;
  }
  if (event.activityTaskStartedEventAttributes) return event.activityTaskStartedEventAttributes.attempt! - 1;
  if (event.startChildWorkflowExecutionInitiatedEventAttributes) return 2;
  const billed =
    event.workflowExecutionStartedEventAttributes ??
    event.activityTaskScheduledEventAttributes ??
    event.timerStartedEventAttributes ??
    event.upsertWorkflowSearchAttributesEventAttributes ??
    event.workflowExecutionSignaledEventAttributes ??
    event.workflowExecutionUpdateAcceptedEventAttributes;
  return billed ? 1 : 0;
}
