// One page's view of one chat, with no framework. The run's history is the only truth: sending never changes what is
// shown of it, and after every answer, failure or doubt it is loaded again.
import type { AbstractChat, FileUIPart, UIMessage } from "ai";
import type { ChatState } from "../http/options.js";
import { waitAfter, withJitter } from "../util/backoff.js";
import { withLatest, type ChatMessage, type Sending } from "./messages.js";
import { Outbox, type Outgoing } from "./outbox.js";
import { chatErrorOf, jsonOf, leavesDoubt, request, type ChatError } from "./requests.js";

const BACKOFF = { initialInterval: 500, backoffCoefficient: 2, maximumInterval: 8000 };
/** Another tab may start the run, and there is no waiting for one that does not exist. */
const UNSTARTED_POLL_MS = 5000;
const ENDED = ["completed", "failed", "cancelled"];

export interface SessionOptions {
  /** The chat's id, which `authorize` gets. */
  id: string;
  /** The handler's `basePath`; "/api/chat" if left out. */
  api?: string;
  /** Sent with each request. */
  headers?: Record<string, string>;
  /** Makes each request, for other credentials or a token that must be renewed. */
  fetch?: typeof fetch;
  /** How many turns are loaded at a time; 50 if left out. */
  turns?: number;
}

/** A confirmation that the user may answer. Once they have, it has the rest until the run has closed it. */
export interface Question extends Sending {
  id: string;
  text: string;
  approved?: boolean;
}

export interface Snapshot {
  history: ChatMessage[];
  /** The user's messages that the history does not have. */
  outgoing: ChatMessage[];
  questions: Question[];
  /** Undefined until it is loaded, and null before the run has started. */
  state?: ChatState | null;
  hasEarlier: boolean;
  hasEnded: boolean;
  error?: ChatError;
}

/** The AI SDK's chat, which reads the stream of an answer. Its transport must get that from `openStream`. */
type Reader = Pick<AbstractChat<UIMessage>, "messages" | "resumeStream" | "error">;

type Input =
  | { to: "messages"; body: { id: string; text: string; files: FileUIPart[]; seen: number } }
  | { to: "confirmations"; body: { question: string; approved: boolean; reason?: string } };

interface Page {
  messages: ChatMessage[];
  state: ChatState | null;
  before?: number;
}

export class ChatSession {
  snapshot: Snapshot = { history: [], outgoing: [], questions: [], hasEarlier: false, hasEnded: false };
  private readonly listeners = new Set<() => void>();
  private readonly outbox = new Outbox<Input>(
    (input, id) => this.deliver(input, id),
    leavesDoubt,
    () => this.publish({}),
  );
  /** Aborts whatever `follow` waits for, so that it loads the history afresh. */
  private round = new AbortController();
  /** Asks for the turns before those that are loaded. */
  private before?: number;

  /** `options` may be replaced, but for the `id` and the `api`. */
  constructor(public options: SessionOptions) {}

  subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  send(id: string, text: string, files: FileUIPart[] = []): void {
    this.outbox.add(id, { to: "messages", body: { id, text, files, seen: this.snapshot.state?.version ?? 0 } });
  }

  confirm = (question: string, approved: boolean, reason?: string): void =>
    this.outbox.add(question, { to: "confirmations", body: { question, approved, reason } });

  retry = (id: string): void => this.outbox.retry(id);

  discard = (id: string): void =>
    this.outbox.remove((it) => it.id === id && it.delivery === "failed" && !mayArrive(it, this.snapshot));

  stop = (): Promise<void> => this.post("stop", {}).catch((error: unknown) => this.report(error));

  loadEarlier = async (): Promise<void> => {
    const { before } = this;
    if (before === undefined) return;
    try {
      const page = await jsonOf<Page>(await this.get(`&before=${before}`));
      if (before !== this.before) return;
      this.before = page.before;
      this.publish({ history: [...page.messages, ...this.snapshot.history], error: undefined });
    } catch (error) {
      this.report(error);
    }
  };

  /** Loads the history now, and does not wait out a pause or a connection that may be dead. */
  refresh = (): void => this.round.abort();

  /** Follows the run until it ends, or until the function that this returns is called. */
  follow(reader: Reader): () => void {
    const left = new AbortController();
    void this.followUntil(left.signal, reader);
    return () => (left.abort(), this.refresh());
  }

  openStream = async (): Promise<Response> => {
    const response = await this.request("/stream", { signal: this.round.signal });
    this.publish({ error: undefined });
    return response;
  };

  /** A stream tells of each move, which the history will have only once it is loaded again. */
  showState(state: ChatState): void {
    if (state.version >= (this.snapshot.state?.version ?? 0)) this.publish({ state });
  }

