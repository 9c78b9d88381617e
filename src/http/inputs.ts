// Passes on what is new in a request, in order. Says where in the trace its answer begins, and what the run has not heard.
import type { Region } from "../machine/definition/region.js";
import type { Status, TraceEvent } from "../machine/definition/types/status.js";
import { messageOf, quote } from "../util/text.js";
import { hasQuestions, sendAnswers, startOfReaction } from "./answers.js";
import { decoded, MAX_ID, type Message } from "./body.js";
import { beginsTurn, isRefusal, messageIdOf } from "./conversation.js";
import { codeOf, HttpError, noSuchChat, refusalOf, unlessUnstarted } from "./errors.js";
import type { Post } from "./handler.js";
import { DROPPED } from "./json.js";
import { contentOf, hearingIn, Page, type Said } from "./page.js";
import { assertAnswered, closingOf, sendResults } from "./results.js";
import type { Chat } from "./routes.js";
import { isScreening, readOn, startOfTurn, withWholeTrace, type Moment } from "./turn.js";

const NAMED_IN_NOTICE = 5;
const EDITED = "A message that has been sent cannot be edited.";
const BEFORE_QUESTION = "It was not taken as your answer to the question.";

export interface Received {
  /** Absent if the run has not started. */
  moment?: Moment;
  from: number;
  /** It held an answer, a result, or a new message that was sent on. */
  hasNews: boolean;
  /** The ids of the new messages that the run has taken. */
  taken: string[];
  /** The page's earlier messages are the run's. */
  agrees: boolean;
  /** Tells the user of messages that the page shows, and that the run has not heard. */
  notice?: string;
}

export async function receive(chat: Chat, post: Post): Promise<Received> {
  const { run, access, rate } = chat;
  const { answers, lastResult, isRetry = false } = post;
  const hasResult = (events: TraceEvent[]): boolean =>
    lastResult === undefined || events.some((it) => it.type === "opened" && it.open.call === lastResult);
  const page = new Page(post.messages);
  const before = await page
    .readRun(run, isRetry, (events) => hasQuestions(events, answers) && hasResult(events))
    .catch(unlessUnstarted(access));
  const known = before?.events ?? [];
  const fresh = page.newMessages(known);

  rate.take(run.id, "messages", fresh.length);
  if (answers.length > 0) await sendAnswers(chat, answers, known);
  const hasResults = await sendResults(chat, post.results, before, fresh.length > 0);
  const hasAnswered = answers.length > 0 || hasResults;
  if (!hasAnswered && fresh.length === 0 && lastResult !== undefined) assertAnswered(chat, known, lastResult);
  const asked = post.questions ?? (before ? page.questionsAsked(before) : []);
  const withheld = await sendInOrder(chat, fresh, post.region, {
    before: before?.status,
    asked,
    hasAnswered,
  });
  const sent = fresh.filter((said) => !withheld.has(said));
  const hasNews = hasAnswered || sent.length > 0;
  if (!before && !hasNews) return { from: 0, hasNews, taken: [], agrees: false };

  const seq = before?.status.seq ?? 0;
  let moment = before && !hasNews ? before : await readOn(run, known);
  // The trace does not name a message that is at the guardrail, or that the guardrail has refused.
  const sentMayHide = isScreening(moment.status) || moment.events.some((it) => it.seq > seq && isRefusal(it));
  const olderMayHide = before !== undefined && isScreening(before.status);
  const mayHide = (said: Said): boolean => (sent.includes(said) ? sentMayHide : olderMayHide && !withheld.has(said));
  // Otherwise the run took it for a repeat of a message that lies further back.
  if (!sentMayHide && sent.map(hearingIn(moment.events)).includes("missing"))
    moment = await withWholeTrace(run, moment);
  const hearing = hearingIn(moment.events);
  const unheard = page
    .latest(known)
    .filter((said) => hearing(said) === "edited" || (hearing(said) === "missing" && !mayHide(said)));

  if (isRetry) assertLatest(moment, page.unanswered.at(-1));
  const repeated = lastResult === undefined ? undefined : closingOf(chat, known, lastResult)?.seq;
  const starts = [answers.length > 0 ? startOfReaction(moment, answers) : undefined, hasResults ? seq + 1 : repeated];
  const from = Math.min(...starts.map((start) => start ?? Infinity));
  return {
    moment,
    from: from === Infinity ? startOfAnswer(moment, page.unanswered, seq) : from,
    hasNews,
    taken: sent.filter((said) => !unheard.includes(said)).map(({ id }) => id),
    agrees: unheard.length === 0 && page.agreesWith(known, fresh),
    notice: noticeOf(unheard, (said) => (hearing(said) === "edited" ? EDITED : withheld.get(said))),
  };
}

