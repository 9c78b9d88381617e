// The one place that decides whether a write may begin. It is asked before each start, and again at each step until a worker
// has begun the write. It only compares, and changes nothing: writes.ts acts on what it says. docs/reference/guarantees.md has the rules.
import { equal, own } from "../../util/json.js";
import { quote } from "../../util/text.js";
import { follows } from "../definition/ahead.js";
import { toolOf } from "../definition/definition.js";
import { edgesOfRoute, leadsBack } from "../definition/graph.js";
import { isChat } from "../definition/inheritance.js";
import { hash } from "../format/keys.js";
import {
  ANYONE,
  isPaused,
  POLICY,
  type Call,
  type Grant,
  type Input,
  type Standing,
  type Why,
} from "../format/snapshot.js";
import {
  isHeldByParent,
  isReadingAnswer,
  isScreening,
  isShownWhole,
  objectionOf,
  shownOf,
  unreadOf,
} from "../view/messages.js";
import { forkWarning } from "../view/status.js";
import { attempt, changesOf, madeFrom, putBack } from "./data.js";
import type { RunDraft, View } from "./draft.js";
import { isBySamePeople, partOf, WHOLE, writeSince } from "./grants.js";
import { owesAnswer } from "./inbox.js";
import { consentFor, readerModelOf } from "./reading.js";
import { standingFor } from "./standing.js";
import { findIn, valuesOf } from "./subject.js";

export type Ruling =
  | { is: "go" }
  | { is: "deny"; message: string }
  /** The data has changed since code made the arguments, so it must make them again. */
  | { is: "remake" }
  /** The chat's model must read a new message, and decide again. */
  | { is: "overtaken" }
  /** `object`: the user has withdrawn the request. `block`: only a person can say whether they have. */
  | { is: "wait" | "object" | "block"; why: Why }
  /** A model is to say whether these messages object. */
  | { is: "read"; why: Why; messages: Input[]; model: string }
  /** These people are to approve this very call. */
  | { is: "ask"; why: Why; of: Grant | typeof POLICY | typeof ANYONE }
  /** The run is to go back to this approval state. */
  | { is: "return"; why: Why; to: string };

const GO: Ruling = { is: "go" };

/** Reads, undos and harmless writes ask too, and fewer rules apply to them. */
export function mayWrite(draft: RunDraft, call: Call): Ruling {
  if (isPaused(draft.run)) return { is: "wait", why: why(call, "paused", "The run is paused.") };
  if (call.undoes !== undefined) return GO;
  if (call.attempts) return stillReading(draft, call) ?? unseenAtBlock(draft, call) ?? GO;
  if (!isGuardedCall(draft, call)) return denial(draft, call) ?? policyApproval(draft, call) ?? GO;
  return (
    overtaken(draft, call) ??
    stillReading(draft, call) ??
    objection(draft, call) ??
    outdated(draft) ??
    denial(draft, call) ??
    approvalStates(draft, call) ??
    policyApproval(draft, call) ??
    repeat(draft, call) ??
    unreadMessages(draft, call) ??
    doubtedConsent(draft, call) ??
    GO
  );
}

export function isGuardedCall({ definition }: RunDraft, { tool, effect = "read" }: Call): boolean {
  return effect !== "read" && !toolOf(definition, tool)?.harmless;
}

function why({ tool }: Call, reason: Why["reason"], message: string): Why {
  return { write: tool, reason, message };
}

// Rule 1: approved is what is written. Rule 2: an approval is spent.

function outdated(draft: RunDraft): Ruling | undefined {
  return differsFor(draft, draft.run.visit) ? { is: "remake" } : undefined;
}

/** Whether the state's call would be another, were it not for the changes that a grant or the visit has noted. */
function differsFor(draft: RunDraft, basis: Pick<Grant, "was">): boolean {
  const { run } = draft;
  return basis.was !== undefined && !equal(madeFrom(draft, run, run), madeFrom(draft, run, putBack(run, basis)));
}

function approvalStates(draft: RunDraft, call: Call): Ruling | undefined {
  const { editedBy, approvedBy = [] } = call;
  // An approver's own edit is their decision. The user's is not, nor that of someone whom no role names.
  const isDecided = editedBy !== undefined && editedBy !== "user" && !approvedBy.includes(ANYONE);
  if (isDecided && !needsDistinctPeople(draft, call)) return undefined;
  for (const grant of draft.run.grants) {
    const again = approvedBy.includes(grant.state) ? undefined : notCovered(draft, grant, call);
    if (!again || (again.reason === "uncovered" && isAskedByPolicy(draft, grant, call))) continue;
    // The approval's own routes may depend on what has changed. Had the run's own path made the change, it would make it again.
    const mayReturn =
      again.reason === "changed" &&
      grant.changedBy !== undefined &&
      mayGoBackTo(draft, grant, !routesOtherwise(draft, grant));
    return mayReturn ? { is: "return", why: again, to: grant.state } : { is: "ask", why: again, of: grant };
  }
  return undefined;
}

