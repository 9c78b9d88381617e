// What a run's input would cost at a provider that caches by prefix, from the bodies that reach a server on loopback.
import { simulate } from "stateline/testing";
import { startTarget } from "../../test/support/provider-server.js";
import { workOf, type Form, type Shape } from "./shapes.js";

const CACHED_PRICE = 0.1;

export const WIRES = {
  Responses: { target: "openai responses" },
  "Chat Completions": { target: "openai chat" },
  Claude: { target: "anthropic v3", claude: "claude-opus-5-5" },
} as const;

/** In characters at the full price. */
export async function inputCost(shape: Shape, form: Form, wire: keyof typeof WIRES, stablePrefix: boolean) {
  const { machine, handlers, script } = workOf(shape, form);
  const { target, ...options } = WIRES[wire];
  const server = await startTarget(target, () => script.shift()!, { ...options, stablePrefix });
  try {
    const run = simulate(machine, { input: {}, models: { default: server.model }, tools: [handlers] });
    let status = await run.settled();
    while (status.phase === "waiting_input") status = await run.ask("Please tell me what the next page says.");
    const isWhole = status.phase === "completed" && script.length === 0;
    if (!isWhole || (await run.trace()).some(({ type }) => type === "ignored"))
      throw new Error(`The run of ${shape.name} did not follow its script: ${status.phase}.`);
    return costOf(server.requests.map((body) => partsOf(body, wire === "Claude")));
  } finally {
    server.close();
  }
}

/** In the order in which a provider reads them. Claude's cache of the messages also depends on `tool_choice`. */
export function partsOf(body: string, isClaude: boolean): string[] {
  const withoutMarks = (key: string, value: unknown) => (key === "cache_control" ? undefined : value);
  const { tools, instructions, system, tool_choice, input, messages } = JSON.parse(body, withoutMarks) as Body;
  const parts = [tools, instructions ?? system, isClaude ? tool_choice : undefined, ...(input ?? messages)];
  return parts.map((part) => JSON.stringify(part) ?? "");
}

type Body = Record<"tools" | "instructions" | "system" | "tool_choice", unknown> & {
  input?: unknown[];
  messages: unknown[];
};

/** A request's cached prefix is the most whole parts that it shares with any earlier request. */
function costOf(requests: string[][]): number {
  const sizeOf = (parts: string[]) => parts.join("").length;
  const costs = requests.map((parts, index) => {
    const shared = requests.slice(0, index).map((earlier) => parts.findIndex((part, at) => part !== earlier[at]));
    const cached = Math.max(0, ...shared.map((length) => (length < 0 ? parts.length : length)));
    return sizeOf(parts.slice(0, cached)) * CACHED_PRICE + sizeOf(parts.slice(cached));
  });
  return costs.reduce((sum, cost) => sum + cost);
}
