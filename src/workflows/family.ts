// Starts, signals, cancels and watches other runs. Children are abandoned as Temporal sees it, so that they outlive a rollover.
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
import type { Command, Happening } from "../machine/events.js";
import { FORMAT, type Snapshot } from "../machine/snapshot.js";
import { plain } from "../machine/summaries.js";
import { messageOf } from "../machine/text.js";
import { ACTIVITIES, CANCEL_SIGNAL, FAMILY_SIGNALS } from "../machine/wire.js";
import { userMemo, type Origin } from "./origin.js";

export type FamilyCommand = Extract<Command, { type: "startChild" | "cancelChild" | "tell" | "report" }>;

type Message = Exclude<FamilyCommand, { type: "startChild" }>;

const FIRST_CHECK_MS = 2000;
const LAST_CHECK_MS = 300_000;

export class Family {
  /** The last thing on its way to each run. The next goes after it. */
  private readonly lines = new Map<string, Promise<void>>();
  /** A cancel has gone out, and Temporal does not say whether there was still a child to take it. */
  private suspicious = false;

  constructor(private readonly post: (happening: Happening) => void) {}

  get isIdle(): boolean {
    return this.lines.size === 0;
  }

  perform(command: FamilyCommand, run: Snapshot): void {
    const act = (): Promise<void> => (command.type === "startChild" ? this.start(command, run) : this.send(command));
    const line = (this.lines.get(command.run)?.then(act) ?? act()).then(() => {
      if (this.lines.get(command.run) === line) this.lines.delete(command.run);
    });
    this.lines.set(command.run, line);
  }

  /** An execution has no handle on the children of the one before, and a child that is terminated sends nothing. */
  async watchAdopted(children: () => string[]): Promise<void> {
    const adopted = new Set(children());
    const left = (): string[] => children().filter((id) => adopted.has(id));
    for (let wait = FIRST_CHECK_MS; left().length > 0; wait = Math.min(LAST_CHECK_MS, Math.round(wait * 1.5))) {
      if (await condition(() => this.suspicious, wait, { summary: "check on children" })) wait = FIRST_CHECK_MS;
      this.suspicious = false;
      if (left().length === 0) return;
      const options = { startToCloseTimeout: "1m", summary: "check on children" } as const;
      for (const closed of await scheduleActivity<ClosedRun[]>(ACTIVITIES.findClosed, [left()], options)) {
        this.post({ type: "gone", ...closed });
      }
    }
  }

  private async send(command: Message): Promise<void> {
    const delivered = await deliver(command);
    if (command.type === "cancelChild") this.suspicious = true;
    if (delivered) return;
    if (command.type !== "report")
      return this.post({ type: "gone", run: command.run, why: "It was terminated or deleted." });
    // No vote can come through a parent that is gone.
    const { syncTo } = command.report.view;
    if (syncTo !== undefined) this.post({ type: "heard", until: syncTo });
  }

  private async start(
    { run, agent, input, allowance, key }: Extract<Command, { type: "startChild" }>,
    parent: Snapshot,
  ): Promise<void> {
    const origin: Origin = {
      stateline: FORMAT,
      child: { parent: parent.self.id, rootId: parent.self.rootId, allowance, key },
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

/** False where the run has closed. Any other refusal, such as its limit on signals, passes. */
async function deliver(command: Message): Promise<boolean> {
  const handle = getExternalWorkflowHandle(command.run);
  for (let wait = 1000; ; wait = Math.min(LAST_CHECK_MS, wait * 2)) {
    try {
      if (command.type === "cancelChild") await (command.again ? handle.signal(CANCEL_SIGNAL) : handle.cancel());
      else if (command.type === "tell") await handle.signal(FAMILY_SIGNALS.parent, command.word);
      else await handle.signal(FAMILY_SIGNALS.report, command.report);
      return true;
    } catch (error) {
      if (error instanceof ApplicationFailure && /not ?found/i.test(`${error.type} ${error.message}`)) return false;
      await sleep(wait, { summary: "retry a signal" });
    }
  }
}
