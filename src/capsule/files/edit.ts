// Changes some top-level fields of a file, and leaves the rest as its author saved it.
import { isDeepStrictEqual } from "node:util";
import { type Document, isMap, isNode, isScalar, isSeq, type Node, stringify, YAMLSeq } from "yaml";
import { isBlank, parseYaml, type Source } from "./source.js";
import { encode } from "./text.js";

export interface Edits {
  set?: Record<string, string | null>;
  /** Items to add to a list, after `drop` has taken out those at its indexes. */
  lists?: Record<string, { add?: unknown[]; drop?: number[] }>;
}

/** Goes through text, so that the node is quoted wherever another YAML reader would need it. */
function toNode(value: unknown): Node {
  return parseYaml(
    stringify(value, { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true, defaultStringType: "PLAIN" }),
  ).contents as Node;
}

function joinComments(...comments: (string | null | undefined)[]): string | undefined {
  return comments.filter(Boolean).join("\n") || undefined;
}

function setScalar(document: Document, key: string, value: string | null): void {
  const old: unknown = document.get(key, true);
  const node = toNode(value);
  if (isNode(old)) Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore, anchor: old.anchor });
  document.set(key, node);
}

function editList(document: Document, key: string, add: unknown[], drop: number[]): void {
  const old: unknown = document.get(key, true);
  const list = isSeq(old) ? old : new YAMLSeq();
  if (isNode(old) && old !== list) {
    if (isBlank(old) || (isScalar(old) && old.value === ""))
      list.commentBefore = joinComments(old.commentBefore, old.comment);
    else list.add(old);
  }
  // Indexes count the items that the schema reads, which leaves out blank ones.
  const read = list.items.filter((item) => !isBlank(item) && !(isScalar(item) && item.value === ""));
  const dropped = drop.map((index) => read[index]);
  for (const item of dropped) {
    if (isNode(item)) list.commentBefore = joinComments(list.commentBefore, item.commentBefore, item.comment);
  }
  if (list.flow && add.length > 0) {
    list.commentBefore = joinComments(list.commentBefore, list.comment);
    list.comment = undefined;
    list.flow = false;
  }
  list.items = [...list.items.filter((item) => !dropped.includes(item)), ...add.map(toNode)];
  document.set(key, list);
}

/** The text from each top-level key to the next, and under "" what comes before the first. */
function sections(yaml: string): Map<string, string> {
  const { contents } = parseYaml(yaml);
  const keys = isMap(contents) ? contents.items.map(({ key }) => key).filter(isScalar) : [];
  const starts = [
    { name: "", start: 0 },
    ...keys.map((key) => ({ name: String(key.value), start: key.range?.[0] ?? 0 })),
  ];
  return new Map(starts.map(({ name, start }, index) => [name, yaml.slice(start, starts[index + 1]?.start)]));
}

export function edit(source: Source<unknown>, { set = {}, lists = {} }: Edits): Buffer {
  const { before, after, style } = source.parts;
  let { yaml } = source.parts;
  const listEdits = Object.entries(lists).filter(([, { add = [], drop = [] }]) => add.length + drop.length > 0);
  const changed = [...Object.keys(set), ...listEdits.map(([key]) => key)];

  for (const key of changed.filter((each) => !parseYaml(yaml).has(each))) {
    const longer = `${yaml.replace(/\n?$/, "\n")}${key}: []\n`;
    if (parseYaml(longer).errors.length === 0) yaml = longer;
  }
  const document = parseYaml(yaml);
  for (const [key, value] of Object.entries(set)) setScalar(document, key, value);
  for (const [key, { add = [], drop = [] }] of listEdits) editList(document, key, add, drop);
  const indent = /^( {2,8})[^\s#]/m.exec(yaml)?.[1]?.length ?? 2;
  const whole = document.toString({
    lineWidth: 0,
    indent,
    indentSeq: !/^- /m.test(yaml),
    flowCollectionPadding: false,
  });

  // Printing evens out spacing, so untouched fields are taken from the old text wherever that reads the same.
  const printed = sections(whole);
  const spliced = [...sections(yaml)].map(([key, old]) => (changed.includes(key) ? printed.get(key) : old)).join("");
  const reread = parseYaml(spliced);
  const same = reread.errors.length === 0 && isDeepStrictEqual(reread.toJS(), parseYaml(whole).toJS());
  return encode(before + (same ? spliced : whole) + after, style);
}
