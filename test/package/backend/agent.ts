import { agent } from "stateline";
import { z } from "zod";

export const leave = agent({
  name: "leave",
  input: z.object({ days: z.int() }),
  data: z.object({ days: z.int() }),
  output: z.object({ granted: z.int() }),
}).machine({
  init: ({ input }) => input,
  initial: "ask",
  states: {
    ask: {
      kind: "approval",
      roles: ["manager"],
      reason: "Leave needs a manager.",
      subject: ({ data }) => data,
      approved: "granted",
      rejected: "refused",
    },
    granted: { kind: "final", output: ({ data }) => ({ granted: data.days }) },
    refused: { kind: "final", outcome: "failed" },
  },
});
