// Reads what a message is for: one of the state's ways out, a correction, or neither.
import type { Allowed, FormField } from "../../interfaces/model.js";
import { promptOf, type Asker } from "./asker.js";
import { isSaid, pick, probabilityOf } from "./questions.js";

/** A way is taken above the first of these, or if it is harmless above the second. Otherwise the user is asked then. */
const [SURE, UNSURE] = [0.5, 0.35];

/** The form is opened for a correction above the first of these, or above the second where a way is likely too. */
const [CORRECTS, CORRECTS_RATHER] = [0.45, 0.6];

/** Ways are close if their odds are within this factor. */
const CLOSE = 3;

export type Way = Allowed["ways"][number];

interface Routed {
  way: Way;
  probability: number;
  isSure: boolean;
}

/** The likeliest way, unless all are unlikely. */
export async function route(asker: Asker, heard: string, ways: Way[]): Promise<Routed | undefined> {
  const scored: { way: Way; probability: number }[] = [];
  for (const way of ways) scored.push({ way, probability: await probabilityOf(asker, heard, way.description) });
  const best = Math.max(...scored.map(({ probability }) => probability));
  // A model leans to the first of a list, so it chooses only between ways that are close.
  const likely = scored.filter(
    ({ probability }) => probability >= UNSURE && CLOSE * oddsOf(probability) >= oddsOf(best),
  );
  if (likely.length === 0) return void scored.forEach(({ probability }) => asker.restOn(1 - probability));
  const descriptions = likely.map(({ way }) => way.description);
  const choice = await pick(asker, promptOf("Classify the user's last message.", heard), descriptions);
  const { way, probability } = likely[choice.index]!;
  asker.restOn(Math.min(probability, choice.probability));
  return { way, probability, isSure: probability >= SURE || way.isHarmless === true };
}

function oddsOf(probability: number): number {
  return probability / (1 - probability);
}

/**
 * The fields that a message may correct. To give up is a change too, so a correction must be likelier than its `rival`.
 * A model overlooks a polite wish in a long list of fields, so any wish for a change opens the strict ones.
 */
export async function correctedBy(
  asker: Asker,
  heard: string,
  all: FormField[],
  isStrict: (field: FormField) => boolean,
  rival?: Routed,
): Promise<FormField[]> {
  const statement = `The user changes or corrects one of these: ${all.map(labelOf).join("; ")}.`;
  const bar = rival ? Math.max(CORRECTS_RATHER, rival.probability) : CORRECTS;
  if (all.length > 0 && (await probabilityOf(asker, heard, statement)) >= bar) return all;
  const strict = all.filter(isStrict);
  return strict.length > 0 && (await isSaid(asker, heard, "The user asks for a change.")) ? strict : [];
}

export function labelOf({ name, description }: FormField): string {
  return description.replace(/\.$/, "") || name;
}
