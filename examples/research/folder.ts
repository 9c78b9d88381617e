// Search with no service: the documents of a folder, read once and ranked by the rare words that they share with a query.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Hit } from "./agent.js";
import { decode } from "./download.js";
import { extract, type Document } from "./extract.js";
import { canonical } from "./urls.js";

const MAX_FILE_BYTES = 2_000_000;
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

function wordsOf(text: string): string[] {
  // Line by line, because the segmenter slows down on long texts.
  const lines = text.normalize("NFKC").toLowerCase().split("\n");
  return lines.flatMap((line) => [...segmenter.segment(line)].flatMap((part) => (part.isWordLike ? part.segment : [])));
}

export interface Folder {
  search(query: string): Hit[];
  /** Only what was indexed can be read, so no URL leads out of the folder. */
  read(url: string): Document | undefined;
}

/** Takes Markdown, text and HTML files. It follows no links, and skips hidden names and node_modules. */
export function openFolder(root: string): Folder {
  if (!statSync(root, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${root} is not a folder.`);
  const index = [...documentsIn(root, [])].map((document) => {
    const counts = new Map<string, number>();
    for (const word of wordsOf(`${document.title}\n${document.text}`)) counts.set(word, (counts.get(word) ?? 0) + 1);
    return { document, counts };
  });
  if (index.length === 0) throw new Error(`${root} holds no .md, .txt or .html file to search.`);

  return {
    read: (url) => index.find(({ document }) => document.url === canonical(url))?.document,
    search(query) {
      const terms = [...new Set(wordsOf(query))].map((word) => {
        const holders = index.filter(({ counts }) => counts.has(word)).length;
        return { word, weight: Math.log((index.length + 1) / (holders + 0.5)) };
      });
      const scoreOf = (count: (word: string) => number) =>
        terms.reduce((sum, { word, weight }) => sum + weight * Math.log1p(count(word)), 0);
      return best(index, ({ counts }) => scoreOf((word) => counts.get(word) ?? 0)).map(({ document }) => {
        const { url, title, text } = document;
        const parts = best(text.split(/\n\s*\n/), (part) =>
          scoreOf((word) => Number(part.toLowerCase().includes(word))),
        );
        // Prose says more in a few lines than a heading, a table or code does.
        const snippet = parts.find((part) => /^\p{L}/u.test(part)) ?? parts[0] ?? "";
        return { url, title, snippet: snippet.replace(/\s+/g, " ") };
      });
    },
  };
}

/** The items that score at all, best first. */
function best<T>(items: T[], scoreOf: (item: T) => number): T[] {
  const scored = items.map((item) => ({ item, score: scoreOf(item) })).filter(({ score }) => score > 0);
  return scored.sort((a, b) => b.score - a.score).map(({ item }) => item);
}

function* documentsIn(root: string, parents: string[]): Generator<Document> {
  for (const entry of readdirSync(join(root, ...parents), { withFileTypes: true })) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    const names = [...parents, entry.name];
    if (entry.isDirectory()) yield* documentsIn(root, names);
    if (!entry.isFile() || !/\.(md|txt|html?)$/i.test(entry.name)) continue;
    const path = join(root, ...names);
    if (statSync(path).size > MAX_FILE_BYTES) {
      console.warn(`Not searched, because it is over ${MAX_FILE_BYTES} bytes: ${JSON.stringify(path)}`);
      continue;
    }
    const url = canonical(`doc://local/${names.map(encodeURIComponent).join("/")}`);
    yield extract(url, decode(readFileSync(path)), /\.html?$/i.test(entry.name));
  }
}
