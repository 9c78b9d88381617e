import { until, type Rig } from "../support/rig.js";

export const approve = (id = "ann") => ({ verdict: "approve", by: { id } }) as const;

export const describeRun = (rig: Rig, id: string) => rig.temporal.workflow.getHandle(id).describe();

export const temporalStatus = async (rig: Rig, id: string) => (await describeRun(rig, id)).status.name;

/** Makes the run roll over, with signals that it ignores. The worker needs a low `rolloverAfter`. */
export async function rollOver(rig: Rig, id: string) {
  const { runId } = await describeRun(rig, id);
  await until(async () => {
    await rig.temporal.workflow.getHandle(id).signal("nudge");
    await rig.client.get(id).status();
    return (await describeRun(rig, id)).runId !== runId;
  });
}

/** The raw history of each execution of a run, oldest first. Nothing is decoded or fetched from a store. */
export async function historiesOf({ temporal, namespace }: Pick<Rig, "temporal" | "namespace">, workflowId: string) {
  const histories = [];
  for (let runId: string | undefined; runId !== "";) {
    const events = [];
    let nextPageToken: Uint8Array | undefined;
    do {
      const request = { namespace, execution: { workflowId, runId }, nextPageToken };
      const page = await temporal.workflowService.getWorkflowExecutionHistory(request);
      events.push(...(page.history?.events ?? []));
      nextPageToken = page.nextPageToken;
    } while (nextPageToken?.length);
    histories.unshift(events);
    runId = events[0]!.workflowExecutionStartedEventAttributes!.continuedExecutionRunId ?? "";
  }
  return histories;
}

export const range = (length: number) => Array.from({ length }, (_item, index) => index);
