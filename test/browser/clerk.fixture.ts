import { agent, callerTool, tool } from "stateline";
import { z } from "zod";

const Amount = z.object({ amount: z.number() });
const base = { input: z.object({}), data: z.object({}), output: z.null() };
const wire = tool({
  description: "Send money.",
  effect: "idempotent",
  attempts: 20,
  input: Amount,
  output: z.string(),
});
const done = { kind: "final", output: () => null } as const;

/** Learns an amount, waits for `go`, and pays once two people have approved. */
export const clerk = agent({
  ...base,
  name: "clerk",
  data: z.object({ amount: z.number().optional(), note: z.string().optional(), receipt: z.string().optional() }),
  events: { go: z.object({ note: z.string() }), help: z.null() },
  tools: { wire },
}).machine({
  init: () => ({}),
  initial: "talk",
  policies: { wire: { approval: { reason: "Pay it?", roles: ["finance"], quorum: 2 } } },
  on: { help: "desk" },
  meanwhile: { prompt: "Be kind.", show: ["amount"] },
  correctable: ["amount"],
  states: {
    talk: {
      kind: "model",
      chat: true,
      reply: "How much?",
      prompt: "Learn the amount.",
      collect: ["amount"],
      next: "hold",
    },
    hold: { kind: "wait", on: { go: { to: "pay", update: ({ payload }) => payload } } },
    pay: {
      kind: "action",
      requires: ["amount"],
      tool: "wire",
      args: ({ data }) => ({ amount: data.amount }),
      update: ({ result }) => ({ receipt: result }),
      next: "done",
      rejected: "done",
    },
    desk: { kind: "human", roles: ["support"], reason: "The user needs help.", next: "$back" },
    done,
  },
});

/** Its model has a stable prefix, so its prompts stand among the messages. */
export const payer = agent({ ...base, name: "payer", tools: { wire } }).machine({
  init: () => ({}),
  initial: "pay",
  states: {
    pay: { kind: "model", model: "stable", prompt: "Pay.", tools: ["wire"], maxCalls: 1, next: "tip" },
    tip: { kind: "model", model: "stable", prompt: "Tip.", tools: ["wire"], maxCalls: 1, next: "done" },
    done,
  },
});

/** It has no side chat, so a reader is asked about a message that comes before the payment. */
export const teller = agent({ ...base, name: "teller", events: { go: z.null() }, tools: { wire } }).machine({
  init: () => ({}),
  initial: "talk",
  states: {
    talk: { kind: "model", chat: true, reply: "Shall I pay?", prompt: "Chat.", on: { go: "hold" } },
    hold: { kind: "wait", on: { go: "pay" } },
    pay: { kind: "action", tool: "wire", args: () => ({ amount: 1 }), next: "done", rejected: "done" },
    done,
  },
});

declare const missing: string;

export const buggy = agent({ ...base, name: "buggy" }).machine({
  init: () => ({}),
  initial: "greet",
  states: { greet: { kind: "action", reply: () => missing, next: "done" }, done },
});

export const pinger = agent({
  ...base,
  name: "pinger",
  tools: {
    ping: callerTool({ description: "Ping.", effect: "read", input: z.object({ host: z.string() }), output: z.int() }),
  },
}).machine({
  init: () => ({}),
  initial: "ping",
  states: { ping: { kind: "action", tool: "ping", args: () => ({ host: "<b>api</b>" }), next: "done" }, done },
});

export const signer = agent({ ...base, name: "signer" }).machine({
  init: () => ({}),
  initial: "sign",
  states: {
    sign: { kind: "approval", reason: "Sign?", subject: () => "A form", approved: "done", rejected: "done" },
    done,
  },
});

export const team = agent({ ...base, name: "team" }).machine({
  init: () => ({}),
  initial: "collect",
  states: { collect: { kind: "parallel", agent: signer, inputs: () => [{}, {}], next: "done" }, done },
});
