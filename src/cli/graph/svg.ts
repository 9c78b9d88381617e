// A diagram as an SVG that needs no other file.
import { shapeOf, type Diagram, type DiagramEdge, type Shape } from "../../present/diagram/diagram.js";
import type { Marks } from "../../present/diagram/marks.js";
import { EDGE_COLORS } from "../../present/diagram/mermaid.js";
import { layOut, LINE_HEIGHT, type Layout, type PlacedEdge } from "./layout.js";
import { markup, type Markup } from "./markup.js";
import type { Box, Point } from "./route.js";

const INK = "#1f2328";
const MUTED = "#59636e";
const COLORS = { ...EDGE_COLORS, plain: MUTED };
const DASHES: Record<DiagramEdge["style"], string> = { plain: "none", timeout: "8 5", error: "2 4", cancel: "9 4 2 4" };
const FILLS: Record<Shape, string> = {
  rounded: "#ddf4ff",
  box: "#f6f8fa",
  slanted: "#fff8c5",
  hexagon: "#ffe7d1",
  framed: "#f1e5ff",
  pill: "#dafbe1",
};

/** With `marks`, what was taken is bold and counted, and the rest is faint. */
export function svgOf(diagram: Diagram, marks?: Marks): Markup {
  const { width, height, start, signs, groups, states, edges } = layOut(diagram, marks);
  const markers = Object.entries(COLORS).map(
    ([name, color]) =>
      markup`<marker id="head-${name}" viewBox="0 0 10 10" refX="9" refY="5" markerWidth="11" markerHeight="11" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L10 5L0 10z" fill="${color}"/></marker>`,
  );
  return markup`<svg xmlns="http://www.w3.org/2000/svg" role="img" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="Helvetica, Arial, sans-serif" text-anchor="middle">
<title>The states of ${diagram.agent}</title>
<defs>${markers}</defs>
<rect width="100%" height="100%" fill="#fff"/>
<circle cx="${start.x}" cy="${start.y}" r="7" fill="${INK}"/>
${groups.map(frameOf)}${signs.map(signOf)}
${edges.map((edge) => arrowOf(edge, marks))}${edges.map((edge) => labelOf(edge, marks))}${states.map((state) => stateOf(state, marks))}</svg>`;
}

function rectOf({ x, y, width, height }: Box, radius: number, paint: Markup): Markup {
  return markup`<rect x="${x - width / 2}" y="${y - height / 2}" width="${width}" height="${height}" rx="${radius}" ${paint}/>`;
}

function frameOf(box: Layout["groups"][number]): Markup {
  const [x, y] = [box.x - box.width / 2 + 4, box.y - box.height / 2 - 4];
  return markup`<g class="group">${rectOf(box, 8, markup`fill="${MUTED}" fill-opacity="0.05" stroke="${MUTED}"`)}<text x="${x}" y="${y}" text-anchor="start" font-size="12" font-weight="bold" fill="${MUTED}">${box.title}</text></g>
`;
}

function signOf(box: Layout["signs"][number]): Markup {
  return markup`${rectOf(box, 4, markup`fill="#fff" stroke="${MUTED}" stroke-dasharray="3 3"`)}<text x="${box.x}" y="${box.y + 4}" font-size="12" fill="${MUTED}">${box.title}</text>`;
}

function stateOf(box: Layout["states"][number], marks: Marks | undefined): Markup {
  const { state, title, x, y, width, height } = box;
  const [visits, present] = [marks?.visits.get(state.name), marks?.present.get(state.name)];
  const shape = shapeOf(state);
  const fill = shape === "pill" && !state.note.endsWith("completed") ? "#ffebe9" : FILLS[shape];
  const paint = markup`fill="${fill}" stroke="${visits ? COLORS.taken : MUTED}" stroke-width="${visits ? 2 : 1}"`;
  const badge = { x: x + width / 2 - 12, y: y - height / 2, width: 42 + 7 * String(present).length, height: 17 };
  const now = markup`${rectOf(badge, 8, markup`fill="${INK}"`)}<text x="${badge.x}" y="${badge.y + 4}" font-size="11" fill="#fff">${present} here</text>`;
  return markup`<g class="state ${state.kind}${visits ? " visited" : ""}${present ? " current" : ""}" opacity="${marks && !visits ? 0.75 : 1}"><title>${state.name}</title>
${rectOf(box, shape === "pill" ? height / 2 : shape === "rounded" ? 12 : 3, paint)}
<text x="${x}" y="${y - 2}" font-size="15" font-weight="bold" fill="${INK}">${title}</text>
<text x="${x}" y="${y + 14}" font-size="11" fill="${MUTED}">${state.note}</text>${present ? now : ""}</g>
`;
}

function countOf({ edge }: PlacedEdge, marks: Marks | undefined): number {
  return (edge ? marks?.taken.get(edge) : marks?.starts) ?? 0;
}

function colorOf(placed: PlacedEdge, marks: Marks | undefined): keyof typeof COLORS {
  const style = placed.edge?.style ?? "plain";
  return style === "plain" && countOf(placed, marks) > 0 ? "taken" : style;
}

function arrowOf(placed: PlacedEdge, marks: Marks | undefined): Markup {
  const [style, count, color] = [placed.edge?.style ?? "plain", countOf(placed, marks), colorOf(placed, marks)];
  const most = Math.max(2, marks?.starts ?? 0, ...(marks?.taken.values() ?? []));
  const width = count > 0 ? 1.8 + (2 * count) / most : 1.2;
  return markup`<path class="edge ${style}${count > 0 ? " taken" : ""}" d="${curveThrough(placed.points)}" fill="none" stroke="${COLORS[color]}" stroke-width="${width}" stroke-dasharray="${DASHES[style]}" opacity="${marks && count === 0 ? 0.75 : 1}" marker-end="url(#head-${color})"/>
`;
}

function labelOf(placed: PlacedEdge, marks: Marks | undefined): Markup {
  const { label } = placed;
  const top = label.y - (label.lines.length * LINE_HEIGHT) / 2 + 11;
  const lines = label.lines.map(
    (text, index) => markup`<tspan x="${label.x}" y="${top + index * LINE_HEIGHT}">${text} </tspan>`,
  );
  if (lines.length === 0) return markup``;
  const weight = countOf(placed, marks) > 0 ? "bold" : "normal";
  return markup`<g class="label">${rectOf(label, 3, markup`fill="#fff"`)}<text font-size="11.5" font-weight="${weight}" fill="${COLORS[colorOf(placed, marks)]}">${lines}</text></g>
`;
}

/** It is upright at every point. */
function curveThrough(points: Point[]): Markup {
  const curves = points.slice(1).map(({ x, y }, index) => {
    const from = points[index]!;
    const middle = (from.y + y) / 2;
    return from.x === x ? markup`V${y}` : markup`C${from.x} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  return markup`M${points[0]!.x} ${points[0]!.y}${curves}`;
}
