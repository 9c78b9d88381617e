// What a workflow can learn or do only through Temporal's client.
import { Context } from "@temporalio/activity";
import { WorkflowNotFoundError, type WorkflowHandle } from "@temporalio/client";
import type { ClosedRun } from "./protocol.js";

/** The execution that scheduled this activity. */
export function ownHandle(): WorkflowHandle {
  const { client, info } = Context.current();
  return client.workflow.getHandle(info.workflowExecution!.workflowId, info.workflowExecution!.runId);
}

/** When the server received each of this execution's signals, from the one numbered `from`. */
export async function signalTimes(from: number): Promise<number[]> {
  const { client, info } = Context.current();
  const times: number[] = [];
  let nextPageToken: Uint8Array | undefined;
  // The raw service, because only the times are wanted and no payload need be fetched from a store.
  do {
    const request = { namespace: info.namespace, execution: info.workflowExecution, nextPageToken };
    const page = await client.workflowService.getWorkflowExecutionHistory(request);
    for (const { workflowExecutionSignaledEventAttributes: signal, eventTime } of page.history?.events ?? []) {
      if (signal) times.push(Number(eventTime?.seconds) * 1000 + Math.floor((eventTime?.nanos ?? 0) / 1e6));
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
  return times.slice(from);
}

export async function findClosed(runs: string[]): Promise<ClosedRun[]> {
  const { client } = Context.current();
  const closed: ClosedRun[] = [];
  for (const run of runs) {
    try {
      const { name } = (await client.workflow.getHandle(run).describe()).status;
      if (name === "TERMINATED") closed.push({ run, why: "It was terminated." });
      else if (["COMPLETED", "FAILED", "CANCELLED", "TIMED_OUT"].includes(name))
        closed.push({ run, why: `Its workflow is ${name}.` });
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
      closed.push({ run, why: "It was deleted." });
    }
  }
  return closed;
}

export async function cancelSelf(): Promise<void> {
  await ownHandle().cancel();
}

/** Lets any worker take the run's next task, not only the one that has it cached. */
export async function unstick(): Promise<void> {
  const { client, info } = Context.current();
  await client.workflowService.resetStickyTaskQueue({ namespace: info.namespace, execution: info.workflowExecution });
}
