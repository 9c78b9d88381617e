// A SCRIPTED stand-in for a model, so that the example runs with no key. It shows nothing about a real model's quality.
import type { Model, ModelRequest } from "stateline/worker";

/** Runs the statements that it is given for a run, whatever their results, and then submits if it may. */
export function replayModel(statementsOf: (run: ModelRequest["run"]) => readonly string[]): Model {
  return {
    name: "scripted",
    async generate({ run, messages, tools }) {
      const sql = statementsOf(run)[messages.filter(({ role }) => role === "tool").length];
      if (sql !== undefined) return { text: "", calls: [{ name: "execute", args: { sql } }] };
      if (!tools.some(({ name }) => name === "choose")) return { text: "That is my answer." };
      return { text: "", calls: [{ name: "choose", args: { to: "end", reason: "The script has ended." } }] };
    },
  };
}

export const SAMPLE_QUESTION = "Which author has the most books on loan?";

const SCRIPTS = new Map([
  [
    SAMPLE_QUESTION,
    [
      "DESCRIBE loans",
      "SELECT author FROM loans WHERE returned IS NULL GROUP BY author ORDER BY count(*) DESC LIMIT 1",
      "DESCRIBE books",
      "SELECT author FROM loans JOIN books ON books.id = book WHERE returned IS NULL GROUP BY author ORDER BY count(*) DESC LIMIT 1",
    ],
  ],
  ["How many books are there?", ["DESCRIBE books", "SELECT count(*) FROM books"]],
  [
    "Which books have never been lent?",
    ["DESCRIBE loans", "DESCRIBE books", "SELECT title FROM books WHERE id NOT IN (SELECT book FROM loans)"],
  ],
]);

export const scriptedModel = replayModel(({ data }) => SCRIPTS.get(String(data.question)) ?? []);
