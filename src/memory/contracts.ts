// The tools `recall`, `remember` and `forget`, as an agent's contract holds them.
import { z } from "zod";
import { tool, type Tool } from "../index.js";

export const LIMITS = { note: 2000, query: 1000, notes: 50, field: 10_000, scope: 500 };

const Note = z.object({ id: z.int(), text: z.string(), at: z.string() });

/** Each field of the profile may be missing, and none has a default. */
export type Profile<Shape extends z.ZodRawShape> = z.ZodObject<{ [K in keyof Shape]: z.ZodOptional<Shape[K]> }>;

export interface MemoryTools<Shape extends z.ZodRawShape> {
  recall: Tool<
    z.ZodObject<{ query: z.ZodOptional<z.ZodString>; limit: z.ZodOptional<z.ZodInt> }>,
    z.ZodObject<{ profile: Profile<Shape>; notes: z.ZodArray<typeof Note> }>
  >;
  remember: Tool<
    z.ZodObject<{ note: z.ZodOptional<z.ZodString>; profile: z.ZodOptional<Profile<Shape>> }>,
    z.ZodObject<{ note: z.ZodOptional<z.ZodInt>; fields: z.ZodArray<z.ZodString> }>
  >;
  forget: Tool<
    z.ZodObject<{ notes: z.ZodOptional<z.ZodArray<z.ZodInt>>; fields: z.ZodOptional<z.ZodArray<z.ZodString>> }>,
    z.ZodObject<{ forgotten: z.ZodInt }>
  >;
}

export function toolsFor<Shape extends z.ZodRawShape>(shape: Shape): MemoryTools<Shape> {
  const profile = z.object(shape).partial() as unknown as Profile<Shape>;
  return {
    recall: tool({
      description: "Get what is remembered from earlier conversations: the profile, and dated notes.",
      effect: "read",
      input: z.object({
        query: z
          .string()
          .max(LIMITS.query)
          .describe("Words to search the notes for. Leave it out for the latest.")
          .optional(),
        limit: z.int().min(1).max(LIMITS.notes).describe("The most notes to get; 10 if left out.").optional(),
      }),
      output: z.object({ profile, notes: z.array(Note) }),
    }),
    remember: tool({
      description: "Keep something for later conversations: a note, fields of the profile, or both.",
      effect: "idempotent",
      harmless: true,
      input: z.object({
        note: z.string().max(LIMITS.note).describe("One fact, in a sentence that stands by itself.").optional(),
        profile: profile.describe("Only the fields that are new or have changed.").optional(),
      }),
      output: z.object({ note: z.int().optional(), fields: z.array(z.string()) }),
    }),
    forget: tool({
      description: "Delete notes, or fields of the profile, that are wrong or that the user wants forgotten.",
      effect: "idempotent",
      input: z.object({
        notes: z.array(z.int().min(1)).max(LIMITS.notes).describe("Ids of notes, from recall.").optional(),
        fields: z.array(z.string().max(200)).max(100).describe("Names of fields of the profile.").optional(),
      }),
      output: z.object({ forgotten: z.int() }),
    }),
  };
}
