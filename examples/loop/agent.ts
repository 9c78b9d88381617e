import { agent, tool } from "stateline";
import { z } from "zod";

export const loop = agent({
  name: "loop",
  input: z.object({ task: z.string() }),
  data: z.object({ task: z.string(), answer: z.string().default("") }),
  output: z.string(),
  tools: {
    read: tool({
      description: 'Read a text file or list a folder. "." is the top folder.',
      effect: "read",
      input: z.object({ path: z.string() }),
      output: z.string(),
    }),
  },
}).machine({
  init: ({ input }) => input,
  initial: "work",
  outage: "1h",
  states: {
    work: {
      kind: "model",
      prompt: "Do the task, then answer.",
      tools: ["read"],
      next: { to: "done", update: ({ text }) => ({ answer: text }) },
    },
    done: { kind: "final", output: ({ data }) => data.answer },
  },
});
