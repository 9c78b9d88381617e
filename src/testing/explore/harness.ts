// What the hostile model, tools and user share during one walk.
import { clip } from "../../util/text.js";
import type { Judge } from "./judge/judge.js";
import type { Random } from "./random.js";
import type { Values } from "./values.js";

/** A call in flight. It ends only when a move says so, which is what makes a walk repeatable. */
export type HeldCall = () => Promise<void> | void;

export interface Harness {
  random: Random;
  values: Values;
  /** The chance that a move misbehaves. It differs by walk, because only the gentler walks get far. */
  hostility: number;
  /** The weight of `choose` beside another tool. A model that is quick to leave a state never finishes one. */
  chooseWeight: number;
  held: Set<HeldCall>;
  judge: Judge;
  /** The values of grounded fields that the user last said. */
  spoken?: Record<string, unknown>;
  /** Adds a line to the path. */
  log(line: string): void;
}

/** Waits for its move, then plays the call. */
export function hold<T>(harness: Harness, signal: AbortSignal, play: () => Promise<T> | T): Promise<T> {
  return new Promise((resolve) => {
    const release: HeldCall = async () => {
      harness.held.delete(release);
      const outcome = (async () => play())();
      resolve(outcome);
      await outcome.catch(() => undefined);
    };
    harness.held.add(release);
    signal.addEventListener("abort", () => harness.held.delete(release));
  });
}

export function show(value: unknown): string {
  return clip(JSON.stringify(value) ?? "nothing", 160);
}
