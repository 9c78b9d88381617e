// The log of messages and events. Each stays in it, in order, until a state has taken it; a message until it has its answer.
import type { FileRef } from "../../interfaces/file.js";
import { bytes } from "../../util/json.js";
import { clip, head } from "../../util/text.js";
import { meanwhileOf } from "../definition/inheritance.js";
import { hash } from "../format/keys.js";
import { modelVisit, type Input, type Relayed, type Snapshot } from "../format/snapshot.js";
import { threadOf, type Message } from "../format/transcript.js";
import { LIMITS, OWN_ID } from "../format/wire.js";
import {
  awaitsAnswer,
  isScreening,
  messagesOf,
  nameOf,
  openQuestions,
  questionsOf,
  sizeOf,
  textOf,
  type Delivery,
} from "../view/messages.js";
import { resetStepCount } from "./budget.js";
import { change } from "./data.js";
import type { RunDraft } from "./draft.js";
import { endStanding } from "./standing.js";
import { hearFromUser, noteDelivery } from "./undelivered.js";

type Status = Input["status"];

/** The most files that `scope.files` holds, and their most bytes of JSON. Inline ones travel with every rollover. */
const KEPT_FILES = { count: 100, bytes: 400_000 };
const REFUSED = "(The user sent a message that was refused, so it cannot be shown.)";
/** What a message needs only until it has been checked. */
const FORGOTTEN = { by: undefined, id: undefined, seen: undefined, vote: undefined, isTextChecked: undefined };

export function remember(run: Snapshot, name: string, id: string | undefined): void {
  if (id !== undefined) run.seen = [...run.seen, hash([name, id])].slice(-LIMITS.seenIds);
}

function add(run: Snapshot, given: Delivery & Pick<Input, "at" | "place" | "status">): Input {
  const input = { number: ++run.inputs, ...given, size: sizeOf(given) };
  run.inbox = [...run.inbox, input];
  return input;
}

/** Changes the inputs for which `changes` gives something, and removes those for which it gives null. */
export function edit(run: Snapshot, changes: (input: Input) => Partial<Input> | null | false): void {
  const edited = run.inbox.map((input) => [input, changes(input)] as const);
  if (edited.some(([, it]) => it !== false))
    run.inbox = edited.flatMap(([input, it]) => (it === null ? [] : it ? { ...input, ...it } : input));
}

export function deliver(draft: RunDraft, { region, ...delivery }: Delivery, at: number): void {
  const { run, definition } = draft;
  const { name, payload, by, id } = delivery;
  remember(run, nameOf(delivery), id);
  if (name !== "message") {
    draft.trace({ type: "event", name, payload, ...(by !== undefined && { by }) });
    if (noteDelivery(draft, name, payload)) return;
    return void add(run, { name, payload, at, place: "inbox", status: "unread" });
  }
  const { timeZone = run.region?.timeZone, locale = run.region?.locale } = region ?? {};
  if (timeZone !== run.region?.timeZone || locale !== run.region?.locale)
    change(draft, { region: { timeZone, locale } }, "message");
  // A worker that lacks the agent cannot tell whether it has a guardrail.
  const mustWait = isScreening(run) || !definition || definition.guardrails?.input !== undefined;
  const message = add(run, {
    ...delivery,
    id: id?.startsWith(OWN_ID) ? undefined : id,
    at,
    place: "guardrail",
    status: "unread",
  });
  if (!mustWait) admit(draft, message, payload as string);
}

/** Lets a message be seen, with this text: as the answer to the open questions, or else in the inbox. */
export function admit(draft: RunDraft, { number, files, by, id, at, status, seen }: Input, text: string): void {
  const { run } = draft;
  const { visit } = run;
  draft.trace({ type: "message", text, ...(files && { files }), ...(by !== undefined && { by }), ...(id && { id }) });
  if (files) change(draft, { files: withFiles(run, files) }, "message");
  run.userHasSpoken = true;
  edit(run, (it) => it.number === number && { payload: text, files, place: "inbox", ...FORGOTTEN });
  const questions = status === "unread" ? openQuestions(run, at, seen) : [];
  for (const question of questions) {
    question.userAnswer = { text, messages: [number] };
    if (questions.length > 1) question.otherQuestions = questions.flatMap((it) => (it === question ? [] : it.reason));
  }
  clearReplies(run);
  hearFromUser(draft);
  if (questions.length > 0) takeMessages(draft, (it) => it.number === number, "taken");
  else if (visit.kind === "model" && Object.keys(run.approvals).length > 0)
    visit.hears = [...(visit.hears ?? []), number];
}

/** Keeps only the fact of a message that may not be seen. One such fact is enough. */
export function withhold(run: Snapshot, number: number): void {
  const fact = {
    payload: REFUSED,
    files: undefined,
    ...FORGOTTEN,
    size: 0,
    place: "inbox",
    status: "refused",
  } as const;
  edit(run, (it) => (it.number === number ? fact : it.status === "refused" && null));
}

function withFiles({ files: before = [] }: Snapshot, added: FileRef[]): FileRef[] {
  const files = [...new Map([...before, ...added].map((file) => [file.hash, file])).values()].slice(-KEPT_FILES.count);
  while (files.length > added.length && bytes(files) > KEPT_FILES.bytes) files.shift();
  return files;
}

/** A message clears the replies, except for questions that are still unanswered. */
export function clearReplies(run: Snapshot): void {
  run.replies = questionsOf(run).flatMap(([, { userAnswer, reason }]) => (userAnswer ? [] : reason));
}

