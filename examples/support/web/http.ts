// The page's requests, but for those of the chat, which `useAgentChat` makes.
import { useEffect, useState, type DependencyList } from "react";

const RETRY_MS = 2000;
/** The server answers within 25 s, so a longer silence is a connection that has died. */
const TIMEOUT_MS = 40_000;

/** sentences.ts has the words for each code. */
export class Failure extends Error {
  constructor(readonly code: string) {
    super(code);
  }
}

/** After these failures, the request may have taken effect all the same. */
const DOUBTFUL = ["offline", "unavailable", "internal"];

function failureOf(error: unknown): Failure {
  return error instanceof Failure ? error : new Failure("internal");
}

/** The account whose name the page shows, and what to do when the server no longer takes it. */
export const session: { account?: string; onLost?(): void } = {};

export const fetchAsAccount: typeof fetch = async (url, init) => {
  const headers = new Headers(init?.headers);
  if (session.account) headers.set("x-account", session.account);
  const response = await fetch(url, { ...init, headers });
  if (response.status === 401) session.onLost?.();
  return response;
};

/** Rejects with a `Failure`. */
export async function request<T = void>(url: string, init: RequestInit = {}): Promise<T> {
  const signal = AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(init.signal ? [init.signal] : [])]);
  const offline = () => Promise.reject(new Failure("offline"));
  const headers = { "content-type": "application/json" };
  const response = await fetchAsAccount(url, { ...init, signal, headers }).catch(offline);
  const text = await response.text().catch(offline);
  if (response.ok) return JSON.parse(text || "null");
  const isOurs = response.headers.get("content-type")?.startsWith("application/json");
  throw new Failure(isOurs ? JSON.parse(text).code : "unavailable");
}

export function post(url: string, body: object = {}): Promise<void> {
  return request(url, { method: "POST", body: JSON.stringify(body) });
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Calls `step` again and again while it returns true, and after a pause if it fails. Gives the latest failure. */
export function useRepeat(step: (signal: AbortSignal) => Promise<boolean>, keys: DependencyList): Failure | undefined {
  const [error, setError] = useState<Failure>();
  useEffect(() => {
    const left = new AbortController();
    void (async () => {
      for (let goesOn = true; goesOn && !left.signal.aborted;) {
        try {
          goesOn = await step(left.signal);
          setError(undefined);
        } catch (cause) {
          if (!left.signal.aborted) setError(failureOf(cause));
          await pause(RETRY_MS);
        }
      }
    })();
    return () => (left.abort(), setError(undefined));
  }, keys);
  return error;
}

/** What is at this address, loaded again every few seconds. */
export function usePolled<T>(url: string): { value?: T; error?: Failure } {
  const [loaded, setLoaded] = useState<{ value?: T; error?: Failure }>({});
  useRepeat(
    async (signal) => {
      await request<T>(url, { signal }).then(
        (value) => setLoaded({ value }),
        (cause) => signal.aborted || setLoaded(({ value }) => ({ value, error: failureOf(cause) })),
      );
      await pause(RETRY_MS);
      return true;
    },
    [url],
  );
  return loaded;
}

interface Attempt {
  isBusy: boolean;
  error?: Failure;
  /** An attempt since the last success may have taken effect. A later refusal does not settle that. */
  isInDoubt?: boolean;
}

/** For a button: whether its work is under way, and why it failed. `attempt` says whether it succeeded. */
export function useAttempt() {
  const [state, setState] = useState<Attempt>({ isBusy: false });
  function fail(error: Failure): void {
    setState(({ isInDoubt }) => ({ isBusy: false, error, isInDoubt: isInDoubt || DOUBTFUL.includes(error.code) }));
  }
  function attempt(work: () => Promise<unknown>): Promise<boolean> {
    setState(({ isInDoubt }) => ({ isBusy: true, isInDoubt }));
    return work().then(
      () => (setState({ isBusy: false }), true),
      (cause) => (fail(failureOf(cause)), false),
    );
  }
  return { ...state, attempt };
}
