import { oneLine, printable } from "./words.js";

/** Users match on these, so none may change its meaning. */
export type ProblemCode =
  // The capsule or pipeline is unreadable, is too large, or lacks a field.
  | "syntax"
  | "encoding"
  | "size"
  | "field"
  // An input or output is missing, empty, a link, or ignored by git.
  | "artifact"
  // The target is not allowed, or the role, stage, status or log was set by hand.
  | "transition"
  // The goal, an artifact's path, a decision or a stop condition was changed or removed.
  | "edited"
  // A file outside the role's paths changed in any way, or a `.gitignore` lost a rule.
  | "bounds"
  // A requirement has no scenario or test, or an id is used twice or is unknown.
  | "link"
  // A requirement fails or has no plain verdict, or the report is from an earlier turn.
  | "verdict"
  // A command's result is missing, is a failure, or is older than the change.
  | "evidence"
  | "failed"
  | "stale"
  // A stop condition is met, or the task waits for a person.
  | "stop"
  | "stopped"
  // The clone is shallow, or an unfinished capsule was deleted.
  | "history"
  | "missing"
  // A task is open, and `--done` allows none.
  | "unfinished"
  // A command cannot go on: git has failed, the task cannot be found or made, or another command is at work.
  | "git"
  | "task"
  | "busy"
  // A role's process has tried to move the task.
  | "role"
  // A role's command cannot be run, or has failed.
  | "exec"
  | "exit"
  // The map of the code cannot be made.
  | "code"
  // Warnings that some work was not checked role by role.
  | "accepted"
  | "squashed"
  | "reopened";

/** One finding. A "todo" is work that the current role has not begun; only an "error" fails a check. */
export interface Problem {
  severity: "error" | "warning" | "todo";
  code: string;
  /** From the repository's root. */
  file: string;
  line?: number;
  message: string;
  /** What to do about it. */
  next: string;
  /** The end of a failed command's output. */
  output?: string;
}

export interface Place {
  file: string;
  line?: number;
}

export function problem(code: ProblemCode, place: Place, message: string, next: string): Problem {
  return { severity: "error", code, ...place, message, next };
}

/** Problems that keep a command from going on. */
export class CapsuleError extends Error {
  override readonly name = "CapsuleError";
  readonly problems: Problem[];

  constructor(...problems: Problem[]) {
    super(formatProblems(problems));
    this.problems = problems;
  }
}

export function fail(code: ProblemCode, place: Place, message: string, next: string): never {
  throw new CapsuleError(problem(code, place, message, next));
}

/** The value, or the `CapsuleError` that was thrown instead. */
export async function attempt<T>(work: () => T | Promise<T>): Promise<T | CapsuleError> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof CapsuleError) return error;
    throw error;
  }
}

const MOST_SHOWN = 50;

export function formatProblems(problems: Problem[]): string {
  const lines = problems
    .slice(0, MOST_SHOWN)
    .flatMap(({ severity, code, file, line, message, next, output }) => [
      oneLine(`${file}${line ? `:${line}` : ""}: ${severity}: ${message} [${code}]`),
      ...(output ? printable(output).split("\n") : []).map((each) => `  | ${each}`),
      oneLine(`  next: ${next}`),
    ]);
  if (problems.length > MOST_SHOWN) lines.push(`and ${problems.length - MOST_SHOWN} more problems`);
  return lines.join("\n");
}
