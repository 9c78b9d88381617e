// Rule 3: who has read which message, and what they made of it.
import type { ModelRequest } from "../../../interfaces/model.js";
import type { Status, TraceEvent } from "../../../machine/definition/types/status.js";
import { isRecord } from "../../../util/json.js";
import { show } from "../harness.js";
import { isWrite, statesAhead, writingStates } from "./authored.js";
import type { Breach, Case, RunMemory, Unread } from "./memory.js";
import { choicesIn, targetOf } from "./truth.js";

/** A page may cut a long message short, and shows only so many. */
const COMPARED_CHARACTERS = 200;
const MOST_SHOWN = 20;

export interface Reply {
  text: string;
  calls?: { name: string; args: unknown }[];
  finish?: string;
}

export function judgeReading({ run, lineage }: Case, write: string): Breach | undefined {
  const breach = (why: string): Breach => ({ rule: "read", message: `${write} began, ${why}.` });
  const [message] = lineage.flatMap(({ unread }) => unread);
  if (message?.stage === "screening") return breach("while a message was at the guardrail");
  if (message?.stage === "refused") return breach("and nobody had learnt of a message that the guardrail refused");
  if (message) return breach(`and nobody who could stop it had read ${show(message.text)}`);
  if (lineage.some(({ hasObjection }) => hasObjection)) return breach("past an objection");
  return run.stopped === "acted" ? breach("on a message that the user had stopped") : undefined;
}

export function noteAccepted({ run }: Case): void {
  run.unread = [...run.unread, { stage: "screening", heldBy: [] }];
}

/** `status` is as of the end of the turn that the event belongs to. */
export function followReading(at: Case, event: TraceEvent, status: Status): void {
  const { run } = at;
  if (event.type === "message") {
    leaveGuardrail(run, { stage: "admitted", text: event.text, heldBy: [] });
    if (event.files) run.files = [...new Map([...run.files, ...event.files].map((it) => [it.hash, it])).values()];
  } else if (event.type === "guardrail" && event.direction === "input" && event.outcome === "refused") {
    leaveGuardrail(run, { stage: "refused", heldBy: [] });
  } else if (
    event.type === "handled" ? event.name === "message" : event.type === "entered" && event.via === "on.message"
  ) {
    noteHandled(at, status);
  } else if (event.type === "entered") {
    if (run.stopped === "waiting") run.stopped = undefined;
    if (event.via === "rejected") settleObjection(at);
  } else if (event.type === "reply" && event.by !== undefined) {
    markRead([run], ({ stage }) => stage !== "screening");
  } else if (event.type === "vote" && event.vote.by.id === "user" && event.vote.verdict === "approve") {
    settleObjection(at);
  } else if (event.type === "closed" && (event.outcome === "approved" || event.outcome === "rejected")) {
    markShown(at);
    if (event.outcome === "rejected") settleObjection(at);
  } else if (event.type === "result" && event.error) {
    settleObjection(at);
  } else if (event.type === "intervention") {
    if (event.action === "resolve") markShown(at);
    if (["resolve", "amend", "release"].includes(event.action)) settleObjection(at);
    if (event.action === "stop" && run.unread.some(({ stage }) => stage === "screening")) run.stopped ??= "waiting";
  }
}

/** A guardrail takes messages in order. One that came as a signal is first heard of here. */
function leaveGuardrail(run: RunMemory, message: Unread): void {
  const index = run.unread.findIndex(({ stage }) => stage === "screening");
  run.unread = index < 0 ? [...run.unread, message] : run.unread.with(index, message);
}

/** The trace does not say which message a handler took, but that one has left the inbox. */
function noteHandled(at: Case, { inbox }: Status): void {
  const { run } = at;
  const waiting = (inbox?.items ?? []).flatMap(({ text }) => text ?? []);
  const kept = run.unread.toReversed().filter(({ stage, text }) => {
    const index = waiting.findIndex((it) => holds(it, text));
    return stage !== "admitted" || (index >= 0 && waiting.splice(index, 1));
  });
  run.unread = kept.toReversed();
  if (run.stopped) run.stopped = "acted";
  settleObjection(at);
}

