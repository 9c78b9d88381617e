import { oneLine, printable } from "./words.js";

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

export function problem(code: string, place: Place, message: string, next: string): Problem {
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

export function fail(code: string, place: Place, message: string, next: string): never {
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
