// Lines from a terminal or a pipe, handed out one at a time when the run is ready for them.
import { clearLine, createInterface, cursorTo, type Interface } from "node:readline";

export class Keyboard {
  readonly #reader: Interface;
  readonly #lines: string[] = [];
  #closed = false;
  #prompting = false;

  /** `onChange` is called for each line, and at the end of the input. */
  constructor(
    readonly interactive: boolean,
    onChange: () => void,
  ) {
    const output = interactive ? process.stdout : undefined;
    this.#reader = createInterface({ input: process.stdin, output, prompt: "", crlfDelay: Infinity });
    // In a terminal, readline gets Ctrl-C as a key and the process gets no signal.
    this.#reader.on("SIGINT", () => process.emit("SIGINT", "SIGINT"));
    this.#reader.on("line", (text) => {
      this.#lines.push(text);
      this.#prompting = false;
      this.#reader.setPrompt("");
      onChange();
    });
    this.#reader.on("close", () => {
      this.#closed = true;
      onChange();
    });
  }

  /** Whether `take` has an answer: a line, or the end of the input. */
  get ready(): boolean {
    return this.#lines.length > 0 || this.#closed;
  }

  take(): string | undefined {
    return this.#lines.shift();
  }

  prompt(text: string): void {
    if (!this.interactive || this.ready) return;
    this.#prompting = true;
    this.#reader.setPrompt(text);
    this.#reader.prompt(true);
  }

  /** Makes way for output. What was typed returns with the next prompt. */
  hidePrompt(): void {
    if (!this.#prompting) return;
    this.#prompting = false;
    cursorTo(process.stdout, 0);
    clearLine(process.stdout, 0);
  }

  close(): void {
    this.hidePrompt();
    this.#reader.close();
  }
}
