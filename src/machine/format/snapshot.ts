// The state of a run, apart from its transcripts. It is stored, as patches in the journal and whole at a rollover, so a
// change to a field needs a new format: see docs/reference/architecture.md. Times are milliseconds since the epoch.
import type { FileRef } from "../../interfaces/file.js";
import { own, type Fields } from "../../util/json.js";
import type { Region } from "../definition/region.js";
import type { Budget, Outcome, Tool } from "../definition/types/contract.js";
import type { Failure, Vote } from "../definition/types/scope.js";
import type {
  Approval,
  ApprovalOutcome,
  Blocked,
  CallerOutcome,
  Held,
  OpenCall,
  Refusal,
  StandingApproval,
  Usage,
} from "../definition/types/status.js";
import type { Sentences } from "../prompt/sentences.js";
import type { Message, Thread, Transcript } from "./transcript.js";
import type { InputBody } from "./wire.js";

/** What this version writes. It also reads every earlier format: see `migrate.ts`. */
export const FORMAT = 3;

/** The reason of a cancelled run that has no `onCancel`. */
export const CANCELLED = "The run was cancelled.";

export interface RunState {
  snapshot: Snapshot;
  transcript: Transcript;
}

export interface Identity {
  id: string;
  agent: string;
  /** Unique to this run, even where its id is used again. */
  key: string;
  rootId: string;
  parent?: string;
}

export interface Amounts {
  modelCalls?: number;
  tokens?: number;
  dollars?: number;
}

export interface Snapshot {
  format: number;
  self: Identity;
  startedAt: number;
  /** The time against which deadlines are judged. Only inputs and timers move it, so a result that a worker reads late is not late. */
  clock: number;
  version?: string;
  /** As the run's starter gave it, if it has any entry. */
  memo?: Record<string, string>;
  /** The run's input, until `init` has run. */
  start?: { input?: unknown };

  state: string;
  visit: Visit;
  /** It changes only in engine/data.ts, which is how the gate knows of each change. */
  readonly data: Fields;
  /** The fields that a chat sees only if it names them: see engine/private-data.ts. */
  privateFields?: readonly string[];
  visits: Record<string, number>;
  /** States whose latest visit left by `next`, `on` or `approved`, each with the `step` at which it did. */
  passed: Record<string, number>;
  path: string[];
  error?: Failure;
  /** A timer, an input or a choice has moved the run on since `error`, so that error is not why the run ends. */
  errorIsPast?: true;

  /** The number of the latest call, approval or child. */
  serial: number;
  /** The number of the latest trace event. */
  seq: number;
  /** States entered and model calls made. */
  step: number;
  stepsSinceInput: number;
  /** A digest of the latest tool call with its result, and how many times in a row the model has made it. `warnedAt` is a step. */
  streak?: { key: string; count: number; warnedAt?: number };
  /** How many calls each tool has had, and how many children each agent. Idempotency keys are made from these. */
  callCounts?: Record<string, number>;
  childCounts?: Record<string, number>;
  /** The earlier format in which the run began. It may have to send a key of that format again. */
  keyFormat?: 1 | 2;
  /** The limits, "steps" and "budget", that have already led to `onError`. Met again, such a limit ends the run. */
  routed: string[];

  /** The messages and events that the run has accepted and is not done with, in order. */
  inbox: Input[];
  /** The number of the latest of those. */
  inputs: number;
  /** Digests of the ids of recent inputs. */
  seen: string[];
  replies: string[];
  userHasSpoken?: true;
  /** A reply has not arrived, and no `on` has taken that event. `since` is set while the run waits for the user. */
  undelivered?: { reason: string; retrying: boolean; since?: number };
  /** The latest files that the user has sent with messages, oldest first. */
  readonly files?: FileRef[];
  /** The latest time zone and locale that came with a message. */
  readonly region?: Region;

  /** The approval states that have been approved, oldest first. */
  grants: Grant[];
  /** The tools that approvers have allowed for the rest of the run. Neither a child nor a fork gets them. */
  standing?: readonly Standing[];
  /** The latest write of each tool: its `step`. `calls` has the steps of its recent ones, by a hash of their arguments. */
  writes: Record<string, { step: number; calls?: Record<string, number> }>;
  /** The tools that have reported usage of their own. The budget is checked before a call to one. */
  spenders?: readonly string[];
  /** The `step` at which staff last moved the run. */
  movedAt?: number;
  /** In a fork: the tools with which the original went on to write. */
  repeats?: string[];

