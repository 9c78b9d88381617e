// Places a diagram's states, edges and labels.
import dagre from "@dagrejs/dagre";
import { markedLabel, type Marks } from "../../machine/diagram-marks.js";
import type { Diagram, DiagramEdge, DiagramState } from "../../machine/diagram.js";
import { clip, line } from "../text.js";

export const LINE_HEIGHT = 14;
const LABEL_COLUMNS = 24;
const MAX_NAME = 40;

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are its centre. */
export interface Box extends Point {
  width: number;
  height: number;
}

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
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ nodesep: 22, edgesep: 14, ranksep: 22, marginx: 20, marginy: 20 });
  const place = <T extends { width: number; height: number }>(id: string, box: T): T & Point => {
    const placed = { ...box, x: 0, y: 0 };
    graph.setNode(id, placed);
    return placed;
  };
  const ids = new Map(states.map(({ name }, index) => [name, `s${index}`]));
  const start = place("start", { width: 14, height: 14 });
  const any = edges.some(({ from }) => from === undefined) ? place("any", { width: 84, height: 28 }) : undefined;
  const boxes = states.map((state) => {
    const title = clip(line(state.name), MAX_NAME);
    const width = Math.max(70, widthOf(title, 15), widthOf(line(state.note), 11)) + 40;
    return place(ids.get(state.name)!, { state, title, width, height: 48 });
  });

  // Each label is a node of its own: dagre's loops, and its several edges between two nodes, overlap or throw.
  const arrows = [undefined, ...edges].map((edge, index) => {
    const from = edge ? (edge.from === undefined ? "any" : ids.get(edge.from)!) : "start";
    const [middle, to] = [`e${index}`, ids.get(edge?.to ?? initial)!];
    const lines = edge ? wrap(line(markedLabel(edge, marks))) : [];
    const width = Math.max(2, ...lines.map((text) => widthOf(text, 11.5) + 6));
    const label = place(middle, { lines, width, height: lines.length * LINE_HEIGHT + 2 });
    graph.setEdge(from, middle, {});
    graph.setEdge(middle, to, {});
    return { edge, label, from, middle, to };
  });
  dagre.layout(graph);

  const pointsOf = (from: string, to: string): Point[] => (graph.edge(from, to) as { points: Point[] }).points;
  const { width = 0, height = 0 } = graph.graph() as { width?: number; height?: number };
  return {
    ...{ width, height, start, any, states: boxes },
    edges: arrows.map(({ edge, label, from, middle, to }) => ({
      edge,
      label,
      points: [...pointsOf(from, middle).slice(0, -1), { x: label.x, y: label.y }, ...pointsOf(middle, to).slice(1)],
    })),
  };
}

/** An estimate, since the reader's browser chooses the font. */
function widthOf(text: string, size: number): number {
  const ems = [...text].map((character) => (/[\u2e80-\u{10ffff}MWmw@]/u.test(character) ? 1 : 0.57));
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
