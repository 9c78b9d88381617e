import { expect, inject, test } from "vitest";
import { conversations, hasData, isEmptyResult, play } from "./play.js";

test("recorded GPT-4o conversations play as they were recorded, and one that was tampered with does not", async ({
  skip,
}) => {
  skip(!hasData, "../shared/data/tau-retail is absent");
  const all = conversations().sort((a, b) => a.messages.length - b.messages.length);
  const sample = [
    all.find(({ messages }) => messages.some(isEmptyResult))!,
    all.find(({ ended }) => ended === "transfer")!,
    all.find(({ repeatedCallIds }) => repeatedCallIds)!,
    all.find(({ messages }) => messages.some(({ role, content }) => role === "tool" && content?.startsWith("Error")))!,
    all.find(({ messages }) => messages.some(({ content, tool_calls }) => content && tool_calls))!,
  ];
  const tampered = structuredClone(sample[1]!);
  tampered.messages.find(({ tool_calls }) => tool_calls)!.tool_calls![0]!.function.name = "no_such_tool";

  const results = await play([...sample, tampered], {
    address: inject("address"),
    namespace: inject("namespace"),
    taskQueue: "tau",
  });
  expect(results.pop()!.departures).not.toEqual([]);
  expect(results).toEqual(sample.map(({ id }) => ({ id, departures: [] })));
});
