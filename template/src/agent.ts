// This module runs in Temporal's workflow sandbox, so it holds definitions only. The tools' code is in setup.ts.
import { agent, tool } from "stateline";
import { z } from "zod";

const SIGN_OFF_ABOVE_DOLLARS = 100;

const Claim = z.object({
  purpose: z.string().describe("What the money was spent on."),
  dollars: z.number().positive(),
});

export const expense = agent({
  name: "expense",
  input: z.object({ text: z.string() }),
  data: z.object({ text: z.string(), claim: Claim.optional(), receipt: z.string().optional() }),
  output: z.object({ paid: z.boolean(), receipt: z.string().optional() }),
  tools: {
    pay: tool({
      description: "Pay a claim.",
      effect: "idempotent",
      input: Claim,
      output: z.object({ receipt: z.string() }),
    }),
  },
}).machine({
  init: ({ input }) => ({ text: input.text }),
  initial: "read",
  states: {
    // The model reads the claim. Code decides where it goes.
    read: {
      kind: "model",
      prompt: "Read the expense claim in `text`. Say what it is for, and how much it is.",
      output: Claim,
      update: ({ output }) => ({ claim: output }),
      next: [{ to: "signOff", when: ({ output }) => output.dollars > SIGN_OFF_ABOVE_DOLLARS }, { to: "pay" }],
    },
    signOff: {
      kind: "approval",
      requires: ["claim"],
      roles: ["manager"],
      reason: ({ data }) => `$${data.claim.dollars} is above $${SIGN_OFF_ABOVE_DOLLARS}.`,
      subject: ({ data }) => data.claim,
      timeout: { after: "3d", to: "declined" },
      approved: "pay",
      rejected: "declined",
    },
    pay: {
      kind: "action",
      requires: ["claim"],
      tool: "pay",
      args: ({ data }) => data.claim,
      update: ({ result }) => ({ receipt: result.receipt }),
      next: "paid",
    },
    paid: { kind: "final", output: ({ data }) => ({ paid: true, receipt: data.receipt }) },
    declined: { kind: "final", output: () => ({ paid: false }) },
  },
});
