// Sends a call that the gate has let through to whoever carries it out: a worker, an agent or the caller.
import { toolOf } from "../definition/definition.js";
import { activeVisit, isAgentAtWork, type Call, type Visit } from "../format/snapshot.js";
import { shareOfBudget } from "./budget.js";
import { DEFAULT_CONCURRENCY, startChild } from "./child-runs.js";
import type { RunDraft } from "./draft.js";
import { isGuardedCall } from "./gate.js";
import { spend } from "./grants.js";
import { inheritanceOf } from "./holds.js";
import { openCall } from "./open-calls.js";
import { prepareCall, startCall } from "./tool-calls.js";

/** `standing` is the standing approval on which the gate has let it through. */
export function sendCall(draft: RunDraft, id: string, call: Call, standing?: string): void {
  const { agent, caller } = toolOf(draft.definition, call.tool) ?? {};
  if (!agent && !caller) return startCall(draft, id, call, standing);
  prepareCall(draft, id, call, standing);
  if (!agent) return openCall(draft, id, call, { source: "caller" });

  const waiting = Object.values(activeVisit(draft.run).calls).filter(
    (it) => isAgentCall(draft, it) && (it.status === "new" || it.status === "asking"),
  );
  const allowance = shareOfBudget(draft, waiting.length + 1);
  const inherited = isGuardedCall(draft, call) ? inheritanceOf(draft, call.args) : undefined;
  // The agent may write at any time, so the calls beside it must find the approval spent.
  if (inherited) spend(draft, call);
  const child = { name: call.tool, agent: agent.contract.name, input: call.args, allowance, inherited, call: id };
  openCall(draft, id, call, { source: "agent", id: startChild(draft, child) });
}

function isAgentCall({ definition }: RunDraft, { tool, effect }: Call): boolean {
  return effect !== undefined && toolOf(definition, tool)?.agent !== undefined;
}

/** Agents run side by side even if they write, unless a policy may depend on what an earlier one has put in the data. */
export function runsBesideAgents(draft: RunDraft, call: Call): boolean {
  if (!isAgentCall(draft, call)) return false;
  const { deny, approval } = draft.policyOf(call.tool);
  return call.effect === "read" || !(deny ?? approval?.when ?? typeof approval?.standing === "function");
}

/** Whether the call must wait for another of the visit's agents to end. */
export function isCrowdedOut(draft: RunDraft, { calls }: Visit, call: Call): boolean {
  return isAgentCall(draft, call) && Object.values(calls).filter(isAgentAtWork).length >= DEFAULT_CONCURRENCY;
}
