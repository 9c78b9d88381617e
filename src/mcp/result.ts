// Turns an MCP result into the value that a contract describes.
import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { ToolError } from "../activities/tool-error.js";
import { isFields, parseJson } from "../models/json.js";

type Redact = (text: string) => string;

/** The first form of the result that fits `output`; if none does, the server's own, for the caller to refuse. */
export function resultValue(result: CallToolResult, output: z.core.$ZodType, redact: Redact): unknown {
  const text = redact(result.content.map(partText).join("\n"));
  const structured = redactValue(result.structuredContent, redact);
  if (result.isError) {
    throw new ToolError(text || JSON.stringify(structured) || "The tool failed and gave no reason.", { code: "mcp" });
  }
  // Structured content must be an object, so servers wrap any other value in one field.
  const wrapped = isFields(structured) && Object.keys(structured).length === 1 ? Object.values(structured) : [];
  const forms = [structured, text, parseJson(text), ...wrapped, ...(text === "" ? [null, {}] : [])].filter(
    (form) => form !== undefined,
  );
  const fit = forms.findIndex((form) => z.safeParse(output, form).success);
  return forms[Math.max(fit, 0)];
}

function partText(part: CallToolResult["content"][number]): string {
  switch (part.type) {
    case "text":
      return part.text;
    case "resource":
      return "text" in part.resource ? part.resource.text : `[binary resource left out: ${part.resource.uri}]`;
    case "resource_link":
      return `[${part.name}: ${part.uri}]`;
    default:
      return `[${part.mimeType} left out]`;
  }
}

export function redactValue(value: unknown, redact: Redact): unknown {
  if (typeof value === "string") return redact(value);
  if (Array.isArray(value)) return value.map((item) => redactValue(item, redact));
  if (!isFields(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [redact(key), redactValue(item, redact)]));
}
