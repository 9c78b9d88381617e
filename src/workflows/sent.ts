// Tells the worker of work for another task queue, so that it can warn if nobody takes it. History holds nothing of this.
import { proxySinks, workflowInfo, type Sinks } from "@temporalio/workflow";
import type { Sent } from "../activities/protocol.js";

const sinks = proxySinks<Sinks & { statelineQueues: { sent(sent: Sent): void } }>();

export function noteSent(sent: Sent): void {
  // A replay has no worker behind it, and would log that the sink is missing.
  if (!workflowInfo().unsafe.isReplaying) sinks.statelineQueues.sent(sent);
}
