// What a run tells the outside. Times are ISO 8601 strings.
import type { z } from "zod";
import type { FileRef } from "../../../interfaces/file.js";
import type { Contract, Outcome } from "./contract.js";
import type { Failure, Vote } from "./scope.js";

/** With `provider` the phase is `blocked`, but the run needs nobody: it waits out an outage or a rate limit. */
export type Waiting = "input" | "approval" | "children" | "result" | "provider" | "blocked" | "human" | "paused";

export type Phase =
  | "ready"
  | "thinking"
  | "calling_tool"
  | "observing"
  | "waiting_input"
  | "waiting_approval"
  | "waiting_children"
  | "waiting_result"
  | "waiting_human"
  | "paused"
  | "blocked"
  | Outcome;

export interface Usage {
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
  /** Those of `inputTokens` that the provider's cache served. Absent if there were none. */
  cachedInputTokens?: number;
  /** Absent if a model has no `price`. */
  dollars?: number;
}

export interface Status<C extends Contract = Contract, N extends string = string> {
  id: string;
  agent: string;
  state: N;
  phase: Phase;
  /** The run has ended, or neither it nor a child can go on without an input or a timer. */
  settled: boolean;
  data: z.output<C["data"]>;
  /** As the run was started with it. Absent where it is empty. */
  memo?: Record<string, string>;
  /** States entered and model calls made since the start. */
  step: number;
  /** The `seq` of the latest trace event. */
  seq: number;
  /** Children included; a running child is counted as of when it last waited. */
  usage: Usage;
  /** A child's usage counts for the state that started it, once the child has ended. */
  usageByState: Partial<Record<N, Usage>>;
  /** The most recent states, oldest first. */
  path: N[];
  /** What the agent has said since the user's last message. */
  replies: string[];
  /** Open approvals, children's included. */
  approvals: Approval[];
  /** The tools that approvers have allowed for the rest of this run, or of a child. */
  standing?: StandingApproval[];
  /** The ids of running children. Messages and events for a child go to its own id. */
  children: string[];
  /** The calls that wait for a workflow, an agent or the caller. Of a descendant's, only those for the caller. */
  openCalls?: OpenCall[];
  /** The calls under way to another team's activities, whether or not a worker has taken them. Absent in `simulate`. */
  activities?: { call: string; tool: string; type: string; taskQueue: string }[];
  /** The messages and events that no state has taken yet: how many, and the oldest 20. */
  inbox?: { count: number; items: { name: string; at: string; text?: string }[] };
  /** The states that "$back" will return to, outermost first. */
  detours?: N[];
  /** No model or tool call begins until `resume`. `by` is absent where an ancestor of this run was paused. */
  paused?: { since: string; by?: string };
  /** The oldest block in this run or a child. */
  blocked?: Blocked;
  /** Why a write of this run or a child has not begun. */
  held?: Held;
  /**
   * What the worker's handlers have yet to take from this run. `since` is the time of the oldest item. `couriers` are the
   * workflows that deliver some of them for the run, and `waiting` counts those items until their courier has ended.
   */
  outbox?: { waiting: number; since: string; handlers: ("audit" | "notify" | "deliver")[]; couriers: string[] };
  /** A cancel has come, and the run is still stopping its work or undoing it. */
  cancelling?: true;
  error?: Failure;
  output?: z.output<C["output"]>;
  /** Why the run failed or was cancelled. */
  reason?: string;
}

/** A call whose result comes from elsewhere. */
export interface OpenCall {
  call: string;
  /** This run or one of its children. */
  run: string;
  tool: string;
  args: unknown;
  source: "workflow" | "agent" | "caller";
  /** The id of the workflow, or of the agent's run. */
  id?: string;
  /** Of a workflow, as `implement` named them when it started. */
  type?: string;
  taskQueue?: string;
  /** For the caller, who may be shown the call more than once. */
  idempotencyKey?: string;
  since: string;
  deadline?: string;
}

/** `withdrawn`: its state, or its turn, stopped first. */
export type CallerOutcome = "answered" | "expired" | "withdrawn";

export interface Held {
  /** This run or one of its children. */
  run: string;
  /** The tool, or `agent NAME` for the start of children that can write. */
  write: string;
  /** More reasons may be added. */
  reason: "paused" | "message" | "approval" | "changed" | "uncovered" | "repeat" | "objection";
  /** The reason as a sentence for staff. */
  message: string;
}

