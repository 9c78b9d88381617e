// What a generated workflow bundle imports.
import { CancellationScope, workflowInfo } from "@temporalio/workflow";
import { definitionOf } from "../machine/definition/definition.js";
import { agentsIn } from "../machine/definition/uses.js";
import { inflated } from "./deflate.js";
import { readOrigin } from "./origin.js";
import { ReadAhead } from "./read-ahead.js";
import { Shell } from "./shell.js";

export { deciderOf } from "./decider.js";
export { courier } from "./notifier.js";

/** The workflow that runs the agents of a module. The workflow type says which. */
export function agentWorkflow(
  module: object,
): (input?: unknown, origin?: unknown, transcript?: unknown) => Promise<unknown> {
  return (input, origin, transcript) => {
    const { workflowType } = workflowInfo();
    const agent = agentsIn(module).find(({ contract }) => contract.name === workflowType);
    const root = CancellationScope.current();
    // A cancel is one more event for `step`, which says what stops and what is awaited.
    return CancellationScope.nonCancellable(() => {
      const shell = new Shell(
        agent && definitionOf(agent),
        input,
        inflated(readOrigin(origin), transcript),
        ReadAhead.watch(),
      );
      root.cancelRequested.catch(() => shell.cancel());
      return shell.run();
    });
  };
}
