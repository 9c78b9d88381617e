// Messages and events wait here, in order, until a state takes them.
import { bytes, digest } from "../json.js";
import type { InboxItem, Snapshot } from "../snapshot.js";
import type { Message } from "../transcript.js";
import { LIMITS } from "../wire.js";
import { noteProgress } from "./limits.js";
import type { Turn } from "./turn.js";

export interface Delivery {
  name: string;
  payload: unknown;
  id?: string;
}

function seenKey({ name, id }: Delivery): string {
  return digest([name === "message", id]);
}

export function isRepeat(run: Snapshot, delivery: Delivery): boolean {
  return delivery.id !== undefined && run.seen.includes(seenKey(delivery));
}

export function deliver(turn: Turn, delivery: Delivery, at: number): void {
  const { run } = turn;
  const { name, payload } = delivery;
  if (delivery.id !== undefined) run.seen = [...run.seen, seenKey(delivery)].slice(-LIMITS.seenIds);
  const item: InboxItem = { name, payload, at, size: bytes(payload) };
  if (name !== "message") {
    turn.note({ type: "event", name, payload });
  } else {
    const text = payload as string;
    turn.note({ type: "message", text });
    run.userHasSpoken = true;
    const questions = openQuestions(run, at);
    for (const question of questions) {
      question.userAnswer = text;
      if (questions.length > 1) question.otherQuestions = questions.flatMap((it) => (it === question ? [] : it.reason));
    }
    // A message that was sent before a question does not hide it.
    run.replies = Object.values(run.approvals).flatMap(({ reader, userAnswer, reason }) =>
      reader !== undefined && userAnswer === undefined ? [reason] : [],
    );
    if (questions.length > 0) return turn.interject(userMessage(turn, text, at));
    if (Object.values(run.approvals).some(({ call }) => call !== undefined)) item.duringApproval = true;
  }
  run.inbox = [...run.inbox, item];
}

/** The `askUser` approvals that a message sent at this time answers. */
export function openQuestions(run: Snapshot, at: number): Snapshot["approvals"][string][] {
  return Object.values(run.approvals).filter(
    ({ reader, userAnswer, requestedAt, deadline = Infinity }) =>
      reader !== undefined && userAnswer === undefined && requestedAt < at && at < deadline,
  );
}

function isTimely({ visit }: Turn, item: InboxItem): boolean {
  return item.at < (visit.deadline ?? Infinity);
}

export function hasTimelyMessage(turn: Turn): boolean {
  return turn.run.inbox.some((item) => item.name === "message" && isTimely(turn, item));
}

/** Moves the wanted messages to the transcript, and says whether there were any. */
export function takeMessages(turn: Turn, wanted: (item: InboxItem) => boolean): boolean {
  const taken = turn.run.inbox.filter((item) => item.name === "message" && wanted(item));
  if (taken.length > 0) takeOut(turn, taken);
  return taken.length > 0;
}

/** Takes the oldest item with one of these names. */
export function takeOldest(turn: Turn, names: string[]): InboxItem | undefined {
  const item = turn.run.inbox.find(({ name }) => names.includes(name));
  if (!item || !isTimely(turn, item)) return undefined;
  takeOut(turn, [item]);
  return item;
}

function takeOut(turn: Turn, items: InboxItem[]): void {
  const taken = new Set(items);
  turn.run.inbox = turn.run.inbox.filter((item) => !taken.has(item));
  for (const { name, payload, at } of items)
    if (name === "message") turn.append(userMessage(turn, payload as string, at));
  noteProgress(turn.run);
}

function userMessage({ definition }: Turn, text: string, at: number): Message {
  const grounds = Object.values(definition?.states ?? {}).some((state) => "grounded" in state);
  return { role: "user", text, ...(grounds && { at }) };
}

/** A new visit has no claim on messages that came during an earlier one's approvals. */
export function forgetApprovalMarks(run: Snapshot): void {
  if (run.inbox.some((item) => item.duringApproval))
    run.inbox = run.inbox.map((item) => ({ ...item, duringApproval: undefined }));
}
