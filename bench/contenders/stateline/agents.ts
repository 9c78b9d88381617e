import { agent, tool } from "stateline";
import { z } from "zod";
import { READ } from "../../model/tool.js";

const Input = z.object({ task: z.string(), needsApproval: z.boolean() });

/** One tool loop that goes on until the model answers. It shows the model no data, as the other contenders have none. */
export const reader = agent({
  name: "reader",
  input: Input,
  data: Input.extend({ answer: z.string() }),
  output: z.string(),
  tools: {
    read: tool({
      description: READ.description,
      effect: "read",
      input: z.object({ book: z.string(), page: z.number() }),
      output: z.string(),
    }),
  },
}).machine({
  init: ({ input }) => ({ ...input, answer: "" }),
  initial: "reading",
  maxSteps: 1_000_000,
  states: {
    reading: {
      kind: "model",
      prompt: ({ data }) => data.task,
      tools: ["read"],
      show: [],
      update: ({ text }) => ({ answer: text }),
      next: [{ when: ({ data }) => data.needsApproval, to: "review" }, { to: "done" }],
    },
    review: {
      kind: "approval",
      reason: "Send this answer?",
      subject: ({ data }) => data.answer,
      timeout: { after: "2d", to: "refused" },
      approved: "done",
      rejected: "refused",
    },
    done: { kind: "final", output: ({ data }) => data.answer },
    refused: { kind: "final", outcome: "failed" },
  },
});
