// The routes of a chat in the browser, which are the same for both protocols.
import { randomUUID } from "node:crypto";
import type { Region } from "../machine/definition/region.js";
import { whileAdmitted } from "./access.js";
import type { Answer } from "./answers.js";
import { beginsTurn, type Update } from "./conversation.js";
import { asHttpError, codeOf, HttpError, unlessUnstarted } from "./errors.js";
import { readHistory, spanOf } from "./history.js";
import { receive } from "./inputs.js";
import { readJson, requireJson } from "./json.js";
import { userOf, type Handler, type Settings } from "./options.js";
import type { Shown } from "./page.js";
import { eventStream, PRIVATE } from "./responses.js";
import type { PageResult } from "./results.js";
import { noSuchRoute, serve, type Authorized, type Chat, type Route } from "./routes.js";
import { followTurn, historyOf, readBack, startOfTurn, waitFor, withWholeTrace, type Moment } from "./turn.js";

/** Browsers send the whole conversation each time, so a request may be this many times `maxBodyBytes`. */
const RESENT_FACTOR = 20;
const SEND_LESS = "Reload the page, so that it does not send earlier files again, or have it send only what is new.";

export interface Protocol {
  headers: Record<string, string>;
  /** Reads the body of a POST. */
  read(body: unknown): Post;
  /** Writes the current turn again from its start, for the route of the AI SDK that asks for it. */
  resume?(): Writer;
  messagesOf(history: Update[]): unknown[];
  /** More routes below a chat's id. */
  routes?: Record<string, Route>;
}

export interface Post {
  chat: string;
  /** What the page shows, or the end of that. With nothing new in it, the request asks for whatever is under way. */
  messages: Shown[];
  answers: Answer[];
  /** Of the calls that the page has carried out, oldest first. */
  results: PageResult[];
  /** The call whose result is the last thing on the page. */
  lastResult?: string;
  /** It goes with each new message. */
  region: Region;
  /** The questions that the page had been asked, if the request says. */
  questions?: string[];
  /** The browser takes its last message for the run's latest, and wants that one's answer. */
  isRetry?: boolean;
  writer(): Writer;
  /** Where the protocol can replace a page's messages: a writer that begins with this history, and the page's messages of these ids. */
  restate?(history: Update[], kept: string[]): Writer;
}

/** Turns updates into a protocol's events. A string is sent as it is. */
export interface Writer {
  begin(): unknown[];
  write(update: Update): unknown[];
  end(error?: HttpError): unknown[];
}

/** Where a stream begins. With no `moment`, the run has not started. */
interface Start {
  moment?: Moment;
  from: number;
  notice?: string;
}

export function handlerOf(settings: Settings, protocol: Protocol): Handler {
  const limits = { kept: settings.maxBodyBytes, read: RESENT_FACTOR * settings.maxBodyBytes };

  async function root(request: Request, authorized: Authorized): Promise<Response> {
    if (request.method !== "POST") throw noSuchRoute();
    const { value, isPartial } = await readJson(request, limits, SEND_LESS);
    const post = protocol.read(value);
    return authorized(post.chat, (chat) => respond(chat, post, isPartial));
  }

  /** With `isPartial`, parts of the page's messages were dropped, so that a writer cannot send them back. */
  async function respond(chat: Chat, post: Post, isPartial: boolean): Promise<Response> {
    const { moment, from, hasNews, taken, agrees, notice } = await receive(chat, post);
    if (!post.restate || (hasNews && agrees && !isPartial))
      return stream(chat, post.writer(), { moment, from, notice });
    const whole = moment && (await withWholeTrace(chat.run, moment));
    const history = whole ? historyOf(whole, chat.view) : [];
    return stream(chat, post.restate(history, taken), { moment: whole, from: (whole?.status.seq ?? 0) + 1, notice });
  }

  async function resumeTurn(chat: Chat, writer: Writer): Promise<Response> {
    const moment = await readBack(chat.run, (events) => events.some(beginsTurn)).catch(unlessUnstarted(chat.access));
    if (!moment || moment.status.settled) return new Response(null, { status: 204, headers: PRIVATE });
    return stream(chat, writer, { moment, from: startOfTurn(moment) });
  }

  function stream(chat: Chat, writer: Writer, { moment, from, notice }: Start): Response {
    const { request, run, view } = chat;
    const texts = (events: unknown[]): string[] =>
      events.map((it) => (typeof it === "string" ? it : JSON.stringify(it)));
    async function* produce(signal: AbortSignal): AsyncIterable<string> {
      yield* texts(writer.begin());
      try {
        const updates = moment ? whileAdmitted(chat, followTurn(run, view, moment, from, signal)) : [];
        for await (const update of withNotice(updates, notice)) yield* texts(writer.write(update));
        yield* texts(writer.end());
      } catch (error) {
        if (!signal.aborted) yield* texts(writer.end(asHttpError(error, settings.onError)));
      }
    }
    return eventStream(request, produce, protocol.headers);
  }

  async function history(chat: Chat): Promise<Response> {
    const query = new URL(chat.request.url).searchParams;
    const [after, span] = [query.get("after"), spanOf(query)];
    if (after !== null && !(await changesAfter(chat, after)))
      return new Response(null, { status: 204, headers: PRIVATE });
    const found = await readHistory(chat.run, chat.view, span).catch(unlessUnstarted(chat.access));
    if (after !== null) await chat.checkAgain();
    const [messages, state] = [protocol.messagesOf(found?.updates ?? []), found ? chat.view.state(found.status) : null];
    return Response.json({ messages, state, before: found?.before }, { headers: PRIVATE });
  }

  const { resume } = protocol;
  return serve(settings, root, {
    "GET ": history,
    "GET stream": resume && ((chat) => resumeTurn(chat, resume())),
    "POST stop": stop,
    ...protocol.routes,
  });
}

/** The notice opens the answer. It is no part of the run, so a reload shows neither it nor the messages that it names. */
async function* withNotice(updates: AsyncIterable<Update> | Update[], text: string | undefined): AsyncIterable<Update> {
  const notice: Update[] =
    text === undefined ? [] : [{ type: "reply", id: `notice-${randomUUID()}`, text, byStaff: false }];
  for await (const update of updates) yield* update.type === "turn" ? [update] : [...notice.splice(0), update];
  yield* notice;
}

/** Waits for the run to do anything after that version, and says whether it has. */
async function changesAfter({ request, run }: Chat, version: string): Promise<boolean> {
  if (!/^\d{1,15}$/.test(version)) throw new HttpError(400, "invalid", "`after` must be the `version` of a state.");
  return waitFor(request.signal, async (signal) => {
    for await (const _event of run.events({ after: Number(version), signal })) return;
    throw new HttpError(409, "ended", "This conversation has ended.");
  });
}

async function stop({ request, run, access, rate }: Chat): Promise<Response> {
  requireJson(request);
  rate.take(run.id, "stops");
  await run
    .stop({ by: userOf(access) })
    .catch((error: unknown) => (codeOf(error) === "ended" ? 0 : Promise.reject(error)));
  return new Response(null, { status: 204 });
}
