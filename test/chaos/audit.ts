// Reads every history once the runs are over, for faults that a retry would have hidden.
import type { Client } from "@temporalio/client";
import proto from "@temporalio/proto";
import type { Breach } from "./judge.js";
import { STORE_DOWN } from "./store.js";

const { WorkflowTaskFailedCause: Cause } = proto.temporal.api.enums.v1;
/** A signal that meets a closing task, and a task that the server gives up. Neither is the workflow's fault. */
const HARMLESS = [
  Cause.WORKFLOW_TASK_FAILED_CAUSE_UNHANDLED_COMMAND,
  Cause.WORKFLOW_TASK_FAILED_CAUSE_FORCE_CLOSE_COMMAND,
];
/**
 * A worker's cached copy of a run had a decision under way, and another worker recorded it. The journal or the SDK notices,
 * and the task is tried again from history.
 */
const OVERTAKEN =
  /^Another worker has recorded this decision|^Fatal error in workflow machines: .*(local activity|LA marker)/;

export async function audit(temporal: Client, count: (what: string) => void): Promise<Breach[]> {
  const breaches: Breach[] = [];
  const versions = new Map<string, Set<string>>();
  for await (const { workflowId, runId, status } of temporal.workflow.list()) {
    const handle = temporal.workflow.getHandle(workflowId, runId);
    // Lists lag, so the run itself has the last word.
    if (status.name === "RUNNING" && (await handle.describe()).status.name === "RUNNING")
      breaches.push({ rule: "workflow left open", detail: workflowId });

    for (const event of (await handle.fetchHistory()).events ?? []) {
      const failed = event.workflowTaskFailedEventAttributes;
      if (failed && JSON.stringify(failed.failure ?? "").includes(STORE_DOWN))
        count("workflow tasks failed by the store");
      else if (OVERTAKEN.test(failed?.failure?.message ?? "")) count("workflow tasks failed on an out-of-date copy");
      else if (failed && !HARMLESS.includes(failed.cause!)) {
        const detail = `${workflowId} ${runId}: ${Cause[failed.cause!]} ${failed.failure?.message}`;
        breaches.push({ rule: "workflow task failed", detail });
      }
      if (event.workflowExecutionContinuedAsNewEventAttributes) count("rollovers");
      if (event.startChildWorkflowExecutionInitiatedEventAttributes) count("children");
      if (event.workflowTaskTimedOutEventAttributes) count("workflow tasks timed out");
      const decision = event.markerRecordedEventAttributes?.details?.result?.payloads?.[0]?.data;
      const version = decision && /"type":"version","version":"(\w+)"/.exec(Buffer.from(decision).toString())?.[1];
      if (version) versions.set(workflowId, (versions.get(workflowId) ?? new Set<string>()).add(version));
    }
  }
  for (const [id, seen] of versions) if (seen.size > 1 && !id.includes("/")) count("runs stepped by two versions");
  return breaches;
}
