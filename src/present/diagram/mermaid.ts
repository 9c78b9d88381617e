import { BACK } from "../../machine/definition/definition.js";
import { shapeOf, type Diagram, type DiagramEdge, type DiagramState, type Shape } from "./diagram.js";
import { markedLabel, type Marks } from "./marks.js";

const BRACKETS: Record<Shape, [string, string]> = {
  box: ["[", "]"],
  rounded: ["(", ")"],
  slanted: ["[/", "/]"],
  hexagon: ["{{", "}}"],
  framed: ["[[", "]]"],
  pill: ["([", "])"],
};
const ARROWS: Record<DiagramEdge["style"], string> = { plain: "-->", timeout: "-.->", error: "-.-x", cancel: "-.-o" };
export const EDGE_COLORS = { timeout: "#b26a00", error: "#d1242f", cancel: "#8250df", taken: "#0969da" };

/** A Mermaid flowchart. Nodes have ids of their own, since a state may have any name. */
export function mermaidOf({ initial, states, edges, groups = [] }: Diagram, marks?: Marks): string {
  const ids = new Map([...states.map(({ name }, index) => [name, `s${index}`] as const), [BACK, "back"]]);
  const boxes = new Map(groups.map(({ name }, index) => [name, `g${index}`]));
  const nodeOf = (state: DiagramState): string => {
    const [open, close] = BRACKETS[shapeOf(state)];
    return `${ids.get(state.name)}${open}"<b>${escape(state.name)}</b><br/>${escape(state.note)}"${close}`;
  };
  const contentsOf = (box?: string): string[] => [
    ...states.filter(({ group }) => group === box).map(nodeOf),
    ...groups
      .filter(({ group }) => group === box)
      .flatMap(({ name }) => [`subgraph ${boxes.get(name)} ["${escape(name)}"]`, ...contentsOf(name), "end"]),
  ];
  const lines = ["start((start))", ...contentsOf()];
  if (edges.some(({ from, group }) => (from ?? group) === undefined)) lines.push('any>"any state"]');
  if (edges.some(({ to }) => to === BACK)) lines.push('back>"back to where it was"]');

  lines.push(`start --> ${ids.get(initial)}`);
  const links = new Map<string, number[]>();
  const takenStyle = (color: string): string => `stroke:${color},stroke-width:4px`;
  if (marks?.starts) links.set(takenStyle(EDGE_COLORS.taken), [0]);
  for (const [index, edge] of edges.entries()) {
    const label = markedLabel(edge, marks);
    const from = edge.from === undefined ? (boxes.get(edge.group ?? "") ?? "any") : ids.get(edge.from);
    lines.push(`${from} ${ARROWS[edge.style]}${label && `|"${escape(label)}"|`} ${ids.get(edge.to)}`);
    const color = edge.style === "plain" ? undefined : EDGE_COLORS[edge.style];
    const style = marks?.taken.has(edge) ? takenStyle(color ?? EDGE_COLORS.taken) : color && `stroke:${color}`;
    if (style) links.set(style, [...(links.get(style) ?? []), index + 1]);
  }
  for (const [style, indexes] of links) lines.push(`linkStyle ${indexes.join(",")} ${style}`);

  for (const [name, counts, style] of [
    ["visited", marks?.visits, `stroke:${EDGE_COLORS.taken},stroke-width:3px`],
    ["current", marks?.present, "fill:#fff1a8,color:#1f2328"],
  ] as const) {
    const members = [...(counts?.keys() ?? [])].flatMap((state) => ids.get(state) ?? []);
    if (members.length > 0) lines.push(`classDef ${name} ${style}`, `class ${members.join(",")} ${name}`);
  }
  return ["flowchart TD", ...lines].join("\n  ");
}

/** Mermaid reads labels as HTML and as Markdown, so all but plain words become its character codes. */
function escape(text: string): string {
  return text
    .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ")
    .replace(
      /[^\p{L}\p{M}\p{N} .,:()_!?=+/'×…-]|:(?! )|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|^[+-]|(?<=^\d+)[.)]/gu,
      (character) => `#${character.codePointAt(0)};`,
    );
}
