// From a document to the text that a model reads.
import { compile } from "html-to-text";
import type { Page } from "./agent.js";

const MAX_CHARACTERS = 20_000;
const MAX_TITLE = 200;

const limits = { maxDepth: 200 };
const bodyOf = compile({
  wordwrap: false,
  limits,
  selectors: [
    { selector: "a", options: { ignoreHref: true } },
    { selector: "table", format: "dataTable", options: { uppercaseHeaderCells: false } },
    ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, options: { uppercase: false } })),
    ...["title", "img", "svg", "nav", "footer", "template"].map((selector) => ({ selector, format: "skip" })),
  ],
});
const titleOf = compile({
  wordwrap: false,
  limits: { ...limits, maxBaseElements: 1 },
  baseElements: { selectors: ["title"], returnDomByDefault: false },
});

export interface Document {
  url: string;
  title: string;
  text: string;
}

export function extract(url: string, content: string, isHtml: boolean): Document {
  const title = isHtml ? titleOf(content) : /^# (.+)/m.exec(content)?.[1];
  return { url, title: (title?.trim() || url).slice(0, MAX_TITLE), text: (isHtml ? bodyOf(content) : content).trim() };
}

export function pageOf({ text, ...source }: Document): Page {
  return { ...source, text: text.slice(0, MAX_CHARACTERS), truncated: text.length > MAX_CHARACTERS };
}