/** `run` is this run or one of its children. More kinds may be added. */
export type Blocked = { run: string; message: string } &
  /** `call` is the id of this block, for `resolve`: the call's id, followed by `.2` and so on if it has blocked before. */
  (
    | {
        kind: "call";
        call: string;
        tool: string;
        args: unknown;
        /** The call is not in doubt: it has not run, because of what the user has written. */
        notRun?: true;
        /** The ids that this block had before it came to show a new message. */
        replaces?: string[];
        /** The user's messages that stand against the call, or that nobody has read. Read them before you answer `retry`. */
        unread?: string[];
      }
    /** `retryAt` is set while a provider's outage or a guardrail's failure is waited out: the run tries again then, by itself. */
    | { kind: "bug" | "model" | "guardrail"; retryAt?: string }
    /** The run waits for a user whom its replies do not reach. */
    | { kind: "delivery"; retryAt?: undefined }
  );

export interface Approval {
  id: string;
  /** The run that asks. */
  run: string;
  /** The state that asks, or the approval state whose approvers are asked again. */
  state: string;
  /** Set when a tool call is to be approved; `subject` then holds its arguments. */
  tool?: string;
  /** That call's id, as in the `call` and `result` events that follow. */
  call?: string;
  subject: unknown;
  reason: string;
  /** Who may decide now; empty means anyone. */
  roles: string[];
  /** The ids of people who may not decide. */
  exclude?: string[];
  quorum: number;
  votes: Vote[];
  askUser: boolean;
  /** A vote with `standing: true` allows the tool for the rest of the run. */
  mayStand?: true;
  /** It asks the user whether they meant the values in `subject`, which code could not read. A yes allows no write. */
  grounding?: true;
  /** It stands for a `human` state. Answer it with `reply` and `release`, not with a vote. */
  human?: true;
  /** The latest of the user's messages that nobody has read. Read them before you decide. */
  unread?: string[];
  /** The ids that it had before it came to show a new message. A rejection counts on any of them. */
  replaces?: string[];
  /** Why people are asked though they may have approved before, as a sentence for them. */
  again?: string;
  requestedAt: string;
  deadline?: string;
}

/** The latest that a running tool has told of its call. It is no part of the trace, and the call's `result` ends it. */
export interface Progress {
  type: "progress";
  call: string;
  tool: string;
  text: string;
  /** From 0 to 1. */
  fraction?: number;
}

export interface StandingApproval {
  /** That of the approval on which it was given, for `revoke`. */
  id: string;
  /** The one run in which it holds. */
  run: string;
  tool: string;
  by: Vote["by"][];
  since: string;
}

/** It ends as `objected` when the user withdraws their request, and as `rejected` when a call to its tool is rejected. */
export type StandingOutcome = "granted" | "revoked" | "objected" | "rejected";

/** `replaced`: it has a new id, after an edit or a message. `withdrawn`: its state stopped first. `released`: staff ended a `human` state. */
export type ApprovalOutcome = "approved" | "rejected" | "expired" | "replaced" | "withdrawn" | "released";

/** What the worker's `notify` handler hears. A retry repeats the `id`. */
export type Notification = {
  id: string;
  at: string;
  agent: string;
  /** The run at the top of the tree. `approval.run` is the one that asks, and `run` the one that is blocked. */
  rootId: string;
  /** The run's `memo.tenant`. */
  tenant?: string;
} & (ApprovalNotice | RunNotice);

type ApprovalNotice = { approval: Approval } & (
  { type: "approval.opened" | "approval.escalated" } | { type: "approval.closed"; outcome: ApprovalOutcome }
);

/** `run.blocked` needs a person. `run.ended` is sent for no child. */
type RunNotice = { approval?: undefined; run: string; state: string } & (
  { type: "run.blocked"; blocked: Blocked } | { type: "run.ended"; outcome: Outcome; reason?: string }
);

/** What the worker's `deliver` handler is given: something that the agent, or the member of staff `by`, says to the user. */
export interface Reply {
  /** The same each time that this reply is delivered, and different for every other. */
  id: string;
  /** Its number in the run's trace. Give it as `seen` with the user's answer. */
  seq: number;
  at: string;
  /** The run that speaks, and that the answer goes to. */
  run: string;
  rootId: string;
  agent: string;
  state: string;
  memo: Readonly<Record<string, string>>;
  text: string;
  by?: string;
  /** Set where the text is a question that awaits a yes. */
  question?: Approval;
}

