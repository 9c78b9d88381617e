// A decision passes through a local activity that returns it, unless it came with a call's outcome (shortcut.ts). Replay then follows the recorded
// decision and not today's code, which is why a machine, and `step` itself, can change while runs wait.
import { scheduleLocalActivity, workflowInfo } from "@temporalio/workflow";
import type { Environment, JournalRecord, JournalRequest } from "../activities/protocol.js";
import type { Definition } from "../machine/definition/definition.js";
import { step } from "../machine/step.js";
import { causeOf, type Source } from "../machine/format/cause.js";
import { decisionOf, entryOf } from "../machine/format/entry.js";
import type { Command, Decision, TimedEvent } from "../machine/format/events.js";
import { oversize } from "../machine/format/size.js";
import type { RunState } from "../machine/format/snapshot.js";
import { ACTIVITIES, type Entry } from "../machine/format/wire.js";
import { summaryOf } from "../present/labels.js";
import { bytes, digest } from "../util/json.js";
import { useQueues } from "./own-queues.js";

const OVERTAKEN = "Another worker has recorded this decision. The task is tried again from the run's history.";

/** What the journal is told beside the event. */
export interface Circumstances extends Pick<JournalRequest, "strayed" | "taken"> {
  source?: Source;
}

export interface Recorded extends Entry {
  decision: Decision;
  /** Of the entry. */
  size: number;
  /** Names the state after it, where workers decide in their activities. */
  mark?: string;
}

export class Journal {
  /** Set by the first decision of each execution. */
  environment: Environment = { heartbeatMs: 10_000 };
  /** Whether history has each decision's event. An execution that began in format 1 or 2 goes on without them. */
  hasCauses?: boolean;
  private known?: string;

  constructor(private readonly machine: Definition | undefined) {}

  /**
   * Returns the recorded decision, and its stored size. A replay does not run `step`, so it costs only the applying of
   * what was recorded.
   */
  async decide(
    state: RunState | undefined,
    event: TimedEvent,
    circumstances: Circumstances,
    isRecorded = workflowInfo().unsafe.isReplaying,
  ): Promise<Recorded> {
    const decision = isRecorded ? undefined : this.step(state, event);
    const { entry, size = 0 } = decision ? entryOf(decision, state, event) : {};
    const { source, strayed, taken } = circumstances;
    const request: JournalRequest = { entry, size: event.tooLarge ? 0 : size, known: this.known, strayed };
    if (decision && this.hasCauses !== false) {
      request.cause = causeOf(this.hasCauses ? { ...event, memo: undefined } : event, source);
      request.taken = taken;
    }

    const options = { startToCloseTimeout: "1m", summary: decision && summaryOf(event, decision) } as const;
    // This differs from `isRecorded` where a replay has found no record, and so decides afresh.
    const wasLive = !workflowInfo().unsafe.isReplaying;
    const record = await scheduleLocalActivity<JournalRecord>(ACTIVITIES.journal, [request], options);
    // With `maxCachedWorkflows: 0`, a query can end a task before its decision is recorded, and another worker may then
    // record its own. Temporal would give this worker the unrecorded one. Failing the task makes it start from history.
    if (wasLive && workflowInfo().unsafe.isReplaying) throw new Error(OVERTAKEN);
    if (record.environment) {
      this.environment = record.environment;
      this.known = digest(record.environment);
    }
    useQueues(this.environment);
    if (record.undecided) return this.decide(state, event, circumstances, false);
    if (record.tooLarge) {
      const { size, limit } = record.tooLarge;
      const { commands } = decision ?? this.step(state, event) ?? {};
      const culprit = culpritOf(commands?.find((command) => bytes(command) > limit));
      const tooLarge = oversize(culprit, size, Boolean(this.environment.store));
      return this.decide(state, { ...event, tooLarge }, { source, taken });
    }
    if (record.entry === undefined)
      throw new Error("The journal cannot be read. Does this worker have the payload codec?");
    this.hasCauses ??= record.cause !== undefined;
    const { entry: stored, mark } = record;
    return { event, entry: stored, decision: decisionOf(stored, state, event), size: bytes(stored), mark };
  }

  /** Today's code need not be able to make a decision that is on record. */
  private step(state: RunState | undefined, event: TimedEvent): Decision | undefined {
    try {
      return step(this.machine, state, event);
    } catch (error) {
      if (!workflowInfo().unsafe.isReplaying) throw error;
      return undefined;
    }
  }
}

function culpritOf(command: Command | undefined): string {
  if (!command) return "The change to the run's data, prompt or reply";
  if (command.type === "tool") return `The call to ${command.tool}`;
  if (command.type === "startChild") return `The input of the child ${command.agent}`;
  const ends = command.type === "finish" || (command.type === "report" && command.report.ended);
  return ends ? "The run's output" : "The subject of an approval";
}