  /** The guardrail call in flight, or the failure of the last one. */
  screening?: Screening;
  /** Edges that have been decided on, and wait for the state's work to stop or for a state that they may leave. */
  exits?: Exit[];
  /** Where "$back" returns to, innermost last. */
  detours?: SuspendedVisit[];
  /** After a correction: the collecting states that need not ask again. */
  known?: string[];
  /** What has happened since a model's last turn, as lines to tell it. */
  news?: string[];
  /** The same for a chat, in a machine that has one. They leave out the causes of failures. */
  newsForChat?: string[];
  paused?: { by: string; since: number };
  approvals: Record<string, OpenApproval>;
  /** Recent approvals and resolved calls, to say why a late answer is refused. */
  closed: Closed[];
  children: Record<string, Child>;
  /** Inputs whose senders are answered once the children have confirmed that they hold their writes. */
  unconfirmed?: { via: "update" | "parent"; ticket: string }[];
  /** Set in a child run. */
  family?: ParentLink;

  usage: Usage;
  usageByState: Record<string, Usage>;
  /** What counts against the budget: the usage, and the shares of children that vanished. */
  spent: Amounts;
  /** What the machine's `budget` last gave, where that is a function. */
  budget?: Budget;
  /** A child's share of its parent's budget. */
  allowance?: Amounts;

  /** Successful calls that have an `undo`, oldest first. */
  undos: { call: string; tool: string; args: unknown; result: unknown }[];
  /** How many writes of each tool succeeded while it had no `undo`. */
  withoutUndo?: Record<string, number>;
  /**
   * How far a cancel has got.
   * - `requested`: the work of the state is being stopped.
   * - `urgent`: the run is blocked on a bug, and gets one more try at `onCancel`.
   * - `forced`: the bug is still there, so no machine function runs.
   * - `taken`: the run has left its state for `onCancel`.
   * - `repeated`: a second cancel is ending what `onCancel` led to, and no machine function runs.
   */
  cancel?: "requested" | "urgent" | "forced" | "taken" | "repeated";
  /** A second cancel has come. The run ends when it would next wait. */
  cancelledAgain?: true;
  bug?: { message: string; since: number; tries: number; retryAt: number };
  /** A model cannot be used until `retryAt`; with none, until someone mends its set-up. */
  modelBlock?: { message: string; since: number; retryAt?: number };
  ending?: Ending;
  ended?: true;
  /** The last decision stopped at its limit of work, and the next goes on from there. */
  busy?: true;
  /** The run's one timer. */
  wake?: { at: number; why: string };
}

export type Stop = { why: "timeout" | "cancel" | "restart" | "exit" } | { why: "failure"; failure: Failure };

export type Exit =
  /** An edge of `on` or `choose`. It has no `owner` where it is the state's own. `extra` joins its functions' scope. */
  | { why: "edge"; to: string; via: string; branch?: number; owner?: string; extra: object }
  /** `to` is the state that collected the corrected field. */
  | { why: "correct"; to: string }
  /** `to` is the approval state that has just been passed, on data that no longer stands. */
  | { why: "reconsider"; to: string; again: Why }
  /** Staff move the run. At a `rescue` it was blocked on a bug, so the functions of its state do not run. */
  | { why: "amend" | "rescue"; to: string }
  /** The data has changed, so the state prepares its approvals and calls again. */
  | { why: "refresh" };

/** A state that a detour has left. */
export interface SuspendedVisit {
  state: string;
  visit: Visit;
  /** The visit's own thread, if it has one. */
  fresh?: Thread;
  movedAt?: number;
}

export interface Screening {
  direction: "input" | "output";
  /** The id of the call. */
  call?: string;
  failures?: number;
  block?: { message: string; since: number; retryAt: number };
}

/** What a parent has asked its child not to begin: any call, any write, or any write until the cancel that is on its way. */
export type Hold = "calls" | "writes" | "stopping";

