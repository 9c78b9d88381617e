import { agent } from "stateline";
import { z } from "zod";

export const writer = agent({ name: "writer", input: z.object({}), data: z.object({}), output: z.null() }).machine({
  init: () => ({}),
  initial: "write",
  states: { write: { kind: "model", prompt: "Write.", next: "done" }, done: { kind: "final", output: () => null } },
});
