// Keeps the record of what has been approved and what has been written. gate.ts draws the conclusions.
import { copy, equal, own, without } from "../../util/json.js";
import { readerOf } from "../definition/definition.js";
import { hash } from "../format/keys.js";
import { POLICY, type Call, type Consent, type Grant, type OpenApproval, type Snapshot } from "../format/snapshot.js";
import { LIMITS } from "../format/wire.js";
import { madeFrom } from "./data.js";
import { decidersOf } from "./deciders.js";
import type { RunDraft } from "./draft.js";
import { findIn, valuesOf } from "./subject.js";

/** Among a grant's `spent`: a call that used the subject as a whole, and no element of a list. */
export const WHOLE = "*";

/** It replaces the state's last grant, and any other for which the same people have just seen the same subject. */
export function grant(draft: RunDraft, approval: OpenApproval, consent?: Consent): void {
  const { run } = draft;
  const [{ state, subject, reason, roles, exclude, quorum, reader, otherThan }, { was, changedBy }] = [
    approval,
    run.visit,
  ];
  const asked = { subject, reason, roles, exclude, quorum, reader, otherThan };
  const isRenewed = (it: Grant): boolean =>
    !otherThan && isBySamePeople(it, { asked }) && equal(madeFrom(draft, it, run)[0], subject);
  const earlier = withoutGrant(run, state);
  const renewed = earlier.filter(isRenewed);
  const by = staffOf(
    approval,
    renewed.flatMap((it) => it.by ?? []),
  );
  run.grants = [
    ...earlier.filter((it) => !renewed.includes(it)),
    { state, run: run.self.key, step: run.step, asked, by, consent, spent: {}, was, changedBy },
  ];
}

/** Whether two approvals were put to the same people, on the same terms. */
export function isBySamePeople(one: Pick<Grant, "asked">, other: Pick<Grant, "asked">): boolean {
  const aside = { subject: undefined, reason: undefined };
  return equal({ ...one.asked, ...aside }, { ...other.asked, ...aside });
}

/** Notes who has approved one call, for `distinct`. */
export function sign({ run }: RunDraft, approval: OpenApproval, call: Call): void {
  if (approval.gate === POLICY) call.signedBy = staffOf(approval, call.signedBy);
  for (const it of run.grants) if (it.state === approval.gate) it.by = staffOf(approval, it.by);
}

function staffOf({ votes, reader }: OpenApproval, earlier: string[] = []): string[] | undefined {
  return reader === undefined ? [...new Set([...earlier, ...votes.map(({ by }) => by.id)])] : undefined;
}

export function withoutGrant({ grants }: Snapshot, state: string): Grant[] {
  return grants.filter((it) => it.state !== state || it.parent !== undefined);
}

/** An approval that was given in an earlier format stands for the data as it is now. */
export function raiseGrants(draft: RunDraft): void {
  const { run, machine } = draft;
  if (run.grants.every(({ asked }) => asked)) return;
  run.grants = run.grants.flatMap((it) => {
    const state = own(machine.states, it.state);
    if (it.asked || state?.kind !== "approval") return it.asked ? it : [];
    const [subject, reason] = madeFrom(draft, it, run).map((value) => (Number.isNaN(value) ? null : copy(value)));
    const { roles, exclude } = decidersOf(draft, { subject }, state);
    const asked = {
      subject,
      reason: String(reason ?? it.state),
      roles,
      exclude,
      quorum: state.quorum ?? 1,
      reader: readerOf(state),
    };
    return { ...it, asked };
  });
}

/** The part of a grant's subject that these arguments use. */
export function partOf({ asked }: Grant, args: unknown): string {
  const { items } = findIn(asked?.subject, valuesOf(args));
  return items.length > 0 ? hash(["items", items]) : WHOLE;
}

/** Notes a write that has taken effect, or children that may make one. */
export function spend({ run }: RunDraft, { tool, args }: Pick<Call, "tool" | "args">): void {
  const call = hash(args);
  const recent = Object.entries(without(own(run.writes, tool)?.calls ?? {}, call)).slice(1 - LIMITS.recentCalls);
  run.writes = { ...run.writes, [tool]: { step: run.step, calls: Object.fromEntries([...recent, [call, run.step]]) } };
  for (const it of run.grants) {
    const spent = new Set([...(own(it.spent, tool) ?? []), call, partOf(it, args)]);
    it.spent = { ...it.spent, [tool]: [...spent].slice(-2 * LIMITS.spentCalls) };
  }
  delete run.known;
}

/** The first tool that has written after this step. */
export function writeSince({ writes }: Snapshot, step: number): string | undefined {
  return Object.keys(writes).find((tool) => writes[tool]!.step > step);
}
