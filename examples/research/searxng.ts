// Web search through a SearXNG instance's JSON API.
import { ToolError } from "stateline/worker";
import { z } from "zod";
import { httpUrl } from "./addresses.js";
import type { Hit } from "./agent.js";
import { downloader } from "./download.js";

const Answer = z.object({
  results: z.array(z.object({ url: z.string().nullish(), title: z.string().nullish(), content: z.string().nullish() })),
  /** Each is an engine's name and what went wrong. */
  unresponsive_engines: z.array(z.array(z.string())).catch([]),
});
const REMEDY = "Check SEARXNG_URL, and that `search.formats` in the instance's settings.yml lists json.";

/** The instance may be private, since the operator names it. That does not open it to `fetch`. */
export function searxng(base: string): (query: string, signal: AbortSignal) => Promise<Hit[]> {
  const endpoint = new URL("search", httpUrl(base.replace(/\/?$/, "/")));
  if (endpoint.username || endpoint.password) throw new Error("SEARXNG_URL cannot hold a user name or a password.");
  const download = downloader({ allow: [endpoint.origin] });
  async function ask(q: string, signal: AbortSignal): Promise<z.output<typeof Answer>> {
    try {
      const { text } = await download(`${endpoint}?${new URLSearchParams({ q, format: "json" })}`, signal);
      return Answer.parse(JSON.parse(text));
    } catch (error) {
      signal.throwIfAborted();
      throw new ToolError(`${error instanceof ToolError ? error.message : "That was no list of results."} ${REMEDY}`);
    }
  }
  return async (q, signal) => {
    const { results, unresponsive_engines: silent } = await ask(q, signal);
    // It is no `ToolError`, so the search is tried again.
    if (results.length === 0 && silent.length > 0)
      throw new Error(`The search engines did not answer: ${silent.map((engine) => engine.join(": ")).join("; ")}.`);
    return results.flatMap(({ url, title, content }) =>
      url ? { url, title: title ?? url, snippet: content ?? "" } : [],
    );
  };
}