  private async followUntil(left: AbortSignal, reader: Reader): Promise<void> {
    let [after, failures]: [number | undefined, number] = [undefined, 0];
    while (!left.aborted) {
      const { signal } = (this.round = new AbortController());
      try {
        const state = await this.load(after, signal, reader);
        if (state && ENDED.includes(state.phase)) return this.publish({ hasEnded: true, error: undefined });
        if (state?.settled === false) {
          await reader.resumeStream();
          if (reader.error) throw reader.error;
        } else this.publish({ error: undefined });
        if (state === null) await pause(UNSTARTED_POLL_MS, signal);
        // A run can settle with no event to say so.
        if (state !== undefined || !this.snapshot.state?.settled) after = state?.version;
        failures = 0;
      } catch (error) {
        after = undefined;
        if (signal.aborted) continue;
        if (chatErrorOf(error).code === "ended") return this.publish({ hasEnded: true, error: undefined });
        this.report(error);
        await pause(withJitter(waitAfter(++failures, BACKOFF), Math.random()), signal);
      }
      if (signal.aborted) after = undefined;
    }
  }

  /** With `after` it waits for a later version, and gives undefined if none has come. */
  private async load(after: number | undefined, signal: AbortSignal, reader: Reader): Promise<Snapshot["state"]> {
    const accepted = this.outbox.items.filter(({ delivery }) => delivery === "sent");
    const response = await this.get(after === undefined ? "" : `&after=${after}`, signal);
    if (response.status === 204) return undefined;
    const { messages, state, before } = await jsonOf<Page>(response);
    signal.throwIfAborted();

    const joined = before === undefined ? undefined : withLatest(this.snapshot.history, messages);
    if (!joined) this.before = before;
    reader.messages = [];
    this.publish({ history: joined ?? messages, state });
    // What a guardrail has refused never comes into the history. A run that is held up may have yet to check it.
    const hasReadAll = state?.settled && state.phase !== "blocked" && state.phase !== "paused";
    const isInRun = ({ id, value }: Outgoing<Input>): boolean =>
      value.to === "messages" ? messages.some((it) => it.id === id) : !state?.questions.some((it) => it.id === id);
    this.outbox.remove((it) => isInRun(it) || Boolean(hasReadAll && accepted.includes(it)));
    return state;
  }

  private async deliver({ to, body }: Input, id: string): Promise<void> {
    await this.post(to, to === "messages" ? { ...body, ...browsersRegion() } : body);
    // After the outbox has marked it as sent.
    setTimeout(() => this.outbox.items.some((it) => it.id === id) && this.refresh());
  }

  private get(query: string, signal?: AbortSignal): Promise<Response> {
    return this.request(`?turns=${this.options.turns ?? 50}${query}`, { signal });
  }

  private async post(route: string, body: object): Promise<void> {
    const response = await this.request(`/${route}`, { method: "POST", body: JSON.stringify(body) });
    if (response.status === 204) return;
    // A sign-in page, or a hotel's, answers 200 to anything.
    await response.body?.cancel();
    throw new Error(`The answer was ${response.status}, so it was not the chat handler's. Check \`api\`.`);
  }

  private request(path: string, init: Parameters<typeof request>[1]): Promise<Response> {
    const { api = "/api/chat", id, headers, fetch } = this.options;
    const all = { ...headers, ...(init.body !== undefined && { "content-type": "application/json" }) };
    return request(`${api.replace(/\/$/, "")}/${encodeURIComponent(id)}${path}`, { ...init, headers: all }, fetch);
  }

  private report(error: unknown): void {
    this.publish({ error: chatErrorOf(error) });
  }

  private publish(changes: Partial<Snapshot>): void {
    const { history, state, ...rest } = { ...this.snapshot, ...changes };
    const { items } = this.outbox;
    const progressOf = (item: Outgoing<Input>): Sending =>
      item.delivery === "failed"
        ? { delivery: "failed", error: chatErrorOf(item.error), ...(mayArrive(item, rest) && { mayArrive: true }) }
        : { delivery: item.delivery };
    const outgoing = items.flatMap((item): ChatMessage[] => {
      if (item.value.to !== "messages" || history.some(({ id }) => id === item.id)) return [];
      const { text, files } = item.value.body;
      const parts = [...files, ...(text === "" ? [] : [{ type: "text", text } as const])];
      return [{ id: item.id, role: "user", parts, ...progressOf(item) }];
    });
    const questions = (state?.questions ?? []).map((question): Question => {
      const item = items.find(({ id }) => id === question.id);
      if (item?.value.to !== "confirmations") return question;
      return { ...question, approved: item.value.body.approved, ...progressOf(item) };
    });
    this.snapshot = { ...rest, history, state, outgoing, questions, hasEarlier: this.before !== undefined };
    for (const listener of this.listeners) listener();
  }
}

function mayArrive({ isInDoubt }: Outgoing<Input>, { hasEnded }: Pick<Snapshot, "hasEnded">): boolean {
  return Boolean(isInDoubt) && !hasEnded;
}

function browsersRegion(): { timeZone: string; locale: string } {
  const { timeZone, locale } = Intl.DateTimeFormat().resolvedOptions();
  const { navigator } = globalThis as { navigator?: { language?: string } };
  return { timeZone, locale: navigator?.language ?? locale };
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", () => (clearTimeout(timer), resolve()), { once: true });
  });
}
