// A page's requests. Every failure gets a code, and no request hangs on a connection that has died in silence.
import { messageOf } from "../util/text.js";

/** The server is never silent for over 25 s. */
const SILENCE_MS = 40_000;
/** A request is given time to upload its body at this speed. */
const SLOWEST_BYTES_PER_MS = 20;

/** Why a request failed. Word it for your users from its `code`: its `message` is for developers. */
export interface ChatError extends Error {
  /** More codes may be added. */
  code:
    | "offline"
    | "unauthorized"
    | "not-found"
    | "invalid"
    | "too-large"
    | "rate-limited"
    | "full"
    | "ended"
    | "unheard"
    | "unknown"
    | "unavailable"
    | "internal";
}

/** For an answer that is not the handler's own, such as a proxy's or that of `authorize`. */
const CODES: Record<number, ChatError["code"]> = {
  401: "unauthorized",
  403: "unauthorized",
  404: "not-found",
  413: "too-large",
  429: "rate-limited",
  502: "unavailable",
  503: "unavailable",
  504: "unavailable",
};

class Failure extends Error implements ChatError {
  override readonly name = "ChatError";

  constructor(
    readonly code: ChatError["code"],
    message: string,
    cause?: unknown,
  ) {
    super(message, { cause });
  }
}

export function chatErrorOf(error: unknown): ChatError {
  return error instanceof Failure ? error : new Failure("internal", messageOf(error), error);
}

/** Whether the run may have the input, or may yet get it, as it does when a worker comes back. */
export function leavesDoubt(error: unknown): boolean {
  return ["offline", "unavailable", "internal"].includes(chatErrorOf(error).code);
}

/** Like `fetch`, but it rejects with a `ChatError` unless the status is 2xx. So does reading a body that is cut off. */
export async function request(url: string, init: RequestInit & { body?: string }, send = fetch): Promise<Response> {
  const own = new AbortController();
  const abort = (): void => own.abort();
  let timer = setTimeout(abort, SILENCE_MS + (init.body?.length ?? 0) / SLOWEST_BYTES_PER_MS);
  init.signal?.addEventListener("abort", abort);
  if (init.signal?.aborted) abort();
  function end(): void {
    clearTimeout(timer);
    init.signal?.removeEventListener("abort", abort);
  }
  function lose(cause: unknown): never {
    end();
    throw new Failure("offline", `The connection failed: ${messageOf(cause)}`, cause);
  }

  const response = await send(url, { ...init, signal: own.signal }).catch(lose);
  const { status, headers } = response;
  if (!response.ok) {
    const text = await response.text().catch(lose);
    end();
    const code = headers.get("x-stateline-error") as ChatError["code"] | null;
    throw new Failure(code ?? CODES[status] ?? "internal", text || `The server answered ${status}.`);
  }
  if (status === 204 || !response.body) return (end(), new Response(null, { status }));

  const reader = response.body.getReader();
  const body = new ReadableStream({
    async pull(to) {
      clearTimeout(timer);
      timer = setTimeout(abort, SILENCE_MS);
      const { done, value } = await reader.read().catch(lose);
      if (!done) return to.enqueue(value);
      end();
      to.close();
    },
    cancel: () => (end(), abort()),
  });
  return new Response(body, { status, headers });
}

/** Browsers turn any failure of `response.json()` into a `TypeError`, which would lose the code. */
export async function jsonOf<T>(response: Response): Promise<T> {
  const [reader, decoder] = [response.body?.getReader(), new TextDecoder()];
  let text = "";
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read())
    text += decoder.decode(chunk.value, { stream: true });
  return JSON.parse(text) as T;
}
