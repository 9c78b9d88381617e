// The Markdown on a run's page in Temporal UI.
import type { Snapshot } from "./snapshot.js";
import { statusOf } from "./status.js";
import { plain } from "./summaries.js";

const MAX_APPROVALS = 10;

export function detailsOf(run: Snapshot): string {
  const { state, phase, path, usage, approvals, blocked } = statusOf(run);
  const lines = [
    `**${plain(state)}** · ${plain(phase)}`,
    `Path: ${path
      .slice(-12)
      .map((name) => plain(name))
      .join(" → ")}`,
    `Usage: ${usage.modelCalls} model calls, ${usage.inputTokens + usage.outputTokens} tokens`,
    ...(blocked ? [`**Blocked:** ${plain(blocked.message, 1000)}`] : []),
    ...approvals.slice(0, MAX_APPROVALS).map(({ id, reason }) => `**Approval** ${plain(id)}: ${plain(reason, 300)}`),
  ];
  return lines.join("\n\n");
}