/** Why a write has not begun. */
export type Why = Omit<Held, "run">;

/** What has become of the data from which a subject or a call was made. It is empty until a change alters what was made. */
export interface Basis {
  /** What each field held before that change, or before a later one, since later values may be derived from it. */
  was?: Record<string, { value?: unknown }>;
  /** Set where a change came from outside the run's own path, as from an event or an amendment. */
  changedBy?: string;
}

/** A user's yes. `heard` is the number of the latest input by then. */
export interface Consent {
  question: string;
  answer: string;
  heard: number;
  /** Words of a later message that may change what they agreed to, so that they must be asked again. */
  doubt?: string;
}

/** What the approvers of an approval state have allowed. */
export interface Grant extends Basis {
  state: string;
  /** The `key` of the run that they approved. A fork is another run. */
  run: string;
  /** The `step` at which they did. */
  step: number;
  /** What they were asked. It is absent in a grant from an earlier format, until a worker that has the machine steps the run. */
  asked?: Pick<OpenApproval, "subject" | "reason" | "roles" | "exclude" | "quorum" | "reader" | "otherThan">;
  /** The ids of the staff who gave it, and of those who have approved a call for its state since. */
  by?: string[];
  /** Set in a child, whose parent has the state: that parent's id. The subject is then the child's input. */
  parent?: string;
  /** What has changed in that parent, so that it would no longer give the child this input. */
  revoked?: string;
  consent?: Consent;
  /** By tool: hashes of the calls that have been made on it, and of the parts of the subject that they used. */
  spent: Record<string, string[]>;
}

/** What the approvers of a tool's policy have allowed, beside the call that they were asked about. `id` is that approval's. */
export interface Standing {
  id: string;
  tool: string;
  by: Vote["by"][];
  since: number;
  askUser?: true;
  /** Set if the approval had escalated: the roles that were asked first. */
  escalatedFrom?: string[];
}

/** One stay in one state. */
export type Visit = ModelVisit | ActionVisit | ApprovalVisit | ChildrenVisit | FinalVisit | WaitVisit;

interface Stay<Kind extends string, Stage = never> extends Basis {
  kind: Kind;
  /** It has `begun` once its `reply` is sent and its kind's `begin` has run. One that has `returned` from a detour sends no `reply`. */
  stage: "entered" | "returned" | "begun" | Stage;
  /** An event's inherited edge led here, so no correction may lead away. In a final state no other edge may either. */
  interrupted?: true;
  deadline?: number;
  /** The state's work is being stopped, and this is the way out. */
  stop?: Stop;
  /** The tool calls whose results the state has yet to use, by id, oldest first. */
  calls: Record<string, Call>;
  /** The model call in flight. With `reading` it takes no turn, and only reads what the user has written. */
  asking?: { id: string; step: number; reading?: Reading };
  /** The provider has been failing since then, over this many attempts. */
  outage?: { since: number; attempts: number };
  /** The side chat, while it answers. The state itself makes no move meanwhile. */
  side?: ModelVisit;
}

/** How an approval closed. `state` is the approval state whose routes it calls for. */
export interface Verdict {
  state: string;
  outcome: ApprovalOutcome;
  votes: Vote[];
}

export type WaitVisit = Stay<"wait">;

/** It is `finished` where a detour has come between its `update` and its `next`. */
export interface ActionVisit extends Stay<"action", "finished"> {
  verdict?: Verdict;
}

export interface ApprovalVisit extends Stay<"approval" | "human"> {
  verdict?: Verdict;
  /** Why the gate has sent the run back here. */
  again?: Why;
}

export interface ChildrenVisit extends Stay<"child" | "parallel"> {
  verdict?: Verdict;
  batch?: ChildBatch;
}

export interface FinalVisit extends Stay<"final"> {
  /** No side chat is to answer before the run ends. */
  quiet?: true;
  /** The state whose time-out led here. */
  timedOut?: string;
}

