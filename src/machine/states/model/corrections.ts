// Lets the user change a `correctable` field after the state that collected it has ended.
import { CITATIONS } from "../../../interfaces/built-ins.js";
import { equal, own, type Fields } from "../../../util/json.js";
import { parseData } from "../../engine/data.js";
import type { RunDraft } from "../../engine/draft.js";
import { addExit, hasPreparedWork, leaveForExit } from "../../engine/exits.js";
import { isWriting } from "../../engine/holds.js";
import { leaveByNext } from "../../engine/transitions.js";
import { kindOf } from "../kind.js";
import { keepGrounded, traceKept, type GroundedArgs } from "./grounding/arguments.js";
import { afterGuess, type Judgement } from "./judgement.js";
import type { ModelDef } from "./model.js";

interface Correctable {
  field: string;
  /** The state that collected it, and that state's name. */
  collector: ModelDef;
  name: string;
}

/** The fields that a chat may correct now, in the order in which they were collected. */
export function correctableFields({ machine, run }: RunDraft, state: ModelDef): Correctable[] {
  if (!state.chat || kindOf(run.visit).endsRun) return [];
  const found = (machine.correctable ?? []).flatMap((field) => {
    const name = run.passed.findLast((it) => (own(machine.states, it) as ModelDef)?.collect?.includes(field));
    const isOpen = name !== undefined && !state.collect?.includes(field) && own(run.data, field) !== undefined;
    return isOpen ? { field, name, collector: machine.states[name] as ModelDef } : [];
  });
  return found.sort((a, b) => run.passed.indexOf(a.name) - run.passed.indexOf(b.name));
}

/** Judges the corrections among the arguments of `record`. Undefined where they change nothing. */
export function correct(draft: RunDraft, state: ModelDef, given: Fields): Judgement | undefined {
  const { run } = draft;
  const changes: (Correctable & { value: unknown; grounded: GroundedArgs })[] = [];
  for (const it of correctableFields(draft, state)) {
    const { field, collector } = it;
    // Many models write null for what they leave out.
    if ((own(given, field) ?? undefined) === undefined || equal(given[field], run.data[field])) continue;
    const refusal = refusalOf(draft, it);
    if (refusal) return { refusal };
    const grounded = keepGrounded(draft, collector, { [field]: given[field], [CITATIONS]: given[CITATIONS] }, run.data);
    if (grounded.dropped !== undefined) return afterGuess(draft, state, grounded.dropped);
    const value = own(grounded.args, field);
    if (value !== undefined && !equal(value, run.data[field])) changes.push({ ...it, value, grounded });
  }
  if (changes.length === 0) return undefined;

  const before = run.data;
  const values = Object.fromEntries(changes.map(({ field, value }) => [field, value]));
  const parsed = parseData(draft.machine, { ...before, ...values });
  if (parsed.problem !== undefined) return { bad: parsed.problem };
  run.data = parsed.value;
  const collectors = [...new Set(changes.map(({ collector }) => collector))];
  const objection = collectors.map(({ verify }) => draft.userObjection("verify", verify)).find(Boolean);
  if (objection !== undefined) {
    run.data = before;
    return { objection };
  }

  for (const { field, grounded } of changes) {
    traceKept(draft, grounded);
    draft.trace({ type: "corrected", field, value: run.data[field], was: before[field] });
  }
  const leave = rewindTo(draft, changes[0]!.name);
  return { said: draft.sentence("recorded"), leave, settles: changes.map(({ field }) => field) };
}

function refusalOf({ run, machine, sentence }: RunDraft, { field, name }: Correctable): string | undefined {
  const write = own(run.locked, name);
  if (write !== undefined) return sentence("tooLate", { field, write });
  const isFixed = run.visit.interrupted ?? machine.states[run.state]!.interruptible === false;
  return isFixed || isWriting(run.visit) ? sentence("notNow", { field }) : undefined;
}

/** Takes back the credit of the states since the collector. Returns what ends the model's turn, if the run leaves now. */
function rewindTo(draft: RunDraft, name: string): (() => void) | undefined {
  const { run } = draft;
  const place = run.passed.indexOf(name);
  const again = run.passed.slice(place).filter((state) => (own(draft.machine.states, state) as ModelDef)?.collect);
  run.known = [...new Set([...(run.known ?? []), ...again])];
  run.passed = run.passed.slice(0, place + 1);
  const leaves = addExit(draft, { why: "correct", to: name });
  // In a detour the run goes back only once that is over, but nothing there may act on the old value.
  const refreshes = !leaves && hasPreparedWork(run) && addExit(draft, { why: "refresh" });
  return leaves || refreshes ? () => leaveForExit(draft) : undefined;
}

export function skipIfKnown(draft: RunDraft, { collect, verify }: ModelDef): boolean {
  const isKnown = collect?.every((field) => own(draft.run.data, field) !== undefined);
  if (!isKnown || draft.userObjection("verify", verify) !== undefined) return false;
  leaveByNext(draft);
  return true;
}
