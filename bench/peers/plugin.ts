import { setTraceProcessors, setTracingDisabled } from "@openai/agents-core";
import { OpenAIProvider } from "@openai/agents-openai";
import { OpenAIAgentsPlugin } from "@temporalio/openai-agents";

/** For the worker and the client alike. */
export function createPlugin(baseURL: string): OpenAIAgentsPlugin {
  setTracingDisabled(true);
  // Workflows send some spans all the same, which the default processor would print.
  setTraceProcessors([]);
  const modelProvider = new OpenAIProvider({ baseURL, apiKey: "none", useResponses: false });
  return new OpenAIAgentsPlugin({ modelProvider });
}
