// Who may decide an approval, where functions of the run say so.
import { clip } from "../../util/text.js";
import type { Approvers, NamesDef } from "../definition/definition.js";
import { POLICY, type OpenApproval } from "../format/snapshot.js";
import type { RunDraft } from "./draft.js";

type Subject = Pick<OpenApproval, "tool" | "gate" | "subject">;

/** `escalated` are the roles that an escalation adds. */
export function decidersOf(
  draft: RunDraft,
  { tool, gate, subject: args }: Subject,
  { roles, exclude, escalate }: Approvers,
): { roles: string[]; exclude?: string[]; escalated: string[] } {
  const namesOf = (option: string, names: NamesDef = []): string[] =>
    gate !== POLICY
      ? readNames(draft, option, names)
      : readNames(draft, `policies.${tool}.approval.${option}`, names, { args });
  return {
    roles: namesOf("roles", roles),
    exclude: exclude && namesOf("exclude", exclude),
    escalated: namesOf("escalate.roles", escalate?.roles),
  };
}

/** An open approval of a call with other arguments, which may call for other people. Fixed lists stay as they were asked. */
export function withArguments(
  draft: RunDraft,
  approval: OpenApproval,
  approvers: Approvers,
  args: unknown,
): OpenApproval {
  const edited = { ...approval, subject: args };
  const { roles, exclude, escalated } = decidersOf(draft, edited, approvers);
  if (typeof approvers.roles === "function") edited.roles = roles;
  if (typeof approvers.exclude === "function") edited.exclude = exclude;
  if (typeof approvers.escalate?.roles === "function") edited.escalation &&= { ...edited.escalation, roles: escalated };
  return edited;
}

/** A name that is missing, or no role at all, would let the wrong people decide. So either is a bug. */
function readNames(draft: RunDraft, label: string, names: NamesDef, extra?: object): string[] {
  if (typeof names !== "function") return [...names];
  const given = draft.runUserFunction(label, names, extra);
  if (!Array.isArray(given) || !given.every((name) => typeof name === "string" && name !== "")) {
    const shown = clip(JSON.stringify(given) ?? "undefined", 200);
    throw new Error(`\`${label}\` must return a list of names, not ${shown}. Does the run's memo lack an entry?`);
  }
  if (given.length === 0 && label.endsWith("roles"))
    throw new Error(`\`${label}\` returned no role, which would let anyone decide. Return at least one.`);
  return [...(given as string[])];
}
