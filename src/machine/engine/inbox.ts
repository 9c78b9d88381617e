// Messages and events wait here, in order, until a state takes them.
import { bytes, digest } from "../../util/json.js";
import type { InboxItem, Snapshot } from "../format/snapshot.js";
import type { Message } from "../format/transcript.js";
import { LIMITS } from "../format/wire.js";
import { resetStepCount } from "./budget.js";
import type { RunDraft } from "./draft.js";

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

export function deliver(draft: RunDraft, delivery: Delivery, at: number): void {
  const { run } = draft;
  const { name, payload } = delivery;
  if (delivery.id !== undefined) run.seen = [...run.seen, seenKey(delivery)].slice(-LIMITS.seenIds);
  const item: InboxItem = { name, payload, at, size: bytes(payload) };
  if (name !== "message") {
    draft.trace({ type: "event", name, payload });
  } else {
    const text = payload as string;
    draft.trace({ type: "message", text });
    run.userHasSpoken = true;
    const questions = openQuestions(run, at);
    for (const question of questions) {
      question.userAnswer = text;
      if (questions.length > 1) question.otherQuestions = questions.flatMap((it) => (it === question ? [] : it.reason));
    }
    // A message clears the replies, except for questions that are still unanswered.
    run.replies = Object.values(run.approvals).flatMap(({ reader, userAnswer, reason }) =>
      reader !== undefined && userAnswer === undefined ? [reason] : [],
    );
    if (questions.length > 0) return draft.appendAfterRound(userMessage(draft, text, at));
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

function isTimely({ visit }: RunDraft, item: InboxItem): boolean {
  return item.at < (visit.deadline ?? Infinity);
}

export function hasTimelyMessage(draft: RunDraft): boolean {
  return draft.run.inbox.some((item) => item.name === "message" && isTimely(draft, item));
}

/** Moves the wanted messages to the transcript, and says whether there were any. */
export function takeMessages(draft: RunDraft, wanted: (item: InboxItem) => boolean): boolean {
  const taken = draft.run.inbox.filter((item) => item.name === "message" && wanted(item));
  if (taken.length > 0) takeOut(draft, taken);
  return taken.length > 0;
}

/** Takes the oldest item with one of these names. */
export function takeOldest(draft: RunDraft, names: string[]): InboxItem | undefined {
  const item = draft.run.inbox.find(({ name }) => names.includes(name));
  if (!item || !isTimely(draft, item)) return undefined;
  takeOut(draft, [item]);
  return item;
}

function takeOut(draft: RunDraft, items: InboxItem[]): void {
  const taken = new Set(items);
  draft.run.inbox = draft.run.inbox.filter((item) => !taken.has(item));
  for (const { name, payload, at } of items)
    if (name === "message") draft.append(userMessage(draft, payload as string, at));
  resetStepCount(draft.run);
}

function userMessage({ definition }: RunDraft, text: string, at: number): Message {
  const grounds = Object.values(definition?.states ?? {}).some((state) => "grounded" in state);
  return { role: "user", text, ...(grounds && { at }) };
}

/** `duringApproval` holds for one visit only. */
export function forgetApprovalMarks(run: Snapshot): void {
  if (run.inbox.some((item) => item.duringApproval))
    run.inbox = run.inbox.map((item) => ({ ...item, duringApproval: undefined }));
}