/** A chat is `listening` while it waits for the user. */
export interface ModelVisit extends Stay<"model", "listening"> {
  /** The user has stopped the model's turn, or a side chat has failed. Its calls are still ending. */
  halted?: "stopped" | "failed";
  /** The model's turn, not yet read. */
  answer?: Answer;
  /** The tool calls of a turn are under way. `bad` says what was wrong with one, and `user` is the user's verdict on them. */
  round?: {
    bad?: string;
    user?: ApprovalOutcome;
    /** It repeats a poll, so its calls wait until then. */
    notBefore?: number;
    /** The values of its first call that are put to the user, and what came of that. */
    doubts?: { values: Doubt[]; outcome?: ApprovalOutcome };
  };
  /** Messages that came while tool calls were open. They join the transcript after the results of those calls. */
  aside?: Message[];
  /** The numbers of the messages that came while a call awaited approval. The model hears those even outside a chat. */
  hears?: number[];
  /** Digests of the latest calls to tools with `poll`, since the user last spoke. */
  polled?: string[];
  /** Counted only where the state has `maxCalls`. */
  callsMade?: number;
  /** Malformed turns in a row, and answers that `verify` has refused. Each counts against `repairs`. */
  badTurns?: number;
  objections?: number;
  /** Calls from which an ungrounded value was dropped, since the user last spoke. */
  guesses?: number;
  /** The values to which the user's latest message was no yes. */
  declined?: Doubt[];
  /** The fields that `record` has set and `verify` has yet to pass, each with the value that it had before. */
  recorded?: Record<string, { was?: unknown }>;
  lastCall?: { id: string; tool: string; args: unknown; result?: unknown; error?: Failure };
}

/** A value that code cannot read in the `words` that the user said. */
export interface Doubt {
  field: string;
  value: unknown;
  words: string;
}

/** A short question to a model about the user's words: whether they are a yes, or with `kind` whether they object to a write. */
export interface Confirmation {
  kind?: "objection";
  question: string;
  answer: string;
  others?: string[];
  sentences?: Sentences;
}

/** It is for an open question, or for the messages that a write waits on. Code reads them too, in `region`. */
export type Reading = { confirm: Confirmation; region?: Region } & ({ approval: string } | { messages: number[] });

export interface Answer {
  model: string;
  text: string;
  calls?: { name: string; args: unknown }[];
  finish?: "length" | "refusal";
  confidence?: number;
  opaque?: unknown;
  /** A digest of the request that `opaque` belongs to. */
  prefix?: string;
  /** The request was laid out for a stable prefix. */
  stablePrefix?: true;
  /** What the output guardrail made of `text`. */
  screened?: { text: string } | { refuse: string };
}

export interface Call {
  tool: string;
  args: unknown;
  /** Absent for a built-in tool, and for a call that was refused as malformed. */
  effect?: Tool["effect"];
  /** `asking` is waiting for approval. A write is `recalled` once it is asked back, in case no worker has begun it. */
  status: "new" | "asking" | "running" | "recalled" | "open" | "blocked" | "done";
  /** Set while it is `open`: see engine/open-calls.ts. */
  open?: Readonly<Open>;
  /** Who has approved these very arguments: approval states by name, and `POLICY` or `ANYONE`. */
  approvedBy?: string[];
  /** The ids of the staff who approved it for the tool's policy. */
  signedBy?: string[];
  /** The approver who wrote the arguments. */
  editedBy?: string;
  /** Its `error` has the name and the comment of the member of staff who rejected it. */
  isRejectedByStaff?: true;
  /** The vote against an action's call, for its `rejected` route. */
  rejection?: Vote;
  consent?: Consent;
  held?: Why;
  /** Its tool is to be told if the run stops wanting it. */
  isCancellable?: true;
  /** A person has had it made again after its state was given up, so that is no reason to stop it. */
  outlastsStop?: true;
  /** The call that this one reverses. */
  undoes?: string;
  /** Its part of the idempotency key, fixed when it first starts. */
  key?: string;
  /** Absent until a start has had an outcome. A call that is `blocked` with none is held by the user's message, and not in doubt. */
  attempts?: number;
  /** How many ids its blocks have used up. */
  retries?: number;
  /** `shown` are the numbers of the messages that it shows, and `first` is what `retries` was before it showed any new one. */
  block?: { message: string; since: number; shown?: number[]; first?: number };
  result?: unknown;
  error?: Failure;
}

