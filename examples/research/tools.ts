// The code behind the tools of `research`.
import { implement, ToolError, type Implementation } from "stateline/worker";
import { research, type Hit } from "./agent.js";
import { downloader, type DownloadOptions } from "./download.js";
import { extract, pageOf } from "./extract.js";
import { openFolder } from "./folder.js";
import { searxng } from "./searxng.js";
import { canonical } from "./urls.js";

const MAX_HITS = 8;
const MAX_SNIPPET = 400;

/** Search goes to a SearXNG instance, or else through a folder. */
export type ResearchOptions = DownloadOptions & ({ searxng: string } | { folder: string });

export function researchTools(options: ResearchOptions): Implementation {
  const download = downloader(options);
  const { search, read } =
    "searxng" in options ? { search: searxng(options.searxng), read: () => undefined } : openFolder(options.folder);

  return implement(research, {
    async search({ query }, { signal }) {
      const hits = new Map<string, Hit>();
      for (const hit of await search(query, signal)) {
        const key = canonical(hit.url);
        if (!hits.has(key)) hits.set(key, { ...hit, snippet: hit.snippet.slice(0, MAX_SNIPPET) });
      }
      return [...hits.values()].slice(0, MAX_HITS);
    },
    async fetch({ url }, { signal }) {
      let document = read(url);
      if (!document) {
        const found = await download(url, signal);
        document = extract(canonical(found.url), found.text, found.type.includes("html"));
      }
      if (document.text === "") throw new ToolError("The page has no text. It may need a browser.");
      return pageOf(document);
    },
    // The machine's `onTool` keeps the note in the run's data.
    note: () => "Noted.",
  });
}
