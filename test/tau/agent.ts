import { agent, tool } from "stateline";
import { z } from "zod";

interface Spec {
  function: { name: string; description: string; parameters: object };
}

/** One chat state with every tool, as the conversations were recorded. */
export function retailAgent(policy: string, specs: Spec[]) {
  const tools = Object.fromEntries(
    specs.map(({ function: { name, description, parameters } }) => {
      const effect = /^(get|find|list|calculate|think)/.test(name) ? "read" : "once";
      return [
        name,
        tool({ description, effect, input: z.fromJSONSchema(parameters) as z.ZodObject, output: z.string() }),
      ];
    }),
  );
  const data = z.object({ recording: z.number() });
  return agent({ name: "retail", input: data, data, output: z.null(), tools }).machine({
    instructions: policy,
    init: ({ input }) => input,
    initial: "chat",
    states: {
      chat: {
        kind: "model",
        chat: true,
        prompt: "Help the customer.",
        tools: Object.keys(tools),
        choose: [{ to: "done", description: "The conversation is over." }],
      },
      done: { kind: "final", output: () => null },
    },
  });
}
