// The conversation that every contender has: the model reads a book page by page, and then says what it read.
import { createHash, randomBytes } from "node:crypto";

const PAGE_BYTES = 2048;

export interface Job {
  /** Names both the run and its book. */
  id: string;
  /** A turn is one model call and one tool call. One more model call gives the answer. */
  turns: number;
  /** Makes the answer this many chunks, sent slowly, each of which is the time of its sending. */
  chunks?: number;
}

export function newJob(turns: number, chunks?: number): Job {
  return { id: randomBytes(6).toString("hex"), turns, chunks };
}

/** The system prompt. */
export function taskOf({ id, turns, chunks }: Job): string {
  return `Read ${turns} pages of the book ${id}.${chunks ? ` Answer in ${chunks} chunks.` : ""}`;
}

export function jobOf(task: string): Job {
  const [, turns, id, chunks] = /Read (\d+) pages of the book (\w+)\.(?: Answer in (\d+) chunks)?/.exec(task) ?? [];
  if (!id) throw new Error("The system prompt holds no task.");
  return { id, turns: Number(turns), chunks: chunks ? Number(chunks) : undefined };
}

/** The tool's result: random-looking, and different for each page of each book. */
export function pageOf(book: string, page: number): string {
  const noise = createHash("shake256", { outputLength: PAGE_BYTES }).update(`${book} ${page}`).digest("base64url");
  return `${page}: ${noise}`.slice(0, PAGE_BYTES);
}

export function answerOf({ id, turns }: Job): string {
  return `I have read ${turns} pages of the book ${id}.`;
}
