// Reads and replays every history once the runs are over, for faults that a retry or a cache would have hidden.
import { writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Client } from "@temporalio/client";
import { historyToJSON } from "@temporalio/common/lib/proto-utils";
import proto from "@temporalio/proto";
import { Worker, type History, type ReplayWorkerOptions } from "@temporalio/worker";
import type { Breach } from "./judge.js";
import { STORE_DOWN } from "./store.js";

const { WorkflowTaskFailedCause: Cause } = proto.temporal.api.enums.v1;
/** A signal that meets a closing task, and a task that the server gives up. Neither is the workflow's fault. */
const HARMLESS = [
  Cause.WORKFLOW_TASK_FAILED_CAUSE_UNHANDLED_COMMAND,
  Cause.WORKFLOW_TASK_FAILED_CAUSE_FORCE_CLOSE_COMMAND,
];
/**
 * A worker's copy of a run does not fit the history, and the task is tried again from the start. That is the copy's fault,
 * and not the workflow's, if the whole history replays on every version.
 */
const MISFIT =
  /^Another worker has recorded this decision|^This worker has read ahead|^Fatal error in workflow machines|Nondeterminism error|update\.Rejection message while in state Completed/;

/** `replayers` has the options for a replay on each version. They take turns, but all replay a history with a misfit. */
export async function audit(
  temporal: Client,
  replayers: ReplayWorkerOptions[],
  count: (what: string) => void,
): Promise<Breach[]> {
  const breaches: Breach[] = [];
  const histories = new Map<string, { workflowId: string; history: History }>();
  const suspects = new Set<History>();
  const versions = new Map<string, Set<string>>();
  for await (const { workflowId, runId, status } of temporal.workflow.list()) {
    const handle = temporal.workflow.getHandle(workflowId, runId);
    // Lists lag, so the run itself has the last word.
    if (status.name === "RUNNING" && (await handle.describe()).status.name === "RUNNING")
      breaches.push({ rule: "workflow left open", detail: workflowId });

    const history = await handle.fetchHistory();
    histories.set(history.events![0]!.workflowExecutionStartedEventAttributes!.originalExecutionRunId!, {
      workflowId,
      history,
    });
    for (const event of history.events ?? []) {
      const failed = event.workflowTaskFailedEventAttributes;
      if (failed && JSON.stringify(failed.failure ?? "").includes(STORE_DOWN))
        count("workflow tasks failed by the store");
      else if (MISFIT.test(failed?.failure?.message ?? "")) {
        count("workflow tasks failed on an out-of-date copy");
        suspects.add(history);
      } else if (failed && !HARMLESS.includes(failed.cause!)) {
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
  for (const [turn, options] of replayers.entries()) {
    const share = [...histories.values()].filter(
      ({ history }, index) => index % replayers.length === turn || suspects.has(history),
    );
    for await (const { workflowId, runId, error } of Worker.runReplayHistories(options, share)) {
      count("histories replayed");
      if (!error) continue;
      const file = join(tmpdir(), `stateline-history-${runId}.json`);
      await writeFile(file, historyToJSON(histories.get(runId)!.history));
      breaches.push({ rule: "history does not replay", detail: `${workflowId}: ${error.message} (${file})` });
    }
  }
  return breaches;
}