/** Where a call's result is to come from. */
export interface Open extends Pick<OpenCall, "source" | "id" | "type" | "taskQueue"> {
  since: number;
  deadline?: number;
  /** Until then the run counts as at work, and does not settle. */
  busyUntil?: number;
  /** Its workflow has failed, and is to be started again then. */
  retryAt?: number;
  /** It has been asked to stop, and its end is awaited. */
  stopped?: "cancel" | "timeout";
}

/** In `Call.approvedBy`: the approvers of the tool's policy, and whoever answered where no approvers are named. */
export const POLICY = "$policy";
export const ANYONE = "$anyone";
/** The `gate` of a question that asks the user whether they meant some values. */
export const VALUES = "$values";

/** A message or an event that the run has accepted. */
export interface Input {
  number: number;
  /** An event's name, or "message". */
  name: string;
  /** An event's payload, or the text. */
  payload: unknown;
  files?: FileRef[];
  /** The sender and the id of a message, until the trace has them. */
  by?: string;
  id?: string;
  /** Until then too: the `seq` of the latest reply that its sender had. */
  seen?: number;
  /** With the guardrail: the text is the comment of this vote of the user's, or has passed and the files' names have not. */
  vote?: InputBody<"decide">;
  isTextChecked?: true;
  at: number;
  size: number;
  /** `parent`: it was sent to an ancestor, so no state of this run takes it. */
  place: "guardrail" | "inbox" | "transcript" | "parent";
  /**
   * - `unread`: nobody has seen it.
   * - `taken`: a model is answering it. Once it has, the message leaves the inbox.
   * - `read`: it holds no write back, but has had no answer.
   * - `stopped`: its answer was stopped or has failed. It starts no other, and must be read before a write.
   * - `refused`: a guardrail or a provider's filter has withheld its text.
   * - `objection`: it stands for the messages in which the user withdrew their request.
   */
  status: "unread" | "taken" | "read" | "stopped" | "refused" | "objection";
}

export interface OpenApproval {
  state: string;
  call?: string;
  /** With `call`: what joins that call's `approvedBy`. */
  gate?: string;
  tool?: string;
  subject: unknown;
  reason: string;
  roles: string[];
  exclude?: string[];
  /** Those of `exclude` whom `distinct` has put there. */
  signers?: string[];
  /** Set for a `distinct` approval state: the states whose approvers it excludes. */
  otherThan?: string[];
  /** A vote on it may be `standing`. */
  mayStand?: true;
  quorum: number;
  votes: Vote[];
  requestedAt: number;
  deadline?: number;
  escalation?: { at: number; roles: string[] };
  /** The numbers of the unread messages that it showed when it got its id, and its earlier ids. */
  shown?: number[];
  replaces?: string[];
  again?: Why;
  /** The key of the model that reads the user's answer, and that answer once it has come. */
  reader?: string;
  userAnswer?: { text: string; messages: number[] };
  /** The `seq` of the first reply that put the question. */
  askedIn?: number;
  /** When the question was last put to the user, if that was after `requestedAt`. */
  askedAt?: number;
  /** It has been put again, because the reader was unsure of an answer. */
  wasUnsure?: true;
  /** The other questions that the same message answered. It may name their values too. */
  otherQuestions?: string[];
}

export type Closed = { id: string; outcome: ApprovalOutcome | "resolved"; isCall?: undefined } | ClosedCall;

/** A call that no longer waits for the caller. `answer` is a hash of theirs, by which a repeat is known. */
export interface ClosedCall {
  id: string;
  outcome: CallerOutcome;
  isCall: true;
  answer?: string;
}

/** The children of one visit. */
export interface ChildBatch {
  inputs: { agent: string; input: unknown; branch?: string }[];
  started: number;
  /** By the index of the input. */
  outcomes: Record<number, { output: unknown } | { failure: string }>;
}

export type Via = "signal" | "update" | "parent";

