// What an update, and any other function that takes no argument, may return.
import { agent, tool } from "stateline";
import { z } from "zod";
const claim = agent({
  name: "a",
  tools: {
    t: tool({
      description: "",
      effect: "read",
      input: z.object({ e: z.enum(["p", "q"]), l: z.array(z.string()) }),
      output: z.null(),
    }),
  },
  input: z.null(),
  data: z.object({ n: z.number(), status: z.enum(["new", "filed"]), l: z.array(z.enum(["x"])).default([]) }),
  output: z.object({ k: z.enum(["a", "b"]) }),
});
const child = agent({ name: "k", input: z.object({ e: z.enum(["p"]) }), data: z.object({}), output: z.null() }).machine(
  { init: () => ({}), initial: "e", states: { e: { kind: "final", output: () => null } } },
);
claim.machine({
  init: () => ({ n: 1, status: "new" }),
  initial: "s",
  states: {
    s: { kind: "action", update: () => ({ status: "filed" }), next: "t" },
    t: {
      kind: "action",
      update: ({ data }) => ({ status: "filed", n: data.n }),
      next: { to: "u", update: () => ({ status: "filed", l: ["x"] }) },
    },
    end: { kind: "final", output: () => ({ k: "a" }) },
    u: { kind: "action", tool: "t", args: () => ({ e: "p", l: [] }), update: () => ({ l: ["x"] }), next: "end" },
    c: { kind: "child", agent: child, input: () => ({ e: "p" }), next: "u" },
    p: { kind: "parallel", agent: child, inputs: () => [{ e: "p" }], next: "u" },
    e: { kind: "action", next: { to: "u", update: ({ data }) => ({ n: data.n + 1 }) } },
    w: {
      kind: "wait",
      on: { message: { to: "u", update: () => ({ status: "new" }) } },
      timeout: { after: "1s", to: "u", update: () => ({ status: "new" }) },
    },
    m: {
      kind: "model",
      prompt: "",
      tools: ["t"],
      onTool: { t: () => ({ status: "new" }) },
      choose: [{ to: "u", description: "", update: () => ({ status: "new" }) }],
      update: () => ({ status: "new" }),
      next: "u",
    },
  },
});
claim.machine({
  init: () => ({ n: 1, status: "new" }),
  initial: "s",
  states: {
    // @ts-expect-error no such field
    s: { kind: "action", update: () => ({ n: 1, waht: "x" }), next: "t" },
    // @ts-expect-error no such field
    t: { kind: "action", update: ({ data }) => ({ n: data.n, waht: "x" }), next: "u" },
    // @ts-expect-error no such field
    u: { kind: "action", next: { to: "end", update: ({ data }) => ({ n: data.n, waht: "x" }) } },
    // @ts-expect-error no such field
    v: { kind: "action", next: { to: "end", update: () => ({ n: 1, waht: "x" }) } },
    // @ts-expect-error no such option
    w: { kind: "action", next: "end", timout: "1s" },
    // @ts-expect-error no such option
    x: { kind: "action", next: { to: "end", updat: () => ({}) } },
    end: { kind: "final", outcome: "failed" },
  },
});
claim.machine({
  init: () => ({ n: 1, status: "new" }),
  initial: "s",
  states: {
    s: {
      kind: "action",
      // @ts-expect-error no such field, as the only mistake
      next: [{ to: "s", when: ({ now }) => now > 0, update: ({ now }) => ({ n: now, waht: "x" }) }, { to: "s" }],
    },
  },
});
claim.machine({
  init: () => ({ n: 1, status: "new" }),
  initial: "s",
  // @ts-expect-error no such option, as the only mistake
  states: { s: { kind: "action", next: "s", timout: "1s" } },
});