/** Where one approval must come from other people than another, neither ever stands for both. */
function needsDistinctPeople(draft: RunDraft, call: Call): boolean {
  const isOfPolicy = draft.policyOf(call.tool).approval?.distinct && isUnderPolicy(draft, call);
  return Boolean(isOfPolicy) || draft.run.grants.some(({ asked }) => asked?.otherThan);
}

/** One who gave a `distinct` approval and has since given the earlier one too, as its state was decided again. */
function twiceSigned({ run }: RunDraft, grant: Grant): string | undefined {
  const earlier = run.grants.filter((it) => it !== grant && grant.asked?.otherThan?.includes(it.state));
  return earlier.flatMap(({ by = [] }) => by).find((id) => grant.by?.includes(id));
}

/** Whether the guards of the state's `approved` would decide otherwise today, as when a larger sum needs a second approval. */
function routesOtherwise(draft: RunDraft, grant: Grant): boolean {
  const state = own(draft.machine.states, grant.state);
  const edges = state?.kind === "approval" ? edgesOfRoute(state.approved) : [];
  const guards = (view: View): unknown[] =>
    edges.map(({ when }) => when && attempt(() => draft.runUserFunction("when", when, { votes: [] }, view)));
  return !equal(guards(draft.run), guards(putBack(draft.run, grant)));
}

function notCovered(draft: RunDraft, grant: Grant, call: Call): Why | undefined {
  const { run } = draft;
  const state = quote(grant.state);
  const isByModel = run.visit.kind === "model" || call.editedBy !== undefined;
  if (grant.run !== run.self.key)
    return why(call, "uncovered", `${state} was approved for the run that this one is a fork of.`);
  const hasChanged = (): boolean =>
    !isByModel && differsFor(draft, grant) && !isNextInBatch(draft, grant, call) && !isSeenSince(draft, grant, call);
  if (grant.revoked !== undefined || hasChanged())
    return why(
      call,
      "changed",
      `What was approved in ${state} has changed since: ${grant.revoked ?? changesOf(grant)}.`,
    );
  if (!governs(draft, grant, call.tool)) return undefined;
  const signer = twiceSigned(draft, grant);
  if (signer !== undefined)
    return why(call, "uncovered", `${quote(signer)} has given both the approval in ${state} and another.`);
  const spent = own(grant.spent, call.tool) ?? [];
  const parts = Array.isArray(call.args) ? [call.args, ...(call.args as unknown[])] : [call.args];
  if (
    parts.some((args) => spent.includes(hash(args))) ||
    isRepeatedByStaff(draft, own(run.writes, call.tool)?.step, grant.step)
  )
    return why(call, "repeat", `${call.tool} has already run on the approval in ${state}, and would run again.`);
  if (!isByModel || isUnusedPart(draft, grant, call)) return undefined;
  return why(
    call,
    "uncovered",
    `The model asks for a call to ${call.tool} that the approval in ${state} does not cover.`,
  );
}

/** Whether the tool's own policy puts this very call to the same people, who need not be asked twice. */
function isAskedByPolicy(draft: RunDraft, { asked }: Grant, call: Call): boolean {
  const { approval } = draft.policyOf(call.tool);
  if (!approval || !isUnderPolicy(draft, call) || needsDistinctPeople(draft, call)) return false;
  const { roles = [], exclude, quorum = 1, askUser } = approval;
  return equal([roles, exclude, quorum, !askUser], [asked?.roles, asked?.exclude, asked?.quorum, !asked?.reader]);
}

/** An approval that has been used, and then followed by another, says nothing of the tools that it was not used for. */
function governs(draft: RunDraft, grant: Grant, tool: string): boolean {
  const { grants, writes } = draft.run;
  const latest = grants.at(-1)!;
  const usedBefore = (name: string): boolean => !own(latest.spent, name) || (writes[name]?.step ?? 0) < latest.step;
  const isSuperseded = grant !== latest && Object.keys(grant.spent).some(usedBefore);
  return (
    !isSuperseded || Object.hasOwn(grant.spent, tool) || Boolean(draft.policyOf(tool).after?.includes(grant.state))
  );
}

/** Whether the approval was used for another tool, and the same people have since approved each of this call's values. */
function isSeenSince(draft: RunDraft, grant: Grant, { tool, args }: Call): boolean {
  const [latest, values] = [draft.run.grants.at(-1)!, valuesOf(args)];
  return (
    !governs(draft, grant, tool) &&
    isBySamePeople(grant, latest) &&
    findIn(latest.asked?.subject, values).found.length === values.length
  );
}