export interface Child {
  agent: string;
  /** Its place in its state's batch, or else the call whose tool it is. */
  index?: number;
  call?: string;
  allowance: Amounts;
  /** As of its latest report. */
  view: ChildSummary;
  /** The inputs that were forwarded to it, and that it has yet to accept or refuse, by ticket. */
  forwarded: Record<string, Via>;
  /** The latest `ParentLink.heardUntil` that it has been sent. */
  heardUntil?: number;
  /** The latest hold that it has been sent, and the ticket of that until it has confirmed it. */
  hold?: Hold;
  holdTicket?: string;
  /** The number of the latest of the parent's messages that it has been sent. */
  relayed?: number;
}

/** What a parent knows of a child and its descendants. */
export interface ChildSummary {
  approvals: Approval[];
  standing?: StandingApproval[];
  /** Those that wait for the caller. */
  calls?: OpenCall[];
  blocks: { blocked: Blocked; since: number }[];
  settled: boolean;
  /** It has had a cancel, or is ending anyway. */
  stopping?: true;
  /** An approval's deadline has come. The child asks to be told once all votes up to this time have been forwarded. */
  syncTo?: number;
  usage: Usage;
  held?: Held;
  /** It has written: only what it can undo, or something that it cannot. */
  wrote?: "undoable" | "final";
}

/** What a child run knows of its exchanges with its parent. engine/parent-link.ts explains them. */
export interface ParentLink {
  /** A digest of the last summary that the parent was sent. */
  reported?: string;
  /** Every vote that the root received up to this time has been forwarded. */
  heardUntil?: number;
  /** When the child stops waiting for a later `heardUntil`, because the parent may be gone. */
  patience?: number;
  hold?: { what: Hold; since: number };
  /** The key of the model that reads the parent's messages. */
  reader?: string;
}

/** A message of the parent's that no write of its children may pass unread. */
export type Relayed = Pick<Input, "payload" | "status">;

/** What a child's gate must know of its parent from the start. */
export interface Inherited {
  grants?: Grant[];
  messages?: Relayed[];
  repeats?: string[];
  reader?: string;
}

/** Whether the input with this ticket was accepted. */
export interface Receipt {
  ticket: string;
  refusal?: Refusal;
}

export interface Ending {
  outcome: Outcome;
  output?: unknown;
  reason?: string;
  failure?: Failure;
}

/** The visit in which a model may be at work: the side chat if there is one, else the state's own. */
export function activeVisit({ visit }: Snapshot): Visit {
  return visit.side ?? visit;
}

/** That visit, if a model takes turns in it. */
export function modelVisit(run: Snapshot): ModelVisit | undefined {
  const visit = activeVisit(run);
  return visit.kind === "model" ? visit : undefined;
}

export function isAboutValues({ gate }: OpenApproval): boolean {
  return gate === VALUES;
}

export function isOfSideChat({ visit }: Snapshot, { call }: OpenApproval): boolean {
  return call !== undefined && visit.side?.calls[call] !== undefined;
}

export function hasBegun({ stage }: Visit): boolean {
  return stage !== "entered" && stage !== "returned";
}

export function isRunning({ status }: Call): boolean {
  return status === "running" || status === "recalled";
}

/** Whether a call has been started and has no known outcome yet. */
export function isUnderWay(call: Call): boolean {
  return isRunning(call) || call.status === "open" || isInDoubt(call);
}

/** Whether a write is under way. An agent reports its own writes. */
export function isWriting({ calls }: Visit): boolean {
  return Object.values(calls).some((call) => call.effect !== "read" && isUnderWay(call) && !isAgentAtWork(call));
}

export function isAgentAtWork({ open }: Call): boolean {
  return open?.source === "agent";
}

/** A call of the side chat's or of the state's. */
export function callOf({ visit }: Snapshot, id: string): Call | undefined {
  return own(visit.side?.calls, id) ?? own(visit.calls, id);
}

export function openCallsOf({ visit: main }: Snapshot): { id: string; call: Call; open: Open; visit: Visit }[] {
  return (main.side ? [main, main.side] : [main]).flatMap((visit) =>
    Object.entries(visit.calls).flatMap(([id, call]) => (call.open ? [{ id, call, open: call.open, visit }] : [])),
  );
}

export function isInDoubt({ status, attempts }: Call): boolean {
  return status === "blocked" && Boolean(attempts);
}

export function isPaused({ paused, family }: Snapshot): boolean {
  return paused !== undefined || family?.hold?.what === "calls";
}
