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

/** Spells out what could steer a terminal or reorder its text. Line feeds and tabs stay, and JSON stays JSON. */
export function printable(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function oneLine(text: string): string {
  return printable(text).replaceAll("\n", "\\n");
}

/** A word that is safe to paste into a POSIX shell. */
export function quote(text: string): string {
  return /^[\p{L}\p{M}\p{N}._/-]+$/u.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The first few names, and a count of the rest. */
export function some(names: string[], most = 5): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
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