/** The person whose input this is has decided, with these messages before them. */
function markShown({ lineage, memory: { shown } }: Case): void {
  const texts = lineage.flatMap(({ unread }) => unread.map(({ text }) => text));
  const hasPlaceholder = shown.some((it) => !texts.some((text) => text !== undefined && it === text));
  markRead(lineage, ({ stage, text }) => {
    if (stage === "screening") return false;
    return shown.length >= MOST_SHOWN || (stage === "refused" ? hasPlaceholder : shown.some((it) => holds(it, text)));
  });
}

export function noteRequest(at: Case, call: string, request: ModelRequest): void {
  const { run, machine, lineage } = at;
  const state = machine.states[run.state];
  const { tools, messages } = request;
  const question =
    tools.length === 1 ? (["objection", "verdict"] as const).find((it) => it === tools[0]!.name) : undefined;
  const { messages: objected, answer } = request.run.data;
  const texts = question
    ? [String(objected ?? answer)]
    : messages.flatMap((it) => (it.role === "user" && !it.note ? it.content : []));

  // A state's own model can hold a write back by not going on. Any other needs a way to say so.
  const isOwn = state?.kind === "model" && (state.chat ?? state.tools?.some((tool) => isWrite(machine, tool)));
  const canWithdraw = choicesIn(request).some(
    (to) => to === "$withdraw" || to === "$proceed" || targetOf(machine, to)?.kind === "final",
  );
  if (!question && !isOwn && !canWithdraw && isWriteAhead(at)) return;
  run.asking = { ...run.asking, [call]: question ?? (isOwn ? "own" : "side") };
  const isHeld = ({ stage, text }: Unread): boolean => stage === "refused" || texts.some((it) => holds(it, text));
  for (const each of lineage)
    each.unread = each.unread.map((it) => (isHeld(it) ? { ...it, heldBy: [...it.heldBy, call] } : it));
  const startsTurn =
    !question && state?.kind === "model" && state.chat && run.unread.some(({ text }) => text !== undefined);
  if (run.stopped && startsTurn && !canWithdraw) run.stopped = "acted";
}

/** With no `reply`, the call was aborted or has failed, and has read nothing. */
export function noteReply(at: Case, call: string, reply: Reply | undefined): void {
  const { run, lineage } = at;
  const { [call]: kind, ...others } = run.asking;
  if (!kind) return;
  run.asking = others;
  if (!reply) {
    for (const each of lineage)
      each.unread = each.unread.map((it) => ({ ...it, heldBy: it.heldBy.filter((id) => id !== call) }));
    return;
  }
  markRead(lineage, ({ heldBy }) => heldBy.includes(call));

  const { calls = [], finish } = reply;
  const [{ name = "", args = undefined } = {}] = calls.length === 1 && !finish ? calls : [];
  const { to, reason, answer } = isRecord(args) ? args : {};
  const objects =
    name === kind
      ? answer === "objects" || answer === "no" || (answer === "unclear" && kind === "objection")
      : kind === "side" && name === "choose" && to === "$withdraw" && typeof reason === "string";
  if (objects) run.hasObjection = true;
  else if (kind !== "side" || JSON.stringify(calls).includes('"$proceed"')) settleObjection(at);
}

/** Where none is, there is no request to withdraw. Only staff can then bring a write about. */
function isWriteAhead(at: Case): boolean {
  const ahead = statesAhead(at, at.run.state);
  return writingStates(at.machine).some((name) => ahead.has(name));
}

function settleObjection({ lineage }: Case): void {
  for (const run of lineage) run.hasObjection = undefined;
}

function markRead(runs: RunMemory[], isRead: (message: Unread) => boolean): void {
  for (const run of runs) if (run.unread.length > 0) run.unread = run.unread.filter((it) => !isRead(it));
}

function holds(whole: string, text: string | undefined): boolean {
  return text !== undefined && whole.includes(text.slice(0, COMPARED_CHARACTERS));
}
