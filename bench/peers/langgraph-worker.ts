// LangGraph's usual agent: a model node and a tool node in a loop, with the SQLite checkpointer.
import { statSync } from "node:fs";
import { join } from "node:path";
import { HumanMessage, SystemMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { END, MessagesDeltaValue, MessagesValue, START, StateGraph, StateSchema } from "@langchain/langgraph";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";
import { z } from "zod";
import type { LangGraphApi } from "../contenders/langgraph.js";
import type { Settings } from "../contenders/types.js";
import { pageOf, taskOf } from "../model/script.js";
import { MODEL, OPENING, READ } from "../model/tool.js";
import { probes } from "../rig/probes.js";
import { serve } from "../rig/serve.js";
import { Database } from "../rig/sqlite.js";

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_/.test(name)) delete process.env[name];

serve<Settings, LangGraphApi>(async ({ modelUrl, folder, taskQueue, delta }) => {
  const read = tool(({ book, page }) => pageOf(book, page), {
    name: READ.name,
    description: READ.description,
    schema: z.object({ book: z.string(), page: z.number() }),
  });
  const model = new ChatOpenAI({ model: MODEL, apiKey: "none", configuration: { baseURL: modelUrl } }).bindTools([
    read,
  ]);
  const file = join(folder, `${taskQueue}.sqlite`);
  const database = new Database(file);
  const graph = new StateGraph(new StateSchema({ messages: delta ? MessagesDeltaValue : MessagesValue }))
    .addNode("model", async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
    .addNode("tools", new ToolNode([read]))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition, ["tools", END])
    .addEdge("tools", "model")
    .compile({ checkpointer: new SqliteSaver(database) });
  let size = 0;

  return {
    ...probes,
    listen: () => undefined,
    async execute(job) {
      const { messages } = await graph.invoke(
        { messages: [new SystemMessage(taskOf(job)), new HumanMessage(OPENING)] },
        { configurable: { thread_id: job.id }, recursionLimit: 2 * job.turns + 2 },
      );
      return messages.at(-1)!.text;
    },
    growth() {
      database.pragma("wal_checkpoint(TRUNCATE)");
      const before = size;
      size = statSync(file).size;
      return size - before;
    },
  };
});
