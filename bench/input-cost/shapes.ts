// The same work as a machine of several states and as one loop, each with the turns of a scripted model.
import { agent, tool, type Agent } from "stateline";
import { implement } from "stateline/worker";
import { z } from "zod";
import type { Turn } from "../../test/support/provider-server.js";

export interface Shape {
  name: string;
  states: number;
  /** Of each visit. In a chat, each turn answers a message. */
  turns: number;
  resultBytes: number;
  /** Of each state; one if left out. */
  tools?: number;
  /** How often the run goes through all the states; once if left out. */
  rounds?: number;
  chat?: true;
  /** Each result is also noted in the data. */
  notes?: true;
  /** Each state shows a field that the others may not see. */
  apart?: true;
}

/** The first has the targets. The others show what holds elsewhere. */
export const SHAPES: Shape[] = [
  { name: "6 states of 5 turns of 2 KB", states: 6, turns: 5, resultBytes: 2000 },
  { name: "3 states of 20 turns of 8 KB, compacted", states: 3, turns: 20, resultBytes: 8000 },
  {
    name: "2 states, 5 times round, changing the data",
    states: 2,
    turns: 3,
    resultBytes: 1000,
    rounds: 5,
    notes: true,
  },
  { name: "12 states of 3 tools and 1 turn of 200 B", states: 12, turns: 1, resultBytes: 200, tools: 3 },
  { name: "5 chat states of 4 messages", states: 5, turns: 4, resultBytes: 500, chat: true },
  { name: "6 states that each show another field", states: 6, turns: 5, resultBytes: 2000, apart: true },
];

export type Form = "loop" | "shared" | "scratch";

const range = (length: number) => Array.from({ length }, (_item, index) => index);
const promptOf = (part: number) =>
  `Work on part ${part} of the report. Read its pages with the tools, compare them with what you know so far, and note ` +
  "what matters to the customer. Do not guess a figure that you have not read. When you have enough, give your finding.";

export function workOf(shape: Shape, form: Form) {
  const { states: count, turns, resultBytes, tools: toolCount = 1, rounds = 1, chat, notes, apart } = shape;
  const parts = range(count);
  const toolsOf = (part: number) => range(toolCount).map((index) => `read_${part}_${index}`);
  const names = parts.flatMap(toolsOf);
  const contractOf = (name: string) =>
    tool({
      description: `Read one page of the source ${name}, by its number. The first page is 1.`,
      effect: "read",
      input: z.object({ page: z.int().describe("The page's number.") }),
      output: z.string(),
    });
  const noteRead = ({ data, args }: { data: { read: number[] }; args: { page: number } }) => ({
    read: [...data.read, args.page],
  });
  const stateOf = (prompt: string, tools: string[], finding: string) => ({
    kind: "model",
    prompt,
    tools,
    chat,
    output: z.object({ [finding]: z.string() }),
    onTool: Object.fromEntries(notes ? tools.map((name) => [name, noteRead]) : []),
  });
  const again = ({ visits }: { visits: Record<string, number> }) => visits.s0! < rounds;
  const states =
    form === "loop"
      ? [{ ...stateOf(parts.map(promptOf).join("\n\n"), names, "finding"), next: "end" }]
      : parts.map((part) => ({
          ...stateOf(promptOf(part), toolsOf(part), `finding${part}`),
          context: form,
          ...(apart && { show: [`source${part}`] }),
          next: part < count - 1 ? `s${part + 1}` : [{ to: "s0", when: again }, { to: "end" }],
        }));
  const sources = apart ? parts.map((part) => `source${part}`) : [];
  const machine: Agent = agent({
    name: "report",
    input: z.object({}),
    data: z.object({ read: z.array(z.int()), ...Object.fromEntries(sources.map((name) => [name, z.string()])) }),
    output: z.null(),
    tools: Object.fromEntries(names.map((name) => [name, contractOf(name)])),
  }).machine({
    init: () => ({ read: [], ...Object.fromEntries(sources.map((name) => [name, `The archive's ${name}.`])) }),
    instructions: "You write reports for the customers of a library.",
    initial: "s0",
    maxSteps: 1000,
    states: {
      ...Object.fromEntries(states.map((state, part) => [`s${part}`, state])),
      end: { kind: "final", output: () => null },
    },
  } as never);

  let page = 0;
  const finish = (finding: string): Turn => ({
    calls: [{ name: "finish", args: { [finding]: "The figures agree." } }],
  });
  const visit = (part: number): Turn[] => [
    ...range(turns).flatMap((): Turn[] => [
      { calls: [{ name: toolsOf(part)[0]!, args: { page: ++page } }] },
      ...(chat ? [{ text: [`Page ${page} says that the figures agree. `.repeat(5)] }] : []),
    ]),
    ...(form === "loop" ? [] : [finish(`finding${part}`)]),
  ];
  const script = [
    ...range(rounds).flatMap(() => parts.flatMap(visit)),
    ...(form === "loop" ? [finish("finding")] : []),
  ];
  const read = ({ page }: { page: number }) => `Page ${page}.`.padEnd(resultBytes, " Some more words.");
  const handlers = implement(machine, Object.fromEntries(names.map((name) => [name, read])) as never);
  return { machine, handlers, script };
}