/** Whether a model's arguments stood in the subject, still do, and come from a part of it that no call has used. */
function isUnusedPart(draft: RunDraft, grant: Grant, { tool, args }: Call): boolean {
  const [spent, part, values] = [own(grant.spent, tool) ?? [], partOf(grant, args), valuesOf(args)];
  const subjects = [grant.asked?.subject, ...(grant.was ? madeFrom(draft, grant, draft.run).slice(0, 1) : [])];
  const isUsed = part === WHOLE ? spent.length > 0 : spent.includes(part) || spent.includes(WHOLE);
  return !isUsed && subjects.every((subject) => findIn(subject, values).found.length === values.length);
}

/** A loop changes the data as it works through an approved list. That is no change while each call is for an element of it. */
function isNextInBatch(draft: RunDraft, grant: Grant, { tool, args }: Call): boolean {
  const { run } = draft;
  const [subject, first] = [grant.asked?.subject, valuesOf(madeFrom(draft, run, putBack(run, grant))[0])];
  const isConstant = (it: ReturnType<typeof valuesOf>[number]): boolean =>
    first.some((other) => equal(other, it)) && findIn(subject, [it]).found.length === 0;
  const values = valuesOf(args).filter((it) => !isConstant(it));
  const { found, items } = findIn(subject, values);
  const isUnused = !own(grant.spent, tool)?.includes(partOf(grant, args));
  return Object.keys(grant.spent).length > 0 && found.length === values.length && items.length > 0 && isUnused;
}

/** Whether the run has come straight from an approval state, and has done nothing since that going back would repeat or cut short. */
export function mayGoBackTo({ run, machine }: RunDraft, { state, step, parent }: Grant, onlyActions = true): boolean {
  const isOnItsWay = !run.detours && !run.cancel && !run.visit.interrupted && run.visit.kind !== "model";
  const approval = parent === undefined ? own(machine.states, state) : undefined;
  const hasData = approval?.requires?.every((field) => own(run.data, field) !== undefined) ?? true;
  const isThere = approval?.kind === "approval" && hasData && !leadsBack(machine, state);
  return (
    isOnItsWay && isThere && writeSince(run, step) === undefined && follows(machine, state, run.state, onlyActions)
  );
}

/** Whether a write came after a gate was passed, and staff have moved the run since. Both are given by their step. */
function isRepeatedByStaff({ run }: RunDraft, writtenAt: number | undefined, passedAt: number): boolean {
  return writtenAt !== undefined && passedAt < writtenAt && writtenAt <= (run.movedAt ?? -Infinity);
}

/** A repeat that no approver has been asked about: in a fork, or after a move by staff. */
function repeat(draft: RunDraft, call: Call): Ruling | undefined {
  const { run } = draft;
  const { approvedBy = [], tool } = call;
  const isApprovedByStaff = approvedBy.length > 0 && (!call.consent || approvedBy.includes(ANYONE));
  const hasOwnGrant = run.grants.some((it) => it.run === run.self.key && it.asked?.reader === undefined);
  if (run.repeats?.includes(tool) && !isApprovedByStaff && !hasOwnGrant && !isAllowedByStaff(draft, call))
    return { is: "ask", of: ANYONE, why: why(call, "repeat", forkWarning([tool])) };
  // An earlier format kept neither the arguments of a write, nor whether its `after` states have been passed since.
  const { step, calls } = own(run.writes, tool) ?? {};
  const gates = calls ? (draft.policyOf(tool).after ?? []).map((state) => own(run.passed, state) ?? 0) : [];
  const passedAt = Math.max(-Infinity, ...gates, ...run.grants.map(({ step }) => step));
  if (approvedBy.length > 0 || !isRepeatedByStaff(draft, calls ? own(calls, hash(call.args)) : step, passedAt))
    return undefined;
  return { is: "ask", of: ANYONE, why: why(call, "repeat", `Staff have moved the run, and ${tool} would run again.`) };
}

// The tool's own policies.

export function denial(
  draft: RunDraft,
  call: Pick<Call, "tool" | "args">,
): Extract<Ruling, { is: "deny" }> | undefined {
  const { tool, args } = call;
  const { after = [], deny } = draft.policyOf(tool);
  const missing = after.find((state) => {
    const step = own(draft.run.passed, state);
    return step === undefined || isRepeatedByStaff(draft, own(draft.run.writes, tool)?.step, step);
  });
  // It may be the same state under another version's name. To deny the call could fail a run that has done no wrong.
  if (missing !== undefined && draft.lostState !== undefined)
    throw new Error(
      `${tool} may run only after ${quote(missing)}, and the run has passed ${quote(draft.lostState)}, which is gone. ` +
        `Map it with \`renamed\`, or move the run to ${quote(missing)} with \`amend\`.`,
    );
  const message =
    missing === undefined
      ? draft.userObjection(`policies.${tool}.deny`, deny, { args })
      : draft.sentence("callTooEarly", { tool, state: quote(missing) });
  return message === undefined ? undefined : { is: "deny", message };
}