/** Whether a side chat has yet to answer the user. */
export function owesAnswer({ run, definition }: RunDraft, isWriteDue = false): boolean {
  return Boolean(run.visit.side ?? (meanwhileOf(definition, run.state) && awaitsAnswer(run, isWriteDue)));
}

/** Moves the wanted messages to the transcript, and returns them. With `status`, those that are there already get it too. */
export function takeMessages(draft: RunDraft, wanted: (input: Input) => boolean, status?: Status): Input[] {
  const { run } = draft;
  const taken = messagesOf(run, "unread", "read", "stopped", "refused").filter(
    (it) => it.place !== "parent" && wanted(it),
  );
  const moved = taken.filter((it) => it.place === "inbox" || (status === "taken" && !isInThread(draft, it)));
  for (const message of moved.flatMap((it) => inTranscript(draft, it))) draft.appendAfterRound(message);
  if (moved.length > 0) resetStepCount(run);
  const chosen = new Set(taken);
  edit(run, (it) => chosen.has(it) && { ...shortened(it), place: "transcript", status: status ?? it.status });
  fold(run, "transcript");
  return moved;
}

/** It may have joined a `fresh` thread, or the reader may have one. One from an earlier format has no time, and no true text. */
function isInThread({ run, transcript }: RunDraft, { payload, at, status }: Input): boolean {
  const messages = [...threadOf(transcript).messages, ...(modelVisit(run)?.aside ?? [])];
  const isIt = (it: Message): boolean => it.role === "user" && (payload as string).startsWith(head(it.text, 200));
  return at === 0 || status === "refused" || messages.some(isIt);
}

function inTranscript({ definition, sentence }: RunDraft, { payload, files, at, status }: Input): Message[] {
  if (status === "refused") return [{ role: "note", text: sentence("refused") }];
  const grounds = Object.values(definition?.states ?? {}).some((state) => "grounded" in state);
  const message = { role: "user", text: payload as string, ...(files && { files }), ...(grounds && { at }) } as const;
  return status === "stopped" ? [message, { role: "note", text: sentence("stopped") }] : [message];
}

/** Outside the inbox only a reader needs the text. One that is cut stays too long for a model to clear. */
export function shortened(input: Pick<Input, "payload" | "files">): Pick<Input, "payload" | "files" | "size"> {
  return { payload: clip(textOf(input), LIMITS.readText + 1), files: undefined, size: 0 };
}

/** Joins the oldest messages of a place into one, so that however many go unanswered, the snapshot stays small. */
function fold(run: Snapshot, place: Input["place"]): void {
  const old = run.inbox.filter((it) => it.place === place && it.status !== "objection").slice(0, -LIMITS.shownMessages);
  if (old.length < 2) return;
  const { status } = old.find((it) => it.status !== "read") ?? old[0]!;
  const joined = { ...shortened({ payload: old.map(textOf).join("\n") }), status };
  edit(run, (it) => (it === old.at(-1) ? joined : old.includes(it) && null));
}

/** The messages that were `taken`, or those of them with these numbers, have had their answer. */
export function markAnswered(run: Snapshot, numbers?: number[]): void {
  edit(run, ({ status, number }) => status === "taken" && (numbers?.includes(number) ?? true) && null);
}

/** Staff have answered the messages so far. Each joins the transcript before that answer, and stays for the next state too. */
export function passOnMessages(draft: RunDraft): void {
  const { run } = draft;
  const kept = messagesOf(run, "unread", "stopped")
    .filter(({ place }) => place !== "parent")
    .map((it): Input => ({ ...it, place: "inbox", status: "read" }));
  takeMessages(draft, ({ status }) => status !== "read", "taken");
  markAnswered(run);
  run.inbox = [...run.inbox, ...kept].sort((a, b) => a.number - b.number);
}

/** They have had none: they are to be answered later, or have been `stopped`. */
export function markUntaken(run: Snapshot, to: Status, numbers?: number[]): void {
  edit(run, ({ status, number }) => status === "taken" && (numbers?.includes(number) ?? true) && { status: to });
}

/** These messages hold no write back any more. Those that still call for an answer stay, for whoever gives it. */
export function markRead(draft: RunDraft, numbers: number[]): void {
  const isRead = ({ number, status }: Input): boolean =>
    numbers.includes(number) && status !== "taken" && status !== "read";
  takeMessages(draft, (it) => isRead(it) && it.status === "stopped");
  edit(draft.run, (it) => isRead(it) && (it.status === "unread" && it.place !== "parent" ? { status: "read" } : null));
}

/** These messages withdraw the request, or may. That stands until an approval or a write has been rejected for it. */
export function addObjection(draft: RunDraft, numbers: number[]): void {
  const { run } = draft;
  const all = run.inbox.filter(({ number, status }) => numbers.includes(number) || status === "objection");
  markRead(
    draft,
    all.map(({ number }) => number),
  );
  const text = shortened({ payload: all.map(textOf).join("\n") });
  add(run, { name: "message", ...text, at: draft.now, place: "transcript", status: "objection" });
  // Otherwise a model could make the same call again, and no person would see it.
  endStanding(draft, "objected");
}

export function receiveRelayed(draft: RunDraft, messages: Relayed[] = []): void {
  const { run, now } = draft;
  if (messages.some(({ status }) => status === "objection")) endStanding(draft, "objected");
  for (const message of messages) add(run, { name: "message", ...message, at: now, place: "parent" });
  fold(run, "parent");
}
