// The tools and data of a pipeline's agent. Safe in the workflow bundle.
import { z } from "zod";
import { type Duration, tool } from "../../index.js";
import { CODE_TOOLS } from "../code/tools.js";
import type { FullPipeline, FullRole } from "../pipeline.js";

const path = z.string().describe("From the repository's root, with forward slashes.");

/** Where the task stands in the repository, which is its only record. */
const Position = z.object({
  status: z.enum(["active", "stopped", "done"]),
  role: z.string(),
  /** Tells this turn from another of the same role. */
  turn: z.int(),
  commit: z.string(),
  briefing: z.string(),
  stopped: z.string().optional(),
  /** From `shapeOf`, for the role as the repository has it. */
  shape: z.string(),
});
export type Position = z.output<typeof Position>;

/** The parts of a role that are fixed in the agent's states. The rest is read from the repository for each turn. */
export function shapeOf({ model, exec, tools, next, back }: FullRole): string {
  // A role can do without the map of the code.
  const needed = tools.filter((name) => !Object.hasOwn(CODE_TOOLS, name));
  return JSON.stringify([model ?? "default", needed, next, back, ...(exec === undefined ? [] : ["exec"])]);
}

export const Report = z.object({
  to: z.string(),
  summary: z.string().min(1).describe("What you did; or why you send the task back, or stop it."),
  next_action: z.string().optional().describe("What the next role should do first."),
  decisions: z.array(z.string()).default([]).describe("New choices that later roles must respect."),
  open_risks: z.array(z.string()).default([]).describe("New risks."),
  closed_risks: z.array(z.string()).default([]).describe("The exact text of open risks that no longer hold."),
});
export type Report = z.output<typeof Report>;

/** What an `exec` command leaves. It need not say where the task goes, or why. */
const Played = Report.extend({ summary: z.string() });

/** In a report's `to`, calls a person. */
export const STOP = "stop";

export const Input = z.object({
  /** A task's id, or its capsule's path. */
  task: z.string().min(1),
  /** Creates the capsule if there is none. */
  goal: z.string().optional(),
  /** Ends the run when the task reaches this role, which can then work with the files alone. */
  until: z.string().optional(),
});

export const Data = Input.extend({
  position: Position.optional(),
  report: Played.optional(),
  /** Why the last handoff failed, and how many have in this turn. */
  diagnosis: z.string().optional(),
  failures: z.int().default(0),
  /** Why a person is called, and what they answered. */
  trouble: z.string().optional(),
  answer: z.object({ by: z.string(), text: z.string() }).optional(),
});
export type Data = z.output<typeof Data>;

export const Output = z.object({ status: z.enum(["done", "paused"]), role: z.string(), commit: z.string() });

/** These change only the task's work tree, which git can restore. A person's approval lets the task go on, and covers no one call. */
const IN_GIT = { effect: "idempotent", harmless: true } as const;

export const FILE_TOOLS = {
  list: tool({
    description: "List the files that you may read.",
    effect: "read",
    input: z.object({ glob: z.string().optional().describe("A folder, or a glob such as src/**/*.ts.") }),
    output: z.string(),
  }),
  search: tool({
    description: "Find the lines that hold some exact text.",
    effect: "read",
    input: z.object({ text: z.string().min(1), glob: z.string().optional() }),
    output: z.string(),
  }),
  read: tool({
    description: "Read a text file. A long one comes in parts.",
    effect: "read",
    input: z.object({ path, line: z.int().min(1).optional().describe("The line to start at.") }),
    output: z.string(),
  }),
  write: tool({
    description: "Create or replace a text file.",
    ...IN_GIT,
    input: z.object({ path, text: z.string() }),
    output: z.string(),
  }),
  edit: tool({
    description: "Replace text that occurs exactly once in a file.",
    ...IN_GIT,
    input: z.object({ path, old: z.string().min(1), new: z.string() }),
    output: z.string(),
  }),
  remove: tool({ description: "Delete a file.", ...IN_GIT, input: z.object({ path }), output: z.string() }),
  run: tool({
    description: "Run one of the commands that must pass before you are done.",
    ...IN_GIT,
    input: z.object({ name: z.string().describe("The command's name, not its text.") }),
    output: z.object({ exit_code: z.int(), output: z.string() }),
  }),
};

/** Called by the machine, never by a model. */
export const TASK_TOOLS = {
  capsule_open: tool({
    description: "Find where the task stands.",
    ...IN_GIT,
    input: Input.pick({ task: true, goal: true }),
    output: Position,
  }),
  capsule_play: tool({
    description: "Have a command play the role.",
    ...IN_GIT,
    input: z.object({ turn: z.int(), diagnosis: z.string().optional() }),
    output: z.object({ report: Played.optional(), diagnosis: z.string().optional() }),
  }),
  capsule_handoff: tool({
    description: "Check a role's work and commit the handoff, or say what is wrong.",
    ...IN_GIT,
    input: z.object({ turn: z.int(), report: Played }),
    output: z.object({ position: Position, diagnosis: z.string().optional() }),
  }),
  capsule_stop: tool({
    description: "Record that the task waits for a person.",
    ...IN_GIT,
    input: z.object({ reason: z.string() }),
    output: Position,
  }),
  capsule_resume: tool({
    description: "Record a person's decision to go on.",
    ...IN_GIT,
    input: z.object({ by: z.string(), text: z.string() }),
    output: Position,
  }),
};

export type Tools = typeof FILE_TOOLS & typeof CODE_TOOLS & typeof TASK_TOOLS;

/** Gives the tools that run commands the time for them. A handoff may run each twice. */
export function toolsFor({ roles, timeout_seconds, exec_timeout_seconds }: FullPipeline): Tools {
  const commands = Math.max(...Object.values(roles).map(({ done }) => Object.keys(done).length));
  const time = (runs: number): Duration => `${timeout_seconds * runs + 300}s`;
  return {
    ...FILE_TOOLS,
    ...CODE_TOOLS,
    ...TASK_TOOLS,
    capsule_play: { ...TASK_TOOLS.capsule_play, timeout: `${exec_timeout_seconds + 300}s` },
    run: { ...FILE_TOOLS.run, timeout: time(1) },
    capsule_handoff: { ...TASK_TOOLS.capsule_handoff, timeout: time(2 * commands) },
  };
}

export interface PipelineContract<T = {}> {
  name: string;
  input: typeof Input;
  data: typeof Data;
  output: typeof Output;
  tools: Tools & T;
}