export type TraceDetail<N extends string = string> =
  | { type: "version"; version: string }
  /**
   * `via` is the route's key, such as `next` or `on.shipped`, and `branch` the edge's place in a list. `owner` marks an
   * edge of a group, or with "" an `on` or `choose` edge of the machine. `back` marks an edge to "$back".
   */
  | { type: "entered"; step: number; from?: N; via: string; branch?: number; owner?: string; back?: true }
  /** `by` is the sender of a message, or the member of staff who wrote a reply. A message has the `id` that it was given, and a question its `approval`. */
  | { type: "message" | "reply"; text: string; files?: FileRef[]; by?: string; id?: string; approval?: string }
  /** A handler took the event, and the run stayed in its state. */
  | { type: "handled"; name: string }
  | { type: "corrected"; field: string; value: unknown; was: unknown }
  /** The text that was checked is never in the trace. */
  | { type: "guardrail"; direction: "input" | "output"; outcome: "passed" | "changed" | "refused" }
  | {
      type: "intervention";
      action: "stop" | "pause" | "resume" | "amend" | "release" | "cancel" | "resolve" | "retry" | "revoke";
      by?: string;
      /** Where `by` is "user": your id of that user. */
      userId?: string;
      reason?: string;
      data?: Record<string, unknown>;
      to?: string;
      /** The standing approval that is revoked. */
      approval?: string;
    }
  | { type: "event"; name: string; payload: unknown; by?: string }
  /** A call that was stopped or refused also counts. Its `unanswered` is "aborted", or the kind of its error. */
  | {
      type: "model";
      step: number;
      model: string;
      usage: Usage;
      attempts: number;
      ms: number;
      unanswered?: string;
      /** From 0 to 1, where the model has scored its reading of the user. */
      confidence?: number;
      /** The request was laid out to extend those of earlier states. */
      stablePrefix?: true;
    }
  /** A field of a state's `grounded` was accepted, on these words of the user's or `confirmed` by them; or it was dropped. */
  | { type: "grounded"; field: string; value: unknown; words: string; confirmed?: true }
  | { type: "ungrounded"; field: string; value: unknown; reason: string }
  | { type: "compacted"; messages: number }
  /** `standing` is the standing approval on which the call runs. */
  | { type: "call"; call: string; tool: string; args: unknown; undoes?: string; standing?: string }
  | { type: "opened"; open: OpenCall }
  /** A call no longer waits for the caller. `run` is set where it is a descendant's. */
  | { type: "answered"; call: string; outcome: CallerOutcome; run?: string; by?: string; userId?: string }
  | { type: "result"; call: string; attempts: number; result?: unknown; error?: Failure }
  /** What a tool has reported of its own model calls. */
  | { type: "usage"; call: string; tool: string; usage: Usage }
  | { type: "approval"; approval: Approval }
  | { type: "vote"; approval: string; vote: Vote }
  | { type: "escalated"; approval: string; roles: string[] }
  | { type: "closed"; approval: string; outcome: ApprovalOutcome }
  | { type: "standing"; approval: string; tool: string; outcome: StandingOutcome; voters: string[] }
  /** `call` is set where the child is a tool's agent. */
  | { type: "child"; run: string; agent: string; call?: string; outcome?: Outcome; usage?: Usage }
  | { type: "ignored"; reason: string }
  | { type: "error"; error: Failure }
  | { type: "blocked"; blocked: Blocked }
  | { type: "held"; held: Held }
  /** The end of a turn: nothing more will happen without an input or a timer. */
  | { type: "settled" }
  | { type: "ended"; outcome: Outcome };

/** More types may be added. */
export type TraceEvent<N extends string = string> = { seq: number; at: string; state: N } & TraceDetail<N>;

/** More codes may be added. */
export type RefusalCode =
  | "invalid"
  | "unknown"
  | "decided"
  | "repeated"
  | "expired"
  | "unentitled"
  | "denied"
  | "full"
  | "ended"
  | "open"
  | "unheard";

export interface Refusal {
  code: RefusalCode;
  message: string;
}
