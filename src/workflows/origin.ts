// The workflow's second argument, which only Stateline itself passes.
import { workflowInfo } from "@temporalio/workflow";
import type { RunEvent, TimedEvent } from "../machine/format/events.js";
import { FORMAT, type Amounts, type Inherited, type RunState } from "../machine/format/snapshot.js";
import { startersEntries } from "../machine/format/memo.js";
import { assertFormat } from "../machine/format/migrate.js";
import { inflated } from "../runtime/carry.js";
import type { CallCommand } from "../runtime/dispatch.js";
import type { Carry } from "../runtime/record.js";
import { isRecord } from "../util/json.js";
import type { Backlog } from "./lane.js";
import type { Offer } from "./large-reports.js";

/** What one execution hands to the next at a rollover. */
export interface RolloverState extends Carry {
  /** The calls that were decided, but not yet started. */
  held: CallCommand[];
  /** What has yet to be delivered, by lane. */
  outbox?: Record<string, Backlog>;
  /** See large-reports.ts. */
  offers?: Offer[];
  isOneOfMany?: true;
}

export interface Origin {
  stateline: number;
  carry?: RolloverState;
  child?: {
    parent: string;
    rootId: string;
    allowance: Amounts;
    key?: string;
    inherited?: Inherited;
    isOneOfMany?: true;
  };
  fork?: RunState;
  /** With `fork`: the tools with which the original went on to write. */
  repeats?: string[];
}

/** `transcript` is the argument after it. */
export function readOrigin(argument: unknown, transcript: unknown): Origin {
  if (!isRecord(argument) || typeof argument.stateline !== "number") return { stateline: FORMAT };
  assertFormat(argument.stateline, "worker");
  const origin = argument as unknown as Origin;
  return origin.carry ? { ...origin, carry: inflated(origin.carry, transcript) } : origin;
}

export function firstEvent(
  input: unknown,
  { carry, child, fork, repeats }: Origin,
): RunEvent & Pick<TimedEvent, "rerun"> {
  const { workflowId: id, workflowType: agent, firstExecutionRunId, originalExecutionRunId, attempt } = workflowInfo();
  const rerun = attempt > 1 ? ({ rerun: true } as const) : {};
  if (carry) return { type: "resume", ...rerun };
  // Stored decisions refer to `self`, so it must stay as it is.
  const self = { id, agent, key: firstExecutionRunId, rootId: child?.rootId ?? id, parent: child?.parent };
  if (fork) return { type: "fork", self, from: fork, repeats, ...rerun };
  // A reset in Temporal changes neither of these, so idempotency keys stay the same.
  const key = child?.key ?? originalExecutionRunId;
  return {
    type: "start",
    self,
    input,
    allowance: child?.allowance,
    inherited: child?.inherited,
    ...(key !== self.key && { key }),
    ...rerun,
  };
}

/** The memo as the run's starter gave it. */
export function userMemo(): Record<string, string> {
  return startersEntries(workflowInfo().memo);
}

/** The memo as a field of an event or a task, which most runs go without. */
export function memoField(): { memo?: Record<string, string> } {
  const memo = userMemo();
  return Object.keys(memo).length > 0 ? { memo } : {};
}
