// Web search through a SearXNG instance's JSON API.
import { ToolError } from "stateline/worker";
import { z } from "zod";
import { httpUrl } from "./addresses.js";
import type { Hit } from "./agent.js";
import { downloader } from "./download.js";

const Answer = z.object({
  results: z.array(z.object({ url: z.string().nullish(), title: z.string().nullish(), content: z.string().nullish() })),
});
const REMEDY = "Check SEARXNG_URL, and that `search.formats` in the instance's settings.yml lists json.";

/** The instance may be private, since the operator names it. That does not open it to `fetch`. */
export function searxng(base: string): (query: string, signal: AbortSignal) => Promise<Hit[]> {
  const endpoint = new URL("search", httpUrl(base.replace(/\/?$/, "/")));
  if (endpoint.username || endpoint.password) throw new Error("SEARXNG_URL cannot hold a user name or a password.");
  const download = downloader({ allow: [endpoint.origin] });
  return async (q, signal) => {
    try {
      const { text } = await download(`${endpoint}?${new URLSearchParams({ q, format: "json" })}`, signal);
      const { results } = Answer.parse(JSON.parse(text));
      return results.flatMap(({ url, title, content }) =>
        url ? { url, title: title ?? url, snippet: content ?? "" } : [],
      );
    } catch (error) {
      signal.throwIfAborted();
      throw new ToolError(`${error instanceof ToolError ? error.message : "That was no list of results."} ${REMEDY}`);
    }
  };
}
