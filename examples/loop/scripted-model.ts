// A SCRIPTED stand-in for a model, so that the example runs with no key. It shows nothing about a real model's quality.
import type { Model } from "stateline/worker";

/** Reads the path that the task puts in backticks, else the top folder, and answers with the first lines. */
export const scriptedModel: Model = {
  name: "scripted",
  async generate({ run, messages }) {
    const result = messages.findLast((message) => message.role === "tool");
    if (result) return { text: result.content.split("\n").slice(0, 5).join("\n") || "It is empty." };
    const path = /`(.+?)`/.exec(String(run.data.task))?.[1] ?? ".";
    return { text: "", calls: [{ name: "read", args: { path } }] };
  },
};
