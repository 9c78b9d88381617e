// What every arm gets from a service's schema: the same instructions, and one tool for each intent.
import { tool } from "stateline";
import { z } from "zod";
import { ANY, TODAY, type Intent, type Service, type Slot } from "./corpus.js";

export const Row = z.record(z.string(), z.string());
/** A write that fails may come with an `offer` of other values. */
const Result = z.object({ ok: z.boolean(), rows: z.array(Row), offer: Row.optional() });
export type Result = z.output<typeof Result>;

export function instructionsOf({ description }: Service): string {
  return `You are the assistant of this service: ${description}. Today is Friday, ${TODAY}.`;
}

export function toolsOf(service: Service) {
  const tools = service.intents.map((intent) => {
    const { name, description, is_transactional } = intent;
    const effect = is_transactional ? "once" : "read";
    return [name, tool({ description, effect, input: inputOf(service, intent), output: Result })] as const;
  });
  return Object.fromEntries(tools);
}

/** A date or a time may be passed as the user said it, so no arm has to work one out. */
function inputOf({ slots }: Service, { required_slots, optional_slots }: Intent) {
  const fields = slots.flatMap((slot): [string, z.ZodType<string | undefined, string | undefined>][] => {
    const schema = schemaOf(slot);
    if (required_slots.includes(slot.name)) return [[slot.name, schema.describe(slot.description)]];
    const fallback = optional_slots[slot.name];
    if (fallback === undefined) return [];
    const hint = fallback === ANY ? "" : ` (${fallback} if left out)`;
    return [[slot.name, schema.optional().describe(slot.description + hint)]];
  });
  return z.object(Object.fromEntries(fields));
}

export function schemaOf({ is_categorical, possible_values }: Slot): z.ZodType<string, string> {
  return is_categorical && possible_values.length > 0 ? z.enum(possible_values) : z.string();
}
