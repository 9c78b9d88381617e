import { Agent } from "@openai/agents-core";
import { activityAsTool, TemporalOpenAIRunner } from "@temporalio/openai-agents/workflow";
import { MODEL, OPENING, READ } from "../model/tool.js";

export async function reader(task: string, maxTurns: number): Promise<string> {
  const read = activityAsTool(READ, { startToCloseTimeout: "10m", retryPolicy: { maximumAttempts: 5 } });
  const agent = new Agent({ name: "reader", instructions: task, model: MODEL, tools: [read] });
  const options = { maxTurns, runConfig: { tracingDisabled: true } };
  return (await new TemporalOpenAIRunner().run(agent, OPENING, options)).finalOutput ?? "";
}
