// The free loop: one chat that has every tool.
import { agent } from "stateline";
import { z } from "zod";
import type { Service } from "./corpus.js";
import { instructionsOf, toolsOf } from "./tools.js";

const RULES = "Use only values that the user gave or chose. If a value is missing, use no tool, and ask for it.";

/** With `question`, the runtime asks the user before each write, in those words. Without it the model must. */
export function loopAgent(service: Service, question?: () => string) {
  const writes = service.intents.filter((intent) => intent.is_transactional).map(({ name }) => name);
  const consent = question
    ? `Call ${writes.join(" or ")} once the user wants it and you have its values. The user is then asked to confirm.`
    : `Call ${writes.join(" or ")} only just after you have repeated its values, and the user has said yes to them.`;
  const policies = question && writes.map((name) => [name, { approval: { askUser: true, reason: question } }] as const);
  const tools = toolsOf(service);
  return agent({ name: "loop", input: z.null(), data: z.object({}), output: z.null(), tools }).machine({
    instructions: instructionsOf(service),
    init: () => ({}),
    initial: "chat",
    policies: Object.fromEntries(policies ?? []),
    states: {
      chat: {
        kind: "model",
        chat: true,
        prompt: `${RULES} ${consent} Never repeat a call that has succeeded.`,
        tools: Object.keys(tools),
        timeout: { after: "1d", to: "over" },
      },
      over: { kind: "final", output: () => null },
    },
  });
}