/**
 * Returns the messages that it has not sent, each with why. A refusal of the message that the user has just written is
 * thrown instead. That of an earlier one is not, or it would stand in the way of all that follow.
 */
export async function sendInOrder(
  chat: Chat,
  messages: Said[],
  region: Region,
  { before, asked, hasAnswered }: { before?: Status; asked: string[]; hasAnswered: boolean },
): Promise<Map<Said, string>> {
  const withheld = new Map<Said, string>();
  for (const [index, said] of messages.entries()) {
    const isLast = index === messages.length - 1;
    const mayHaveMoved = index > 0 || hasAnswered;
    const status = mayHaveMoved ? await chat.run.status().catch(unlessUnstarted(chat.access)) : before;
    if (status && wouldPassForAnswer(status, isLast ? asked : [])) {
      withheld.set(said, BEFORE_QUESTION);
      continue;
    }
    try {
      await say(chat, { ...(await decoded(said.id, said.content(), chat.settings.maxBodyBytes)), ...region });
    } catch (error) {
      const refusal = refusalOf(error);
      const isItsOwnFault = refusal?.status === 400 || refusal?.status === 413;
      if (!isItsOwnFault || (isLast && !hasAnswered)) throw error;
      withheld.set(said, refusal.message);
    }
  }
  return withheld;
}

/**
 * A message answers whatever question is open. Only the user's last may, and only a question that they had been `asked`:
 * an earlier "yes" may have been meant for another question, or have been taken back by what follows it.
 */
function wouldPassForAnswer(status: Status, asked: string[]): boolean {
  // One that is at the guardrail may be this very message, which must then not be reported as withheld.
  return !isScreening(status) && status.approvals.some(({ id, askUser }) => askUser && !asked.includes(id));
}

export async function say(chat: Chat, { text, ...rest }: Message & { seen?: number }): Promise<void> {
  const send = (): Promise<void> => chat.run.say(text, { ...rest, by: chat.access.by });
  try {
    return await send();
  } catch (error) {
    if (codeOf(error) !== "run-not-found") throw error;
  }
  await startRun(chat);
  await send();
}

/** Starts a run that was not found, if `authorize` allows that. */
export async function startRun({ settings: { client, agent }, access: { start }, run }: Chat): Promise<void> {
  if (!start) throw noSuchChat();
  if (run.id.length > MAX_ID) throw new HttpError(400, "invalid", "The id of this conversation is too long.");
  await client.start(agent, { ...start, id: run.id, stream: true }).catch((cause: unknown) => {
    // Another request has started the run meanwhile, and `authorize` gave it another input or memo.
    if (codeOf(cause) === "conflict") return;
    if (codeOf(cause) !== "invalid") throw cause;
    // The refusal is about the server's own input or memo, which the user must not be told.
    throw new Error(`The \`start\` that \`authorize\` gave was refused: ${messageOf(cause)}`, { cause });
  });
}

function assertLatest(moment: Moment, said: Said | undefined): void {
  const from = startOfTurn(moment);
  const latest = moment.events.find(({ seq }) => seq === from);
  if (latest?.type === "message" && messageIdOf(latest) !== said?.id)
    throw new HttpError(409, "invalid", "An earlier answer cannot be written again. Reload the page to see it.");
}

/** The answer takes in each turn after `seq`, and those just before whose answers the page has not had. */
function startOfAnswer(moment: Moment, unanswered: Said[], seq: number): number {
  const ids = new Set(unanswered.map(({ id }) => id));
  const turns = moment.events.filter(beginsTurn);
  const had = turns.findLastIndex((it) => it.seq <= seq && !(it.type === "message" && ids.has(messageIdOf(it))));
  return Math.min(startOfTurn(moment), turns[had + 1]?.seq ?? Infinity);
}

function noticeOf(unheard: Said[], reasonOf: (said: Said) => string | undefined): string | undefined {
  if (unheard.length === 0) return undefined;
  const lines = unheard.slice(-NAMED_IN_NOTICE).map((said) => {
    const text = contentOf(said)?.text.replaceAll(DROPPED, "…");
    return `${text ? `Your message ${quote(text)}` : "One of your messages"} was not delivered. ${reasonOf(said) ?? ""}`.trim();
  });
  const more = unheard.length - lines.length;
  return [...lines, ...(more > 0 ? [`Nor were ${more} before these.`] : [])].join("\n");
}
