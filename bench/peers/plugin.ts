import { OpenAIProvider } from "@openai/agents-openai";
import { OpenAIAgentsPlugin } from "@temporalio/openai-agents";

/** For the worker and the client alike. No trace exporter is registered, so nothing leaves the machine. */
export function createPlugin(baseURL: string): OpenAIAgentsPlugin {
  return new OpenAIAgentsPlugin({
    modelProvider: new OpenAIProvider({ baseURL, apiKey: "none", useResponses: false }),
  });
}
