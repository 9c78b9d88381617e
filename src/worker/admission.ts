// A queue that lets calls in while there is room, now and in the last minute.
import { argumentError, rangeError } from "../util/errors.js";
import { listOf, quote } from "../util/text.js";

export interface ModelLimits {
  /** The most calls under way at once. */
  concurrency?: number;
  /** The most calls begun in any 60 seconds. */
  requestsPerMinute?: number;
  /** Input and output. A call counts as its estimated input until its reply tells the real use. */
  tokensPerMinute?: number;
}

const NAMES = ["concurrency", "requestsPerMinute", "tokensPerMinute"];
const MINUTE_MS = 60_000;

/** Ends a call, with the tokens that it really used if they are known. */
type Leave = (tokens?: number) => void;

interface Waiter {
  tokens: number;
  admit(leave: Leave): void;
}

export class Admission {
  private readonly limits: Required<ModelLimits>;
  private readonly waiting = new Set<Waiter>();
  /** The calls begun in the last minute, oldest first. */
  private recent: { at: number; tokens: number }[] = [];
  private running = 0;
  private timer?: NodeJS.Timeout;

  constructor(limits: ModelLimits) {
    for (const [name, value] of Object.entries(limits) as [string, number | undefined][]) {
      if (!NAMES.includes(name)) throw argumentError(`There is no limit ${quote(name)}. There are: ${listOf(NAMES)}.`);
      if (value !== undefined && !(Number.isInteger(value) && value > 0))
        throw rangeError(`\`${name}\` must be a whole number above 0. Leave it out for no limit.`);
    }
    const { concurrency = Infinity, requestsPerMinute = Infinity, tokensPerMinute = Infinity } = limits;
    this.limits = { concurrency, requestsPerMinute, tokensPerMinute };
  }

  /** Waits for room. A signal that aborts first takes the call out of the queue, and rejects with its reason. */
  enter(tokens: number, signals: AbortSignal[]): Promise<Leave> {
    // One joined signal, or each waiting call would add a listener to a signal that all of them share.
    const signal = AbortSignal.any(signals);
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const giveUp = (): void => {
        this.waiting.delete(waiter);
        reject(signal.reason as Error);
        // Deferred, so that other calls that the same signal aborts leave the queue first.
        queueMicrotask(() => this.admit());
      };
      const waiter: Waiter = {
        tokens,
        admit(leave) {
          signal.removeEventListener("abort", giveUp);
          resolve(leave);
        },
      };
      signal.addEventListener("abort", giveUp, { once: true });
      this.waiting.add(waiter);
      this.admit();
    });
  }

  private admit(): void {
    clearTimeout(this.timer);
    const now = performance.now();
    this.recent = this.recent.filter(({ at }) => at + MINUTE_MS > now);
    for (const waiter of this.waiting) {
      if (this.running >= this.limits.concurrency) return;
      const oldest = this.recent[0];
      // A call that is larger than a minute's tokens goes alone.
      if (oldest && !this.hasRoomFor(waiter.tokens)) {
        this.timer = setTimeout(() => this.admit(), Math.ceil(oldest.at + MINUTE_MS - now));
        return;
      }
      const call = { at: now, tokens: waiter.tokens };
      this.waiting.delete(waiter);
      this.recent.push(call);
      this.running++;
      waiter.admit((tokens = call.tokens) => {
        call.tokens = tokens;
        this.running--;
        this.admit();
      });
    }
  }

  private hasRoomFor(tokens: number): boolean {
    const used = this.recent.reduce((sum, call) => sum + call.tokens, 0);
    return this.recent.length < this.limits.requestsPerMinute && used + tokens <= this.limits.tokensPerMinute;
  }
}
