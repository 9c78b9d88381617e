// Reads a server's list of tools. One odd tool must not cost the others, so each is judged by itself.
import { fields, text } from "../util/foreign-json.js";
import { isRecord, type Fields } from "../util/json.js";

export interface ListedTool {
  name: string;
  description: string;
  isReadOnly: boolean;
  /** Undefined where the server gave none, so that no contract can be written. */
  inputSchema: Fields | undefined;
  outputSchema: Fields | undefined;
}

export function readTool(entry: unknown): ListedTool[] {
  const { name, title, description, annotations, inputSchema, outputSchema } = fields(entry);
  if (typeof name !== "string") return [];
  return [
    {
      name,
      description: text(description).trim() || text(title) || name,
      isReadOnly: fields(annotations).readOnlyHint === true,
      inputSchema:
        isRecord(inputSchema) && [inputSchema.type ?? "object"].flat().includes("object") ? inputSchema : undefined,
      outputSchema: isRecord(outputSchema) ? outputSchema : undefined,
    },
  ];
}
