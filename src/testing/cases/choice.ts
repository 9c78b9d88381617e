// What a model's answer decides, in a form that code can compare. The machine itself reads the answer, so two answers that
// it would treat alike are equal, however they are worded.
import { BUILT_INS, CITATIONS } from "../../interfaces/built-ins.js";
import { says } from "../../machine/engine/reading.js";
import type { ModelOutcome } from "../../machine/format/events.js";
import { applyPatch } from "../../machine/format/patch.js";
import { activeVisit, type Answer } from "../../machine/format/snapshot.js";
import { step } from "../../machine/step.js";
import { canonicalJson, equal, isRecord, own, type Fields } from "../../util/json.js";
import type { HeldModelCall } from "./recording.js";

const VERDICTS = { verdict: ["yes", "no", "unsure"], objection: ["none", "objects"] };

/** It is empty for an answer that only speaks. */
export interface Choice {
  /** The state that the run goes to, or a way such as "$withdraw". */
  edge?: string;
  /** The fields of the data that change. */
  fields?: Fields;
  calls?: { name: string; args: unknown }[];
  /** How a reader has read the user's words. */
  verdict?: string;
  /** The answer was sent back for repair, or there was none. */
  unusable?: true;
}

/** `ignored` names fields and arguments, such as free text, whose values do not count. */
export function choiceOf(
  { run, command, state }: Pick<HeldModelCall, "command" | "state"> & { run: Pick<HeldModelCall["run"], "machine"> },
  outcome: ModelOutcome,
  now: number,
  ignored: readonly string[] = [],
): Choice {
  if (!("answer" in outcome)) return { unusable: true };
  const { answer } = outcome;
  if (command.confirm) return { verdict: verdictOf(answer, command.confirm.kind ?? "verdict") };

  const { patch, trace = [] } = step(run.machine, state, { type: "model", id: command.id, outcome, now });
  const [before, after] = [state.snapshot, applyPatch(state, patch).snapshot];
  const masked = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(masked);
    if (!isRecord(value)) return value;
    // Many models write null for what they leave out.
    const given = Object.entries(value).filter(([, item]) => item !== null);
    return Object.fromEntries(given.map(([key, item]) => [key, ignored.includes(key) ? "…" : masked(item)]));
  };

  const changed = Object.keys({ ...before.data, ...after.data })
    .filter((field) => !equal(own(before.data, field), own(after.data, field)))
    .map((field) => [field, ignored.includes(field) ? "…" : (masked(own(after.data, field)) ?? null)] as const);
  const chosen = answer.calls?.find(({ name }) => name === "choose")?.args;
  const way = isRecord(chosen) && typeof chosen.to === "string" ? chosen.to : undefined;
  // A built-in tool that waits behind a call or a question has had no effect yet, so its arguments count.
  const waiting = Object.values(activeVisit(after).calls)
    .filter(({ tool, effect, status }) => !effect && status !== "done" && tool !== "choose")
    .map(({ tool, args }) => ({ name: tool, args: isRecord(args) ? { ...args, [CITATIONS]: null } : args }));
  const calls = [...(answer.calls ?? []).filter(({ name }) => !BUILT_INS.includes(name)), ...waiting]
    .map(({ name, args }) => ({ name, args: masked(args) }))
    .sort((a, b) => (canonicalJson(a) < canonicalJson(b) ? -1 : 1));
  const edge = trace.find(({ type }) => type === "entered")?.state ?? way;
  const isSentBack = trace.some((it) => it.type === "ignored" && it.reason.startsWith("The model's "));
  return {
    ...(edge !== undefined && { edge }),
    ...(changed.length > 0 && { fields: Object.fromEntries(changed) }),
    ...(calls.length > 0 && { calls }),
    ...(isSentBack && { unusable: true }),
  };
}

function verdictOf(answer: Answer, tool: keyof typeof VERDICTS): string {
  return VERDICTS[tool].find((word) => says(answer, tool, word)) ?? "unclear";
}

/** What the model wrote, or why the provider refused. */
export function textOf(outcome: ModelOutcome): string {
  if ("answer" in outcome) return outcome.answer.text;
  return "failed" in outcome ? outcome.failed : "";
}

/** As in "sets {"city":"Oslo"}, goes to confirm". */
export function describeChoice({ edge, fields, calls = [], verdict, unusable }: Choice): string {
  const parts = [
    verdict !== undefined && `reads the user as "${verdict}"`,
    ...calls.map(({ name, args }) => `calls ${name} ${JSON.stringify(args)}`),
    fields && `sets ${JSON.stringify(fields)}`,
    edge !== undefined && `goes to ${edge}`,
    unusable && "gives no usable answer",
  ];
  return parts.filter(Boolean).join(", ") || "stays, and changes nothing";
}
