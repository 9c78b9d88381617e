// Follows a run, and gives it one line of input each time it settles.
import type { Draft, Run, Status, TraceEvent } from "../../client.js";
import { hasEnded } from "../../machine/view/phase.js";
import { describeApproval, describeBlock, USER } from "../describe.js";
import type { VoterFlags } from "../options.js";
import { print, printError } from "../output.js";
import { json, line } from "../text.js";
import { actingFor, answer, type Question } from "./answer.js";
import { Keyboard } from "./keyboard.js";
import { Screen } from "./screen.js";

type Flags = VoterFlags & { json?: boolean };

/** Gives the status at which the run or the input ended, or undefined on an interrupt. */
export async function chat(run: Run, flags: Flags, interrupted: AbortSignal): Promise<Status | undefined> {
  const session = new Chat(run, flags);
  interrupted.addEventListener("abort", () => session.stop());
  const following = session.follow();
  try {
    return await session.converse();
  } catch (error) {
    if (interrupted.aborted) return undefined;
    throw error;
  } finally {
    session.stop();
    await following;
  }
}

class Chat {
  readonly #stopped = new AbortController();
  readonly #keyboard: Keyboard;
  readonly #screen: Screen;
  /** Approvals and blocks that the user has seen. */
  readonly #shown = new Set<string>();
  /** The latest trace event on the screen. */
  #seq = -1;
  /** A message that the terminal has already echoed. */
  #typed: string | undefined;
  #wake = (): void => undefined;

  constructor(
    private readonly run: Run,
    private readonly flags: Flags,
  ) {
    this.#keyboard = new Keyboard(Boolean(process.stdin.isTTY && process.stdout.isTTY && !flags.json), () =>
      this.#wake(),
    );
    this.#screen = new Screen((text) => {
      this.#keyboard.hidePrompt();
      if (!flags.json) process.stdout.write(text);
    });
  }

  /** Shows the trace. A failure here ends `converse`. */
  async follow(): Promise<void> {
    try {
      for await (const item of this.run.stream({ signal: this.#stopped.signal })) this.#show(item);
      this.#seq = Infinity;
    } catch (error) {
      this.#stopped.abort(error);
    }
    this.#wake();
  }

  async converse(): Promise<Status> {
    for (;;) {
      const status = await this.run.settled({ signal: this.#stopped.signal });
      await this.#until(() => this.#seq >= status.seq);
      if (hasEnded(status)) return status;

      const question = this.#ask(status);
      // A timer or another person may move the run on, which withdraws the question.
      await this.#until(() => this.#seq > status.seq || this.#keyboard.ready);
      if (this.#seq > status.seq) continue;
      const text = this.#keyboard.take();
      if (text === undefined || text.trim() === "/quit") return status;
      await this.#answer(text, question, status);
    }
  }

  stop(): void {
    this.#stopped.abort();
    this.#screen.endDraft();
    this.#keyboard.close();
    this.#wake();
  }

  #show(item: TraceEvent | Draft): void {
    if (this.flags.json) print(json(item));
    else if (item.type === "message" && item.text === this.#typed) this.#typed = undefined;
    else if (item.type !== "draft" || process.stdout.isTTY) this.#screen.show(item);
    if (item.type !== "draft") this.#seq = item.seq;
    this.#wake();
  }

  #ask(status: Status): Question | undefined {
    this.#screen.endDraft();
    if (status.blocked) this.#printOnce(describeBlock(status.id, status.blocked));
    // What a person typed before the question was shown is no answer to it.
    if (this.#keyboard.interactive && this.#keyboard.ready) return undefined;
    const question = questionOf(status, this.flags);
    if (!question) {
      for (const approval of status.approvals) if (!approval.askUser) this.#printOnce(describeApproval(approval));
      if (status.phase === "waiting_human") this.#printOnce("To act as staff here: /reply <text>, then /release.");
      this.#keyboard.prompt(USER);
      return undefined;
    }
    const { id, roles = [] } = question.by;
    const prompt = line(`Approve as ${id}${roles.length > 0 ? ` (${roles.join(", ")})` : ""}? [y/n] `);
    this.#printOnce(describeApproval(question.approval));
    if (this.#keyboard.interactive) this.#keyboard.prompt(prompt);
    else this.#screen.print(prompt.trimEnd());
    return question;
  }

  /** A person may try again. A script stops, because its later lines would answer the wrong questions. */
  async #answer(text: string, question: Question | undefined, status: Status): Promise<void> {
    if (!this.#keyboard.interactive) return answer(this.run, text, question, status, this.flags);
    this.#typed = text;
    await answer(this.run, text, question, status, this.flags).catch((error: unknown) => printError(error, this.flags));
  }

  #printOnce(text: string): void {
    if (!this.#shown.has(text)) this.#screen.print(text);
    this.#shown.add(text);
  }

  async #until(condition: () => boolean): Promise<void> {
    for (;;) {
      this.#stopped.signal.throwIfAborted();
      if (condition()) return;
      await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }
}

/** The first approval that awaits this person. */
function questionOf({ approvals }: Status, flags: VoterFlags): Question | undefined {
  for (const approval of approvals) {
    if (approval.askUser || approval.human) continue;
    const by = actingFor(approval, flags);
    const hasRole = approval.roles.length === 0 || approval.roles.some((role) => by.roles.includes(role));
    const entitled = hasRole && !approval.exclude?.includes(by.id);
    if (entitled && !approval.votes.some((vote) => vote.by.id === by.id)) return { approval, by };
  }
  return undefined;
}
