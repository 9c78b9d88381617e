// Builds machines with no types in the way, so that tests can also build wrong ones.
import { agent, check, tool, type Agent } from "stateline";
import { z } from "zod";

const echo = { description: "A tool.", input: z.object({ n: z.number().default(0) }), output: z.unknown() };

export const contract = {
  name: "test",
  input: z.object({}),
  data: z.object({
    a: z.string().optional(),
    b: z.number().optional(),
    log: z.array(z.unknown()).default([]),
    any: z.unknown().optional(),
  }),
  output: z.null(),
  events: { ping: z.object({ n: z.number() }), pong: z.null() },
  tools: {
    read: tool({ ...echo, effect: "read" }),
    write: tool({ ...echo, effect: "idempotent" }),
    fire: tool({ ...echo, effect: "once" }),
  },
};

export const end = { kind: "final", output: () => null };

/** The first state is the initial one, and `end` is a final state. */
export function build(states: object, settings: object = {}, changes: object = {}): Agent {
  const machine = { init: () => ({}), initial: Object.keys(states)[0], states: { ...states, end }, ...settings };
  return agent({ ...contract, ...changes }).machine(machine as never);
}

/** What `check` finds, but for its warning that a machine leaves the events of `contract` unused. */
export function problemsOf(machine: Agent) {
  return check(machine).filter(({ code }) => code !== "unhandled-event");
}
