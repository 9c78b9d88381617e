// One GET, bounded in size, time and where it may go.
import { legacyHookDecode } from "@exodus/bytes/encoding.js";
import sniffEncoding from "html-encoding-sniffer";
import { ToolError } from "stateline/worker";
import { fetch, type Response } from "undici";
import { guardedAgent, httpUrl } from "./addresses.js";

export interface DownloadOptions {
  /** Origins that may be reached although they are private. */
  allow?: readonly string[];
  /** After decompression; 2 MB if left out. */
  maxBytes?: number;
  /** For the whole download, redirects included; 15 seconds if left out. */
  timeoutMs?: number;
}

/** `url` is where the redirects ended, and `type` the media type. Any failure is a `ToolError`. */
export type Download = (url: string, signal?: AbortSignal) => Promise<{ url: string; type: string; text: string }>;

const TEXT = /^text\/|[/+](json|xml)$/;

export function downloader({ allow = [], maxBytes = 2_000_000, timeoutMs = 15_000 }: DownloadOptions = {}): Download {
  const dispatcher = guardedAgent(allow);
  return async (url, signal) => {
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(new Error(`it took over ${timeoutMs} ms`)), timeoutMs);
    try {
      const response = await fetch(httpUrl(url), {
        dispatcher,
        signal: signal ? AbortSignal.any([signal, stop.signal]) : stop.signal,
        headers: { "user-agent": "stateline-research-example" },
      });
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
      const header = (response.headers.get("content-type") ?? "text/html").toLowerCase();
      const type = header.replace(/\s*;.*/, "");
      if (!TEXT.test(type)) throw new Error(`${type} is not text`);
      return { url: response.url, type, text: decode(await readBody(response, maxBytes), header) };
    } catch (error) {
      signal?.throwIfAborted();
      throw new ToolError(`The download failed: ${reasonOf(error)}.`, { code: "download" });
    } finally {
      clearTimeout(timer);
      // Closes the connection of a body that was not read to its end.
      stop.abort();
    }
  };
}

async function readBody({ body }: Response, maxBytes: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > maxBytes) throw new Error(`it is over ${maxBytes} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** As a browser does it: by the byte order mark, else the header, else a `<meta>` tag, else as UTF-8. */
export function decode(bytes: Buffer, contentType = ""): string {
  const transportLayerEncodingLabel = /charset=["']?([\w-]+)/i.exec(contentType)?.[1];
  return legacyHookDecode(bytes, sniffEncoding(bytes, { transportLayerEncodingLabel, defaultEncoding: "UTF-8" }));
}

/** `fetch` hides the reason in `cause`. */
function reasonOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return (error.cause instanceof Error && error.cause.message) || error.message;
}
