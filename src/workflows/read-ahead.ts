// Discards a worker's copy of a run that has read ahead of its workflow tasks.
//
// A query that waits for a worker is served with the history as it is by then, which may end in events that no task has
// completed. Temporal's SDK gives those to the workflow, and keeps that copy for the next task. But a replay meets them at
// the task's time, and with whatever else came before it. So what the copy went on to record would not replay.
//
// A task that issues a command is followed by that command's event. If the history ends before it, the copy has read ahead.
import { workflowInfo, type ActivateInput, type WorkflowInterceptors } from "@temporalio/workflow";

/** The SDK's id for a query that comes with no workflow task. */
const DIRECT_QUERY = "legacy_query";
const READ_AHEAD = "This worker has read ahead of the run to answer a query. It starts again from the run's history.";

/** Modules are shared by all runs, and globals are not. */
const sandbox = globalThis as { __statelineReadAhead?: ReadAhead };

export class ReadAhead {
  /** Whether the events at hand came with a workflow task, which moves the clock. */
  isInTask = false;
  /** The latest activation that was not a query. */
  private last = { ...position(), hasCommands: false };
  private isQuery = false;
  private isAhead = false;

  /** Watches the workflow that is starting. A team's own workflows are left alone. */
  static watch(): ReadAhead {
    return (sandbox.__statelineReadAhead = new ReadAhead());
  }

  activate({ jobs, historyLength }: ActivateInput["activation"]): void {
    const { last } = this;
    const query = jobs?.[0]?.queryWorkflow;
    this.isQuery = Boolean(query);
    if (query) {
      if (query.queryId !== DIRECT_QUERY || !last.isReplaying || !last.hasCommands || historyLength !== last.length)
        return;
      // The retry of a task that is under way may bring no new event, and so no later chance to fail.
      if (this.isInTask) throw new Error(READ_AHEAD);
      // A terminated run can look like this for good, so the query is answered.
      this.isAhead = true;
      return;
    }

    const next = position();
    if (this.isAhead && !next.isReplaying) throw new Error(READ_AHEAD);
    if (next.length !== last.length) this.isInTask = next.time > last.time;
    this.last = { ...next, hasCommands: false };
  }

  conclude(hasCommands: boolean): void {
    if (!this.isQuery) this.last.hasCommands = hasCommands;
  }
}

function position(): { length: number; time: number; isReplaying: boolean } {
  const { historyLength, unsafe } = workflowInfo();
  return { length: historyLength, time: Date.now(), isReplaying: unsafe.isReplaying };
}

export function interceptors(): WorkflowInterceptors {
  return {
    internals: [
      {
        activate(input, next): void {
          sandbox.__statelineReadAhead?.activate(input.activation);
          next(input);
        },
        concludeActivation(input, next): ReturnType<typeof next> {
          sandbox.__statelineReadAhead?.conclude(input.commands.length > 0);
          return next(input);
        },
      },
    ],
  };
}
