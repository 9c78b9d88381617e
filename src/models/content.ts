// Reads what a model wrote: its visible text, and its calls' arguments.
import { parseJson } from "../util/foreign-json.js";
import { isRecord } from "../util/json.js";
import { roundedNumber } from "../util/numbers.js";

const OPEN = "<think>";
/** Code comes first, so that a tag inside it is left alone. */
const CODE_OR_THOUGHT = /```[^]*?(?:```|$)|`[^`\n]*`|<think>[^]*?(?:<\/think>\s*|$)/g;

/** Takes out `<think>` blocks. While `partial`, it also holds back what may turn out to be one. */
export function visibleText(raw: string, partial = false): string {
  let text = raw;
  if (text.includes("think>")) {
    // Some chat templates open the block themselves, so only its end is in the reply.
    const end = /^<\/think>\s*\n/m.exec(text);
    if (end && !text.slice(0, end.index).includes(OPEN)) text = text.slice(end.index + end[0].length);
    const leading = text.trimStart().startsWith(OPEN);
    text = (leading ? text.trimStart() : text).replace(CODE_OR_THOUGHT, (match, offset: number) => {
      const isThought = match.startsWith(OPEN) && (partial || offset === 0 || match.includes("</think>"));
      return isThought ? "" : match;
    });
  }
  if (!partial) return text;
  const tail = text.slice(-OPEN.length);
  const started = tail.includes("<") ? tail.slice(tail.lastIndexOf("<")) : "";
  const shown = started && OPEN.startsWith(started) ? text.slice(0, -started.length) : text;
  return /\S/.test(shown) ? shown : "";
}

/** The parsed arguments, or their text where they do not parse or a number would be rounded, for the model to mend. */
export function parseArguments(raw: string): unknown {
  const trimmed = raw.trim();
  const source = /^```(?:json)?([^]*)```$/i.exec(trimmed)?.[1]?.trim() ?? trimmed;
  if (source === "" || source === "null") return {};
  const value = parseJson(source);
  const json = typeof value === "string" ? value : source;
  const parsed = typeof value === "string" ? parseJson(value) : value;
  if (typeof value === "string" && !isRecord(parsed)) return raw;
  return roundedNumber(json) === undefined ? (parsed ?? raw) : json;
}
