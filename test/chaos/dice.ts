import { createHash } from "node:crypto";

export type Dice = ReturnType<typeof diceOf>;

/** A throw depends on the seed and on its label alone, so the order in which things happen does not change it. */
export function diceOf(seed: number) {
  const roll = (label: string) => createHash("sha256").update(`${seed} ${label}`).digest().readUInt32BE() / 2 ** 32;
  return {
    roll,
    pick: <T>(label: string, options: readonly T[]) => options[Math.floor(roll(label) * options.length)]!,
  };
}
