// Format 2, by what it has in place of format 3's fields, and the step from one to the other.
import type { FileRef } from "../../interfaces/file.js";
import { bytes, copy, mapValues } from "../../util/json.js";
import { clip } from "../../util/text.js";
import type { Approval } from "../definition/types/status.js";
import {
  POLICY,
  type Call,
  type ChildBatch,
  type Consent,
  type Exit,
  type Input,
  type OpenApproval,
  type Snapshot,
  type SuspendedVisit,
  type Verdict,
  type Visit,
} from "./snapshot.js";

type Flags<Name extends string> = { [N in Name]?: true };
type Replaced = "visit" | "passed" | "inbox" | "approvals" | "exits" | "detours" | "inputs" | "grants" | "writes";

export interface Snapshot2 extends Omit<Snapshot, Replaced>, Flags<"serialKeys" | "unanswered"> {
  visit: Visit2;
  passed: string[];
  inbox: (Pick<Input, "name" | "payload" | "files" | "at" | "size"> & Flags<"duringApproval">)[];
  unscreened?: { text: string; files?: FileRef[]; by?: string; id?: string; at: number }[];
  /** Messages in the transcript that have had no answer. */
  unread?: string[];
  approvals: Record<string, Approval2>;
  exits?: (Exclude<Exit, { why: "reconsider" }> | ({ why: "reconsider" | "amend"; to: string } & Flags<"forced">))[];
  detours?: (Omit<SuspendedVisit, "visit"> & { visit: Visit2 })[];
  /** Tools with an `after` policy that have written. */
  written?: string[];
  /** Collecting states, each with the tool that has written since. */
  locked?: Record<string, string>;
  /** The user's yes, until its write has begun. */
  consent?: { approval: Approval2; answer: string };
  /** In a fork that has yet to begin: the approval states that have been approved anew. */
  reasked?: string[];
}

interface Visit2 extends Flags<"begun" | "resumed" | "listening" | "updated" | "unheard"> {
  kind: Visit["kind"];
  calls: Record<string, Call & Flags<"approved" | "edited" | "recalled" | "traced">>;
  side?: Visit2;
  asking?: { id: string; step: number; approval?: string };
  round?: { bad?: string } & Flags<"confirmed" | "spoke">;
  verdict?: Omit<Verdict, "state">;
  brood?: ChildBatch;
}

interface Approval2 extends Omit<OpenApproval, "userAnswer" | "escalation">, Flags<"unclear" | "human"> {
  userAnswer?: string;
  escalation?: OpenApproval["escalation"] & Flags<"done">;
}

export function fromFormat2(old: Snapshot2): Snapshot {
  const {
    serialKeys,
    unanswered: _1,
    unscreened: _2,
    unread: _3,
    written: _4,
    locked: _5,
    consent,
    reasked,
    ...kept
  } = old;
  const inbox = inputsOf(old);
  const taken = inbox.filter(({ status }) => status === "taken").map(({ number }) => number);
  const isApproved = old.visit.kind === "approval" && old.visit.verdict?.outcome === "approved";
  // Only the machine can tell which of these are approval states: see `raiseGrants`.
  const grants = [...old.passed, ...(isApproved ? [old.state] : [])].map((state) => ({
    state,
    // A fork had yet to ask again for this one. Its open approval now stands in for it, or else the gate asks.
    run: reasked && !reasked.includes(state) ? "" : old.self.key,
    // Before every write, since any of them may have been made on it.
    step: -1,
    consent: consent?.approval.state === state && !consent.approval.call ? consentOf(old) : undefined,
    spent: {},
  }));
  const approvals = mapValues(old.approvals, ({ userAnswer, unclear: _1, human: _2, escalation, ...approval }) => ({
    ...approval,
    gate: approval.call && POLICY,
    escalation: escalation && { at: escalation.at, roles: escalation.roles },
    userAnswer: userAnswer === undefined ? undefined : { text: userAnswer, messages: taken },
  }));
  const hears = inbox.filter(({ place }) => place === "inbox").filter((_, index) => old.inbox[index]!.duringApproval);
  return {
    ...kept,
    ...copy({
      format: 3,
      keyFormat: serialKeys ? 1 : 2,
      visit: {
        ...visitOf(old, old.visit, old.state),
        hears: hears.length > 0 ? hears.map((it) => it.number) : undefined,
      },
      passed: Object.fromEntries(old.passed.map((state, step) => [state, step])),
      inbox,
      inputs: inbox.length,
      approvals,
      grants,
      writes: writesOf(old),
      ...(old.exits && { exits: old.exits.map(exitOf) }),
      ...(old.detours && { detours: old.detours.map((it) => ({ ...it, visit: visitOf(old, it.visit, it.state) })) }),
    } as const),
  } as Snapshot;
}

