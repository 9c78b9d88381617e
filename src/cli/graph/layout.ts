// Places a diagram's states, edges and labels.
import dagre, { type Graph } from "@dagrejs/dagre";
import type { Diagram, DiagramEdge, DiagramState } from "../../present/diagram/diagram.js";
import { markedLabel, type Marks } from "../../present/diagram/marks.js";
import { codedError } from "../../util/errors.js";
import { clip, line } from "../text.js";
import { route, type Box, type Point } from "./route.js";

export const LINE_HEIGHT = 14;
const LABEL_COLUMNS = 24;
const MAX_NAME = 40;
const MAX_STATES = 500;
/** The layout takes about a second for every 2,000. */
const MAX_ROWS_CROSSED = 20_000;

export interface PlacedEdge {
  /** Absent for the arrow into the initial state. */
  edge?: DiagramEdge;
  points: Point[];
  label: Box & { lines: string[] };
}

export interface Layout {
  width: number;
  height: number;
  start: Box;
  /** Where the machine's own edges begin. */
  any?: Box;
  states: (Box & { state: DiagramState; title: string })[];
  edges: PlacedEdge[];
}

export function layOut({ initial, states, edges }: Diagram, marks?: Marks): Layout {
  if (states.length > MAX_STATES) throw tooLarge(`it has ${states.length} states, and the limit is ${MAX_STATES}`);
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: 22, edgesep: 14, ranksep: 32, marginx: 20, marginy: 20 });
  const boxes = new Map<string, Box>();
  const place = <T extends Omit<Box, keyof Point>>(id: string, size: T): T & Point => {
    const box = { ...size, x: 0, y: 0 };
    boxes.set(id, box);
    graph.setNode(id, box);
    return box;
  };
  const ids = new Map(states.map(({ name }, index) => [name, `s${index}`]));
  const start = place("start", { width: 14, height: 14 });
  const any = edges.some(({ from }) => from === undefined) ? place("any", { width: 84, height: 28 }) : undefined;
  const placed = states.map((state) => {
    const title = clip(line(state.name), MAX_NAME);
    const width = Math.max(70, widthOf(title, 15), widthOf(line(state.note), 11)) + 40;
    return place(ids.get(state.name)!, { state, title, width, height: 48 });
  });

  // Each label is a node, and all edges point down, so dagre meets no loop, cycle or pair of edges with the same ends.
  const backward = backEdges(initial, edges);
  const arrows = [undefined, ...edges].map((edge, index) => {
    const from = edge ? (edge.from === undefined ? "any" : ids.get(edge.from)!) : "start";
    const [middle, to] = [`e${index}`, ids.get(edge?.to ?? initial)!];
    const lines = edge ? wrap(line(markedLabel(edge, marks))) : [];
    const width = Math.max(2, ...lines.map((text) => widthOf(text, 11.5) + 6));
    const label = place(middle, { lines, width, height: lines.length * LINE_HEIGHT + 2 });
    const isBack = edge !== undefined && backward.has(edge);
    const [top, bottom] = isBack ? [to, from] : [from, to];
    // The heavier half keeps a label near the state that it leaves.
    graph.setEdge(top, middle, { weight: isBack ? 1 : 2 });
    if (from !== to) graph.setEdge(middle, bottom, { weight: isBack ? 2 : 1 });
    return { edge, label, top, middle, bottom, isBack };
  });
  const rows = rowsCrossed(graph);
  if (rows > MAX_ROWS_CROSSED)
    throw tooLarge(`its edges cross ${rows} rows in all, and the limit is ${MAX_ROWS_CROSSED}`);
  dagre.layout(graph);

  const bendsOf = (from: string, to: string): Point[] =>
    (graph.edge(from, to) as { points: Point[] } | undefined)?.points.slice(1, -1) ?? [];
  const courses = arrows.map(({ top, middle, bottom, label }) => ({
    top: boxes.get(top)!,
    bottom: boxes.get(bottom)!,
    bends: [...bendsOf(top, middle), label, ...bendsOf(middle, bottom)],
  }));
  const routes = route(courses, [...boxes.values()]);
  const { width = 0, height = 0 } = graph.graph() as { width?: number; height?: number };
  const placedEdges = arrows.map(({ edge, label, isBack }, index) => ({
    edge,
    label,
    points: isBack ? routes[index]!.reverse() : routes[index]!,
  }));
  return { width, height, start, any, states: placed, edges: placedEdges };
}

function tooLarge(why: string): Error {
  return codedError(
    "too-large",
    `This machine is too large to draw as SVG: ${why}. Use \`graph --format mermaid\`, or --json.`,
  );
}

/** An estimate, with each box just below the lowest that leads to it. Dagre places a point wherever an edge crosses a row. */
function rowsCrossed(graph: Graph): number {
  const rows = new Map<string, number>();
  for (const id of dagre.graphlib.alg.topsort(graph)) {
    const above: string[] = graph.predecessors(id) ?? [];
    rows.set(id, Math.max(-1, ...above.map((box) => rows.get(box)!)) + 1);
  }
  const edges: { v: string; w: string }[] = graph.edges();
  return edges.reduce((sum, { v, w }) => sum + rows.get(w)! - rows.get(v)!, 0);
}

/** The edges that close a cycle of two states or more. */
function backEdges(initial: string, edges: DiagramEdge[]): Set<DiagramEdge> {
  const found = new Set<DiagramEdge>();
  const [seen, trail] = [new Set<string | undefined>(), new Set<string | undefined>()];
  const visit = (state: string | undefined): void => {
    if (seen.has(state)) return;
    seen.add(state);
    trail.add(state);
    for (const edge of edges.filter(({ from, to }) => from === state && to !== state)) {
      if (trail.has(edge.to)) found.add(edge);
      else visit(edge.to);
    }
    trail.delete(state);
  };
  for (const state of [initial, ...edges.map(({ from }) => from)]) visit(state);
  return found;
}

/** An estimate, since the reader's browser chooses the font. */
function widthOf(text: string, size: number): number {
  const ems = [...text].map((letter) =>
    /[\u2e80-\u{10ffff}MWm@]/u.test(letter) ? 1 : /[A-Z]/.test(letter) ? 0.72 : 0.55,
  );
  return ems.reduce((sum, em) => sum + em * size, 0);
}

function wrap(text: string): string[] {
  const lines: string[] = [];
  for (const word of text.split(" ").filter(Boolean)) {
    const last = lines.at(-1);
    if (last !== undefined && (last.length < 4 || word.startsWith("×") || last.length + word.length < LABEL_COLUMNS))
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(word);
  }
  return lines;
}
