// What a generated workflow bundle imports.
import { CancellationScope, workflowInfo } from "@temporalio/workflow";
import { definitionOf } from "../machine/definition/definition.js";
import type { Notification } from "../machine/definition/types/status.js";
import { agentsIn } from "../machine/definition/uses.js";
import { COURIER_WORKFLOW } from "../machine/format/wire.js";
import { format2Courier } from "./format-2-outbox.js";
import { deliverAsCourier, type Backlog, type Route } from "./lane.js";
import { readOrigin } from "./origin.js";
import { ReadAhead } from "./read-ahead.js";
import { Shell } from "./shell.js";
import { skipStackTraces } from "./stack-traces.js";

export { deciderOf } from "./decider.js";

/**
 * What the bundle exports. Beside a team's own workflows, each agent is exported by name, so that no unknown type is
 * taken for an agent.
 */
export function workflowsOf(module: object, theirs: object | undefined): object {
  const workflow = agentWorkflow(module);
  if (!theirs) return { default: workflow, [COURIER_WORKFLOW]: courier };
  const names = agentsIn(module).map(({ contract }) => contract.name);
  // For payloads.ts and start-agent.ts.
  Object.assign(globalThis, { __statelineAgents: names });
  return { ...theirs, ...Object.fromEntries(names.map((name) => [name, workflow])), [COURIER_WORKFLOW]: courier };
}

/** The workflow that goes on delivering what a run has left in its outbox. */
function courier(backlog: Backlog | Notification[], route: Route | number): Promise<void> {
  return Array.isArray(backlog) ? format2Courier(backlog, route as number) : deliverAsCourier(backlog, route as Route);
}

/** The workflow that runs the agents of a module. The workflow type says which. */
function agentWorkflow(module: object): (...args: unknown[]) => Promise<unknown> {
  return (input, origin, transcript, conversation) => {
    skipStackTraces();
    const { workflowType } = workflowInfo();
    const agent = agentsIn(module).find(({ contract }) => contract.name === workflowType);
    const root = CancellationScope.current();
    // A cancel is one more event for `step`, which says what stops and what is awaited.
    return CancellationScope.nonCancellable(() => {
      const shell = new Shell(
        agent && definitionOf(agent),
        input,
        readOrigin(origin, transcript),
        conversation,
        ReadAhead.watch(),
      );
      root.cancelRequested.catch(() => shell.cancel());
      return shell.run();
    });
  };
}
