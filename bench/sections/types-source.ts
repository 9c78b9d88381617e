// A machine of any size, as a user would write it, for the type checker.

export const IMPORTS = `import { agent, tool } from "stateline";\nimport { z } from "zod";\n`;

/** The kinds of state take turns. Each has functions whose arguments must be inferred. */
const KINDS: ((own: number, next: string) => string)[] = [
  (own, next) => `{
      kind: "model",
      prompt: ({ data }) => \`Look into \${data.orderId}.\`,
      tools: ["tool${own}"],
      onTool: { tool${own}: ({ data, result }) => ({ cents: data.cents + result.amount${own} }) },
      output: z.object({ verdict: z.enum(["yes", "no"]), note: z.string() }),
      update: ({ output }) => ({ note${own}: output.note }),
      next: [{ when: ({ output }) => output.verdict === "yes", to: ${next} }, { to: "refused" }],
    }`,
  (own, next) => `{
      kind: "action",
      tool: "tool${own}",
      args: ({ data }) => ({ orderId: data.orderId, limit${own}: data.cents }),
      update: ({ result }) => ({ cents: result.amount${own} }),
      next: ${next},
      onError: "refused",
    }`,
  (own, next) => `{
      kind: "approval",
      reason: ({ data }) => data.note${own} ?? "Go on?",
      subject: ({ data }) => ({ cents: data.cents }),
      roles: ["finance"],
      approved: ${next},
      rejected: "refused",
    }`,
  (_own, next) => `{
      kind: "wait",
      on: { paid: [{ when: ({ data, payload }) => payload.cents >= data.cents, to: ${next} }, { to: "refused" }] },
      timeout: { after: "2d", to: "refused" },
    }`,
];

/** Two of the states are final. Each round of the kinds has a tool and a data field of its own. */
export function machineSource(size: number): string {
  const steps = Array.from({ length: size - 2 }, (_step, index) => index);
  const roundOf = (index: number) => Math.floor(index / KINDS.length);
  const rounds = [...new Set(steps.map(roundOf))];
  const nextOf = (index: number) => (index + 1 < steps.length ? `"state${index + 1}"` : '"done"');
  const toolOf = (own: number) => `tool${own}: tool({
      description: "A tool.",
      effect: "read",
      input: z.object({ orderId: z.string(), limit${own}: z.int() }),
      output: z.object({ amount${own}: z.int() }),
    })`;

  return `${IMPORTS}
const Order = z.object({ orderId: z.string(), cents: z.int() });

export const large = agent({
  name: "large",
  input: Order,
  data: Order.extend({ ${rounds.map((own) => `note${own}: z.string().optional()`).join(", ")} }),
  output: z.object({ cents: z.int() }),
  events: { paid: z.object({ cents: z.int() }) },
  tools: {
    ${rounds.map(toolOf).join(",\n    ")},
  },
}).machine({
  init: ({ input }) => input,
  initial: "state0",
  states: {
    ${steps.map((index) => `state${index}: ${KINDS[index % KINDS.length]!(roundOf(index), nextOf(index))}`).join(",\n    ")},
    done: { kind: "final", output: ({ data }) => ({ cents: data.cents }) },
    refused: { kind: "final", output: () => ({ cents: 0 }) },
  },
});
`;
}
