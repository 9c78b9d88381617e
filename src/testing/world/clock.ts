// Time for runs in memory, in milliseconds since the epoch.
import { MAX_TIMER_MS } from "../../util/abort.js";

export interface Clock {
  readonly now: number;
  /** Returns a function that stops the timer. */
  at(time: number, ring: () => void): () => void;
  /** Jumps to the next timer and rings it, and says whether it did. */
  skip(): boolean;
}

export class VirtualClock implements Clock {
  /** Earliest first; those of one moment in the order in which they were set. */
  private timers: { time: number; ring: () => void }[] = [];

  constructor(public now: number) {}

  get next(): number | undefined {
    return this.timers[0]?.time;
  }

  at(time: number, ring: () => void): () => void {
    const timer = { time, ring };
    this.timers.splice(this.timers.findLastIndex((other) => other.time <= time) + 1, 0, timer);
    return () => void (this.timers = this.timers.filter((other) => other !== timer));
  }

  /** With no timer due by `limit`, it moves to that time. */
  skip(limit = Infinity): boolean {
    const timer = (this.next ?? Infinity) <= limit ? this.timers.shift() : undefined;
    const time = timer?.time ?? limit;
    if (time !== Infinity) this.now = Math.max(this.now, time);
    timer?.ring();
    return timer !== undefined;
  }
}

/** For real models, whose rate limits need real waits. Its timers keep no process alive. */
export const wallClock: Clock = {
  get now() {
    return Date.now();
  },
  at(time, ring) {
    let timer: NodeJS.Timeout;
    const arm = (): void => {
      const wait = Math.min(MAX_TIMER_MS, Math.max(1, time - Date.now()));
      timer = setTimeout(() => (Date.now() < time ? arm() : ring()), wait).unref();
    };
    arm();
    return () => clearTimeout(timer);
  },
  skip: () => false,
};