export function policyApproval(draft: RunDraft, call: Call): Extract<Ruling, { is: "ask" }> | undefined {
  if (call.approvedBy?.includes(POLICY) || !isUnderPolicy(draft, call) || standingFor(draft, call)) return undefined;
  return { is: "ask", of: POLICY, why: why(call, "approval", `The call to ${call.tool} awaits approval.`) };
}

/** Whether the tool's policy wants this call approved, whether or not it has been. */
function isUnderPolicy(draft: RunDraft, { tool, args, approvedBy }: Call): boolean {
  const { approval } = draft.policyOf(tool);
  if (!approval?.when || approvedBy?.includes(POLICY)) return approval !== undefined;
  return Boolean(draft.runUserFunction(`policies.${tool}.approval.when`, approval.when, { args }));
}

/** The standing approval that takes the place of this call's own. */
export function standingOver(draft: RunDraft, call: Call): Standing | undefined {
  const isNeeded = draft.run.standing && !call.approvedBy?.includes(POLICY) && isUnderPolicy(draft, call);
  return isNeeded ? standingFor(draft, call) : undefined;
}

function isAllowedByStaff(draft: RunDraft, call: Call): boolean {
  const standing = standingOver(draft, call);
  return standing !== undefined && !standing.askUser;
}

// Rule 3: every message is read before a write.

function overtaken(draft: RunDraft, { approvedBy }: Call): Ruling | undefined {
  const isNew = ({ place }: Input): boolean => place === "inbox";
  return isChat(draft.state) && !approvedBy && unreadOf(draft.run).some(isNew) ? { is: "overtaken" } : undefined;
}

function stillReading(draft: RunDraft, call: Call): Ruling | undefined {
  const { run } = draft;
  const wait = (message: string): Ruling => ({ is: "wait", why: why(call, "message", message) });
  if (isHeldByParent(run)) return wait("The parent run is reading a message.");
  if (isScreening(run)) return wait("A message from the user is still with the guardrail.");
  const isReading = run.visit.asking ?? isReadingAnswer(run);
  const isOwed = call.attempts ? run.visit.side && !run.visit.stop : owesAnswer(draft, true);
  return isReading || isOwed ? wait("A model is reading the user's latest message.") : undefined;
}

function objection({ run }: RunDraft, call: Call): Ruling | undefined {
  return (
    objectionOf(run) && {
      is: "object",
      why: why(call, "objection", "The user may have withdrawn or changed the request."),
    }
  );
}

/** The first reader that can: a model, then the approvers, then whoever answers a block. */
function unreadMessages(draft: RunDraft, call: Call): Ruling | undefined {
  const { run } = draft;
  const messages = unreadOf(run);
  if (messages.length === 0) return undefined;
  const unread = why(call, "message", "The user has written since, and nobody has read it.");
  const model = messages.every(({ status }) => status !== "refused") ? readerModelOf(draft, call) : undefined;
  if (model !== undefined) return { is: "read", why: unread, messages, model };
  const staff = run.grants.findLast(({ asked }) => asked?.reader === undefined);
  const isOnPolicy = (call.approvedBy?.includes(POLICY) && !call.consent) || isAllowedByStaff(draft, call);
  const approvers = isOnPolicy ? POLICY : staff;
  if (approvers && shownOf(run).some(isShownWhole)) return { is: "ask", why: unread, of: approvers };
  // Children are handed the messages, and have gates of their own.
  return "batch" in run.visit ? undefined : { is: "block", why: unread };
}

/** A model has read a later message as no change, and code has found a new number in it. Only the user knows. */
function doubtedConsent(draft: RunDraft, call: Call): Ruling | undefined {
  const consent = consentFor(draft, call);
  if (consent?.doubt === undefined) return undefined;
  const gave = ({ state, consent: own, asked }: Grant): boolean =>
    own === consent || (asked?.reader !== undefined && Boolean(call.approvedBy?.includes(state)));
  const message = `The user has written ${quote(consent.doubt)} since their yes.`;
  return { is: "ask", of: draft.run.grants.findLast(gave) ?? POLICY, why: why(call, "message", message) };
}

/** Whoever has a write in doubt made again is the reader of the messages that its block shows. */
function unseenAtBlock({ run }: RunDraft, call: Call): Ruling | undefined {
  if (shownOf(run).every(({ number }) => call.block?.shown?.includes(number))) return undefined;
  return { is: "wait", why: why(call, "message", "The user has written again. The status has the message.") };
}
