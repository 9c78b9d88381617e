import { agent, tool } from "stateline";
import { z } from "zod";

const contract = { description: "An MCP tool.", output: z.string() };

export const clerk = agent({
  name: "clerk",
  input: z.object({}),
  data: z.object({}),
  output: z.string(),
  tools: {
    read: tool({ ...contract, effect: "read", input: z.object({ path: z.string() }) }),
    write: tool({ ...contract, effect: "once", input: z.object({ path: z.string(), content: z.string() }) }),
    remote: tool({ ...contract, effect: "once", input: z.object({}) }),
    silent: tool({ ...contract, effect: "read", input: z.object({}), timeout: "4s", attempts: 1 }),
  },
}).machine({
  init: () => ({}),
  initial: "work",
  policies: { write: { approval: { reason: "Write it?" } } },
  states: {
    work: { kind: "model", prompt: "Work.", tools: ["read", "write", "remote", "silent"], next: "done" },
    done: { kind: "final", output: () => "done" },
  },
});
