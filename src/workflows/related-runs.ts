// Starts, signals, cancels and watches a run's children, and reports to its parent. Children are started with the
// policy ABANDON, or Temporal would terminate them when their parent rolls over.
import { TerminatedFailure } from "@temporalio/common";
import {
  ApplicationFailure,
  condition,
  getExternalWorkflowHandle,
  scheduleActivity,
  sleep,
  startChild,
  workflowInfo,
} from "@temporalio/workflow";
import type { ClosedRun } from "../activities/protocol.js";
import type { RunEvent } from "../machine/format/events.js";
import { FORMAT, type Snapshot } from "../machine/format/snapshot.js";
import { ACTIVITIES, CANCEL_SIGNAL, FAMILY_SIGNALS } from "../machine/format/wire.js";
import { plain } from "../present/labels.js";
import type { RunMessage, StartChildCommand } from "../runtime/dispatch.js";
import { WORDING } from "../runtime/temporal-wording.js";
import { waitAfter, type Backoff } from "../util/backoff.js";
import { messageOf } from "../util/text.js";
import { userMemo, type Origin } from "./origin.js";

const FIRST_CHECK_MS = 2000;
const LAST_CHECK_MS = 300_000;
const SIGNAL_BACKOFF: Backoff = { initialInterval: 1000, backoffCoefficient: 2, maximumInterval: 300_000 };

export class RelatedRuns {
  /** The latest command under way to each run, which the next must wait for. */
  private readonly latest = new Map<string, Promise<void>>();
  /** Set by a cancel, since Temporal does not say whether the child was still there to receive it. */
  private shouldCheckSoon = false;

  constructor(private readonly post: (event: RunEvent) => void) {}

  get isIdle(): boolean {
    return this.latest.size === 0;
  }

  perform(command: StartChildCommand | RunMessage, run: Snapshot): void {
    const act = (): Promise<void> => (command.type === "startChild" ? this.start(command, run) : this.send(command));
    const sent = (this.latest.get(command.run)?.then(act) ?? act()).then(() => {
      if (this.latest.get(command.run) === sent) this.latest.delete(command.run);
    });
    this.latest.set(command.run, sent);
  }

  /** Polls the children that an earlier execution started. There is no handle to await, and a terminated child sends no report. */
  async watchInheritedChildren(children: () => string[]): Promise<void> {
    const inherited = new Set(children());
    const left = (): string[] => children().filter((id) => inherited.has(id));
    for (let wait = FIRST_CHECK_MS; left().length > 0; wait = Math.min(LAST_CHECK_MS, Math.round(wait * 1.5))) {
      if (await condition(() => this.shouldCheckSoon, wait, { summary: "check on children" })) wait = FIRST_CHECK_MS;
      this.shouldCheckSoon = false;
      if (left().length === 0) return;
      const options = { startToCloseTimeout: "1m", summary: "check on children" } as const;
      for (const closed of await scheduleActivity<ClosedRun[]>(ACTIVITIES.findClosed, [left()], options)) {
        this.post({ type: "gone", ...closed });
      }
    }
  }

  private async send(command: RunMessage): Promise<void> {
    const delivered = await deliver(command);
    if (command.type === "cancelChild") this.shouldCheckSoon = true;
    if (delivered) return;
    if (command.type !== "report")
      return this.post({ type: "gone", run: command.run, why: "It was terminated or deleted." });
    // No vote can come through a parent that is gone.
    const { syncTo } = command.report.view;
    if (syncTo !== undefined) this.post({ type: "heard", until: syncTo });
  }

  private async start(
    { run, agent, input, allowance, key, inherited }: StartChildCommand,
    parent: Snapshot,
  ): Promise<void> {
    const origin: Origin = {
      stateline: FORMAT,
      child: { parent: parent.self.id, rootId: parent.self.rootId, allowance, key, inherited },
    };
    const gone = (error: unknown): void => {
      const cause = error instanceof Error ? (error.cause ?? error) : error;
      this.post({
        type: "gone",
        run,
        why: cause instanceof TerminatedFailure ? "It was terminated." : messageOf(cause),
      });
    };
    try {
      const child = await startChild(agent, {
        workflowId: run,
        args: [input, origin],
        memo: userMemo(),
        staticSummary: plain(`${parent.state}: ${agent}`),
        workflowTaskTimeout: workflowInfo().taskTimeoutMs,
        parentClosePolicy: "ABANDON",
        cancellationType: "ABANDON",
      });
      // A child that ends by itself has reported before this, and is no longer known by then.
      child.result().then(() => gone("It ended without a report."), gone);
    } catch (error) {
      gone(error);
    }
  }
}

/** Returns false if the run has closed. Any other refusal, such as its limit on signals, is retried. */
async function deliver(command: RunMessage): Promise<boolean> {
  const handle = getExternalWorkflowHandle(command.run);
  for (let attempt = 1; ; attempt++) {
    try {
      if (command.type === "cancelChild") await (command.again ? handle.signal(CANCEL_SIGNAL) : handle.cancel());
      else if (command.type === "tell") await handle.signal(FAMILY_SIGNALS.parent, command.word);
      else await handle.signal(FAMILY_SIGNALS.report, command.report);
      return true;
    } catch (error) {
      if (error instanceof ApplicationFailure && WORDING.runClosed.test(`${error.type} ${error.message}`)) return false;
      await sleep(waitAfter(attempt, SIGNAL_BACKOFF), { summary: "retry a signal" });
    }
  }
}
