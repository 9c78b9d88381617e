// The same agents by name, with nothing else in common. `errand` is missing altogether.
import { agent } from "stateline";
import { z } from "zod";

const rewritten = (name: string) =>
  agent({ name, input: z.object({}), data: z.object({ other: z.string() }), output: z.string() }).machine({
    version: "2",
    init: () => ({ other: "" }),
    initial: "elsewhere",
    states: { elsewhere: { kind: "final", output: () => "Nothing happened." } },
  });

export const [tour, payer, parent, hurried, faulty, desk] = [
  "tour",
  "payer",
  "parent",
  "hurried",
  "faulty",
  "desk",
].map(rewritten);
