// Two agents for one task. `sql` is the StateFlow machine (Wu et al., 2024); `sqlLoop` is a free tool loop.
import { agent, tool } from "stateline";
import { z } from "zod";

const MAX_STATEMENTS = 10;

export const Table = z.object({
  columns: z.array(z.string()),
  rows: z.array(z.array(z.union([z.string(), z.number(), z.null()]))),
  /** There were more rows than the cap allows. */
  truncated: z.boolean(),
});
export type Table = z.infer<typeof Table>;

const Answer = Table.extend({ sql: z.string() });

const task = {
  input: z.object({ question: z.string().min(1) }),
  data: z.object({ question: z.string(), tables: z.array(z.string()).optional(), answer: Answer.optional() }),
  output: Answer,
  tools: {
    execute: tool({
      description: "Run one statement on a read-only SQLite database: SHOW TABLES, DESCRIBE table, or a SELECT.",
      effect: "read",
      input: z.object({ sql: z.string() }),
      output: Table.extend({ kind: z.enum(["schema", "select"]) }),
    }),
  },
};

const settings = {
  instructions: "Answer the question with one SELECT that returns exactly the columns asked for.",
  maxResultChars: 4000,
};

// A function that several states share names only the part of the scope that it reads.
type Executed = { args: { sql: string }; result?: z.infer<typeof task.tools.execute.output> };
type Last = { call: (Executed & { error?: unknown }) | undefined };
type Visits = { visits: Record<"observe" | "solve" | "verify" | "error", number> };

const failed = ({ call }: Last) => call?.error !== undefined;
const selected = ({ call }: Last) => call?.result?.kind === "select";
const spent = ({ visits }: Visits) => visits.observe + visits.solve + visits.verify + visits.error > MAX_STATEMENTS;
const keep = ({ args, result }: Executed) => (result?.kind === "select" ? { answer: { ...result, ...args } } : {});

/** What the four working states have in common: one statement a visit, and code routes on its result. */
const turn = {
  kind: "model",
  tools: ["execute"],
  show: ["question", "tables"],
  maxCalls: 1,
  onTool: { execute: keep },
  verify: () => "A plain answer ends nothing. Call a tool.",
  next: [
    { to: "gaveUp", when: spent },
    { to: "error", when: failed },
    { to: "verify", when: selected },
    { to: "solve" },
  ],
} as const;

export const sql = agent({ name: "sql", ...task }).machine({
  ...settings,
  init: ({ input }) => input,
  initial: "init",
  outage: "1h",
  states: {
    init: {
      kind: "action",
      tool: "execute",
      args: () => ({ sql: "SHOW TABLES" }),
      update: ({ result }) => ({ tables: result.rows.map(([name]) => String(name)) }),
      next: "observe",
    },
    observe: { ...turn, prompt: "Describe the table that matters most." },
    solve: { ...turn, prompt: "Write the SELECT that answers the question, or describe another table." },
    verify: {
      ...turn,
      prompt: "Compare the last rows with the question. Submit them, or run a better SELECT.",
      choose: [{ to: "end", description: "Submit: the last rows answer the question." }],
    },
    error: { ...turn, prompt: "The last statement failed. Look at the schema, or correct it." },
    end: { kind: "final", requires: ["answer"], output: ({ data }) => data.answer },
    gaveUp: { kind: "final", outcome: "failed", reason: `Nothing was submitted in ${MAX_STATEMENTS} statements.` },
  },
});

export const sqlLoop = agent({ name: "sqlLoop", ...task }).machine({
  ...settings,
  init: ({ input }) => input,
  initial: "work",
  outage: "1h",
  budget: { modelCalls: MAX_STATEMENTS + 1 },
  states: {
    work: {
      kind: "model",
      prompt: "Explore the database and query it. Once your last SELECT answers the question, say so.",
      tools: ["execute"],
      show: ["question"],
      onTool: { execute: keep },
      verify: ({ data }) => (data.answer ? undefined : "No SELECT has succeeded yet."),
      next: "end",
    },
    end: { kind: "final", requires: ["answer"], output: ({ data }) => data.answer },
  },
});
