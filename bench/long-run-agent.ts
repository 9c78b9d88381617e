import { agent, tool } from "stateline";
import { z } from "zod";

/** One tool loop that goes on until the model gives a plain answer. */
export const reader = agent({
  name: "reader",
  input: z.object({}),
  data: z.object({ pages: z.number() }),
  output: z.number(),
  tools: {
    read: tool({
      description: "Read a page.",
      effect: "read",
      input: z.object({ page: z.number() }),
      output: z.string(),
    }),
  },
}).machine({
  init: () => ({ pages: 0 }),
  initial: "reading",
  maxSteps: 1_000_000,
  states: {
    reading: {
      kind: "model",
      prompt: "Read every page.",
      tools: ["read"],
      onTool: { read: ({ data }) => ({ pages: data.pages + 1 }) },
      next: "done",
    },
    done: { kind: "final", output: ({ data }) => data.pages },
  },
});
