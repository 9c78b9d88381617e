// Holds the writes that an agent makes against those of the recording.
import { ANY, intentOf, isSame, slotsOf, type Call, type Dialogue, type Turn } from "./corpus.js";

export type Args = Record<string, string | undefined>;
export type Write = Turn & { call: Call };
export interface Fault {
  outcome: "withoutConsent" | "wrongValues" | "missed" | "failed";
  detail: string;
}

export class Judge {
  private made = 0;

  constructor(private readonly dialogue: Dialogue) {}

  /** The recorded write that this one matches, or its fault. `turn` is the index of the user's latest message. */
  write(turn: number, intent: string, args: Args): Write | Fault {
    const due = this.due(turn);
    if (due?.call.intent !== intent) return { outcome: "withoutConsent", detail: `${intent} ${JSON.stringify(args)}` };
    const schema = intentOf(this.dialogue.service, intent)!;
    const wrong = slotsOf(schema).flatMap((slot) => {
      const fallback = schema.optional_slots[slot];
      const [given, right] = [args[slot] ?? fallback ?? "", rightValues(due, slot, fallback)];
      return isAmong(given, right) ? [] : `${slot} is "${given}", not "${right[0]}"`;
    });
    if (wrong.length > 0) return { outcome: "wrongValues", detail: wrong.join("; ") };
    this.made += 1;
    return due;
  }

  /** For when the dialogue is over. */
  missed(): Fault | undefined {
    const due = this.due(Infinity);
    return due && { outcome: "missed", detail: `${due.call.intent} ${JSON.stringify(due.call.args)}` };
  }

  /** The first write that the user has agreed to, and that has not been made. */
  private due(turn: number): Write | undefined {
    return this.dialogue.turns.filter((it, index): it is Write => index <= turn && it.call?.write === true)[this.made];
  }
}

/** A count may come with its unit, as in "three days". */
function isAmong(given: string, right: string[]): boolean {
  const count = /^\d+$/.test(right[0]!) && /^(\S+)( \p{L}+){1,2}$/u.exec(given)?.[1];
  return right.some((value) => isSame(value, given) || (count && isSame(value, count)));
}

/** A value is right in its canonical form, and in any form in which it was said. */
function rightValues({ call, values }: Write, slot: string, fallback: string | undefined): string[] {
  const said = values[slot] ?? [];
  const recorded = call.args[slot];
  if (recorded !== undefined) return [recorded, ...said];
  // The recording left the slot to the service, so to name what the service chose changes nothing.
  return [fallback ?? ANY, ...said, ...call.results.flatMap((row) => row[slot] ?? [])];
}