function consentOf({ consent }: Snapshot2): Consent {
  return { question: consent!.approval.reason, answer: consent!.answer, heard: 0 };
}

function exitOf(exit: NonNullable<Snapshot2["exits"]>[number]): Exit {
  if (exit.why === "reconsider") {
    const message = "The request has changed since it was approved.";
    return { why: "reconsider", to: exit.to, again: { write: "", reason: "changed", message } };
  }
  return "forced" in exit && exit.forced ? { why: "rescue", to: exit.to } : (exit as Exit);
}

function inputsOf({ inbox, unscreened = [], unread, unanswered, approvals, visit }: Snapshot2): Input[] {
  const message = (text: string, place: Input["place"], status: Input["status"]): Omit<Input, "number"> => {
    return { name: "message", payload: text, at: 0, size: bytes(text), place, status };
  };
  const answer = Object.values(approvals).find(({ userAnswer }) => userAnswer !== undefined)?.userAnswer;
  // The text of these is in the transcript alone.
  const untold = "(See the user's last message in the conversation.)";
  const isAnswering = visit.side && !visit.side.listening;
  return [
    ...(unread ?? (unanswered ? [untold] : [])).map((it) =>
      message(it, "transcript", unanswered ? "unread" : "stopped"),
    ),
    ...(answer === undefined ? [] : [message(answer, "transcript", "taken")]),
    // That side chat's model has no way to withdraw the request, so the message is read again before a write.
    ...(isAnswering ? [message(untold, "transcript", "stopped")] : []),
    ...inbox.map(({ duringApproval: _, ...item }) => ({ ...item, place: "inbox", status: "unread" }) as const),
    ...unscreened.map(({ text, ...rest }) => ({ ...message(text, "guardrail", "unread"), ...rest })),
  ].map((input, index) => ({ ...input, number: index + 1 }));
}

/** The steps of `passed` are now 0, 1, 2 and so on. Each write goes after the last state that it is known to follow. */
function writesOf({ passed, written = [], locked = {}, withoutUndo = {}, undos }: Snapshot2): Snapshot["writes"] {
  const tools = [...Object.values(locked), ...written, ...Object.keys(withoutUndo), ...undos.map(({ tool }) => tool)];
  const stepOf = (tool: string): number => passed.findLastIndex((state) => locked[state] === tool) + 0.5;
  return Object.fromEntries(tools.map((tool) => [tool, { step: stepOf(tool) }]));
}

function visitOf(old: Snapshot2, visit: Visit2, state: string): Visit {
  const { begun, resumed, listening, updated, unheard: _, calls, side, asking, round, verdict, brood, ...kept } = visit;
  const question = asking?.approval === undefined ? undefined : old.approvals[asking.approval];
  const others = Object.values(old.approvals).flatMap((it) => (it !== question && it.reader ? [it.reason] : []));
  const confirm = { question: question?.reason ?? "", answer: question?.userAnswer ?? "", others: others[0] && others };
  const early = resumed ? "returned" : "entered";
  return {
    ...kept,
    stage: begun ? (listening ? "listening" : updated ? "finished" : "begun") : early,
    calls: Object.fromEntries(
      Object.entries(calls).map(([id, { approved, edited, recalled, traced, ...call }]) => [
        id,
        {
          ...call,
          status: recalled && call.status === "running" ? "recalled" : call.status,
          attempts: call.attempts ?? (traced && 0),
          approvedBy: approved && [POLICY],
          editedBy: edited && "an approver",
          consent: old.consent?.approval.call === id ? consentOf(old) : undefined,
        },
      ]),
    ),
    side: side && visitOf(old, side, state),
    asking: asking && {
      id: asking.id,
      step: asking.step,
      reading: asking.approval && { approval: asking.approval, confirm },
    },
    round: round && { bad: round.bad, user: round.confirmed && "approved" },
    verdict: verdict && { ...verdict, state },
    batch: brood,
  } as Visit;
}

/** Open approvals are written to the run's memo whenever they change, so a replay must show them as their own format did. */
export function asFormatShowed(stored: Snapshot, { unread: _, call, ...approval }: Approval): Approval {
  if (stored.format === 1) return approval;
  const { inbox, unread: earlier = [] } = stored as unknown as Snapshot2;
  const messages = inbox.filter(({ name }) => name === "message").map(({ payload }) => clip(payload as string, 500));
  const unread = [...earlier, ...messages].slice(-5);
  return { ...approval, ...(call !== undefined && { call }), ...(unread.length > 0 && { unread }) };
}
