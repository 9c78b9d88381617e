// Reads YAML, or Markdown front matter, against a schema, and knows the line of each value.
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import type { z } from "zod";
import { CapsuleError, fail, type Place, problem, type Problem } from "../problem.js";
import { decode, type Style } from "./text.js";

export interface Source<T> {
  file: string;
  bytes: Buffer;
  value: T;
  /** The file is `before + yaml + after`, saved in `style`. */
  parts: { before: string; yaml: string; after: string; style: Style };
  /** The place of a value, or of its nearest parent that exists. */
  at(...path: PropertyKey[]): Place;
}

const MOST_BYTES = 1_000_000;

/** Every scalar is text, so that an id such as 007 or 1.10 stays as it was typed. */
export function parseYaml(yaml: string, lineCounter?: LineCounter): Document {
  return parseDocument(yaml, { schema: "failsafe", merge: true, prettyErrors: false, logLevel: "error", lineCounter });
}

export function isBlank(node: unknown): boolean {
  return isScalar(node) && node.type === "PLAIN" && /^(|~|null|Null|NULL)$/.test(String(node.value));
}

function split(file: string, text: string): [before: string, yaml: string, after: string] {
  if (!/\.(md|markdown)$/i.test(file)) return ["", text, ""];
  const match = /^(\s*---[ \t]*\n)((?:[^\n]*\n)*?)((?:---|\.\.\.)[ \t]*(?:\n[^]*)?)$/.exec(text);
  if (!match)
    fail("syntax", { file, line: 1 }, "There is no front matter.", "Put the fields first, between two `---` lines.");
  return [match[1] ?? "", match[2] ?? "", match[3] ?? ""];
}

/** Text copied from a web page has no-break spaces where YAML needs plain ones: in an indent, and after `-` or a key. */
function plainSpaces(yaml: string): string {
  return yaml.replace(/^(?:-?\p{Zs}+)*(?:[^\s:#"']+:\p{Zs}+)?/gmu, (start) => start.replace(/\p{Zs}/gu, " "));
}

/** What a YAML parser would misread, or explain badly. */
const STRAYS = [
  [/^<{7} /m, "A merge conflict is left here.", "Keep one side and remove the markers."],
  [/^```/m, "A Markdown code fence is left here.", "Remove the fence's lines."],
  [/(?![\t\n\x7f-\x9f])\p{Cc}/u, "This line holds a control code, such as a terminal's colour.", "Remove it."],
] as const;

function offsetOf(document: Document, path: PropertyKey[]): number | undefined {
  let node: unknown = document.contents;
  let offset: number | undefined;
  for (const key of path) {
    const pair = isMap(node) ? node.items.find((each) => isScalar(each.key) && each.key.value === key) : undefined;
    node = isSeq(node) ? node.items[Number(key)] : pair?.value;
    const marker = pair?.key ?? node;
    if (!isNode(marker)) break;
    offset = marker.range?.[0];
  }
  return offset;
}

function explain(issue: z.core.$ZodIssue, at: Source<unknown>["at"]): Problem[] {
  const name = `\`${issue.path.join(".")}\``;
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) =>
      problem(
        "field",
        at(...issue.path, key),
        `\`${key}\` is not a known field.`,
        "Mend its spelling or its indent, or remove it.",
      ),
    );
  }
  let fault = issue.message;
  if (issue.code === "invalid_type" && issue.expected !== "int" && issue.expected !== "number") {
    const wanted = issue.expected === "string" ? "text" : "a map of `name: value` lines";
    fault = issue.input == null ? "is missing or empty" : `must be ${wanted}`;
  }
  return [problem("field", at(...issue.path), `${name} ${fault}.`, `Set ${name} in this file.`)];
}

export function parseSource<T>(file: string, bytes: Buffer, schema: z.ZodType<T>): Source<T> {
  if (bytes.length > MOST_BYTES) fail("size", { file }, "The file is over 1 MB.", "Move long text into an artifact.");
  const { text, style, lossy } = decode(bytes);
  if (lossy) fail("encoding", { file }, "The file is neither UTF-8 nor UTF-16 with a BOM.", "Save it as UTF-8.");
  const [before, typed, after] = split(file, text);
  const yaml = plainSpaces(typed);
  const lines = new LineCounter();
  const document = parseYaml(yaml, lines);
  const place = (offset?: number): Place =>
    offset === undefined ? { file } : { file, line: lines.linePos(offset).line + before.split("\n").length - 1 };

  for (const [pattern, message, next] of STRAYS) {
    const stray = pattern.exec(yaml);
    if (stray) fail("syntax", place(stray.index), message, next);
  }
  const [error] = document.errors;
  if (error) {
    const [message, next] =
      error.code === "MULTIPLE_DOCS"
        ? ["A second YAML document starts here", "Remove it, or name the file .md if this is front matter."]
        : [error.message, "Mend the YAML: indent with spaces, and quote text that holds `: ` or starts with a symbol."];
    fail("syntax", place(error.pos[0]), `${message}.`, next);
  }
  if (!isMap(document.contents))
    fail("syntax", place(0), "The file holds no fields.", "Write them as `name: value` lines.");

  visit(document, {
    Scalar(key, node) {
      if (key !== "key" && isBlank(node)) node.value = null;
    },
    Alias(_, node) {
      if (node.resolve(document)) return;
      fail("syntax", place(node.range?.[0]), `*${node.source} reads as a YAML alias.`, "Put the text in quotes.");
    },
  });
  let plain: unknown;
  try {
    plain = JSON.parse(JSON.stringify(document.toJS()));
  } catch {
    fail("syntax", { file }, "The aliases repeat too often, or without end.", "Write the values out.");
  }

  const at = (...path: PropertyKey[]): Place => place(offsetOf(document, path));
  const parsed = schema.safeParse(plain, { reportInput: true });
  if (!parsed.success) throw new CapsuleError(...parsed.error.issues.flatMap((issue) => explain(issue, at)));
  return { file, bytes, value: parsed.data, parts: { before, yaml, after, style }, at };
}
