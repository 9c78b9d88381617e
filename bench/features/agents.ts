// One small agent for each feature that is timed. This file is copied into a project, so it imports only packages.
import { agent, tool } from "stateline";
import { memory } from "stateline/memory";
import { z } from "zod";

const Count = z.object({ count: z.int() });
const Item = z.object({ to: z.string(), cents: z.int() });
const pay = tool({ description: "Pay.", effect: "idempotent", input: Item, output: z.null() });
const counted = { input: Count, data: Count.extend({ done: z.int() }), output: z.int() };
const begin = ({ input }: { input: { count: number } }) => ({ ...input, done: 0 });
const oneMore = ({ data }: { data: { done: number } }) => ({ done: data.done + 1 });
const hasMore = ({ data }: { data: { count: number; done: number } }) => data.done < data.count;
const end = { kind: "final", output: ({ data }: { data: { done: number } }) => data.done } as const;
const itemOf = (index: number) => ({ to: `vendor ${index}`, cents: 100 + index });

export const chat = agent({ name: "chat", input: z.null(), data: z.object({}), output: z.null() }).machine({
  init: () => ({}),
  initial: "talk",
  onCancel: "end",
  states: { talk: { kind: "model", chat: true, prompt: "Help." }, end: { kind: "final", output: () => null } },
});

export const leaf = agent({ name: "leaf", ...counted }).machine({
  init: begin,
  initial: "think",
  states: { think: { kind: "model", prompt: "Sum it up.", update: oneMore, next: "end" }, end },
});

export const parent = agent({ name: "parent", ...counted }).machine({
  init: begin,
  initial: "share",
  states: {
    share: {
      kind: "parallel",
      agent: leaf,
      inputs: ({ data }) => Array.from({ length: data.count }, (_item, count) => ({ count })),
      update: ({ results }) => ({ done: results.reduce((sum, it) => sum + it, 0) }),
      next: "end",
    },
    end,
  },
});

/** Each payment has an approval of its own. */
export const signer = agent({ name: "signer", ...counted, tools: { pay } }).machine({
  init: begin,
  initial: "pay",
  onCancel: "end",
  policies: { pay: { approval: { reason: "Pay?", roles: ["finance"] } } },
  states: {
    pay: {
      kind: "action",
      tool: "pay",
      args: ({ data }) => itemOf(data.done),
      update: oneMore,
      next: [{ when: hasMore, to: "pay" }, { to: "end" }],
    },
    end,
  },
});

/** One approval covers a list of payments, and the gate holds each to that list. */
export const payer = agent({
  name: "payer",
  ...counted,
  data: counted.data.extend({ items: z.array(Item) }),
  tools: { pay },
}).machine({
  init: ({ input }) => ({ ...input, done: 0, items: Array.from({ length: input.count }, (_item, it) => itemOf(it)) }),
  initial: "review",
  maxSteps: 1_000_000,
  states: {
    review: { kind: "approval", reason: "Pay?", subject: ({ data }) => data.items, approved: "pay", rejected: "end" },
    pay: {
      kind: "action",
      tool: "pay",
      args: ({ data }) => data.items[data.done]!,
      update: oneMore,
      next: [{ when: hasMore, to: "pay" }, { to: "end" }],
    },
    end,
  },
});

export const notes = memory({ scope: ["user"] });

/** Stores notes, and then looks for the last one. */
export const keeper = agent({ name: "keeper", ...counted, tools: notes.tools }).machine({
  init: begin,
  initial: "remember",
  maxSteps: 1_000_000,
  states: {
    remember: {
      kind: "action",
      tool: "remember",
      args: ({ data }) => ({ note: `The guest asked for room ${data.done + 1000}.` }),
      update: oneMore,
      next: [{ when: hasMore, to: "remember" }, { to: "recall" }],
    },
    recall: {
      kind: "action",
      tool: "recall",
      args: ({ data }) => ({ query: `room ${data.done + 999}` }),
      next: [
        { when: ({ data, result }) => Boolean(result.notes[0]?.text.includes(`${data.done + 999}`)), to: "end" },
        { to: "lost" },
      ],
    },
    lost: { kind: "final", outcome: "failed", reason: "The note was not found." },
    end,
  },
});
