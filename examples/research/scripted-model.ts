// A SCRIPTED stand-in for a model, so that the example runs with no key. It shows nothing about a real model's quality.
// It splits at question marks, reads the first two hits, and quotes their snippets.
import type { Model, ModelReply, ModelRequest } from "stateline/worker";
import { research, survey, type Hit, type Page } from "./agent.js";

const PAGES = 2;

export const scriptedModel: Model = {
  name: "scripted",
  async generate({ run: { state, data }, messages }) {
    const question = String(data.question);
    if (state === "split")
      return call("finish", {
        parts: question
          .trim()
          .split(/(?<=\?)\s+/)
          .slice(0, 6),
      });
    if (state === "gather") return gather(question, messages);
    if (state === "write") {
      const { notes } = research.contract.data.parse(data);
      return { text: notes.map(({ url, text }) => `- "${text}" (${url})`).join("\n") || "Nothing was found." };
    }
    const { findings } = survey.contract.data.parse(data);
    return { text: findings.map((part) => `## ${part.question}\n\n${part.report ?? "Unanswered."}`).join("\n\n") };
  },
};

function gather(question: string, messages: ModelRequest["messages"]): ModelReply {
  const results = messages.filter((message) => message.role === "tool");
  const [searched, last] = [results[0], results.at(-1)];
  if (!searched) return call("search", { query: question });
  const hits: Hit[] = searched.isError ? [] : JSON.parse(searched.content).slice(0, PAGES);
  const tried = results.filter(({ name }) => name === "fetch").length;
  if (last?.name === "fetch" && !last.isError) {
    const page: Page = JSON.parse(last.content);
    // A URL in a quotation would count as a citation.
    const quote = (hits[tried - 1]?.snippet || page.text).replace(/\w+:\/\/\S*/g, "…").replace(/\s+/g, " ");
    return call("note", { url: page.url, text: quote.slice(0, 300) });
  }
  return hits[tried] ? call("fetch", { url: hits[tried].url }) : { text: "I have read enough." };
}

function call(name: string, args: unknown): ModelReply {
  return { text: "", calls: [{ name, args }] };
}
