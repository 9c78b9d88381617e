// What every contender tells the model. Workflows import this, so it needs nothing of Node.
export interface ReadArgs {
  book: string;
  page: number;
}

export const READ = {
  name: "read",
  description: "Read a page.",
  parameters: {
    type: "object" as const,
    properties: { book: { type: "string" }, page: { type: "number" } },
    required: ["book", "page"],
    additionalProperties: false as const,
  },
};

export const MODEL = "scripted";
/** The user's only message. */
export const OPENING = "Go on with this step.";
