// The streamable HTTP transport, with each request tied to the call that made it.
import { AsyncLocalStorage } from "node:async_hooks";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { basicAuthorization } from "../util/secrets.js";

interface Watcher {
  /** Drops the request, which would otherwise hold its socket for as long as the server does. */
  signal: AbortSignal;
  /** The SDK does not fail a request whose event stream ends early; it waits for the time-out. */
  onStreamEnd(): void;
}

export const watcher = new AsyncLocalStorage<Watcher | undefined>();

export function httpTransport(address: string, given: Record<string, string> = {}): StreamableHTTPClientTransport {
  const url = new URL(address);
  const headers = new Headers(basicAuthorization(url));
  for (const [name, value] of Object.entries(given)) headers.set(name, value);
  url.username = url.password = "";
  return new StreamableHTTPClientTransport(url, { requestInit: { headers }, fetch: watchedFetch });
}

async function watchedFetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
  // Runs take no notifications, so the standing stream for them is never opened.
  if (init.method === "GET" && !new Headers(init.headers).has("last-event-id")) {
    return new Response(null, { status: 405 });
  }
  const watch = watcher.getStore();
  if (!watch) return fetch(url, init);
  const response = await fetch(url, { ...init, signal: watch.signal });
  if (!response.ok || !response.body || !response.headers.get("content-type")?.includes("text/event-stream")) {
    return response;
  }
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
  // The pause lets the SDK parse the last event, which may be the answer.
  const ended = (): void => void setTimeout(watch.onStreamEnd, 100).unref();
  response.body.pipeTo(writable).then(ended, ended);
  return new Response(readable, response);
}
