// Places a diagram's states, edges and labels.
import dagre, { type Graph } from "@dagrejs/dagre";
import { BACK } from "../../machine/definition/definition.js";
import type { Diagram, DiagramEdge, DiagramGroup, DiagramState } from "../../present/diagram/diagram.js";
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
  /** Ends of edges that are no one state: "any state" of the machine or of a group, and "$back". */
  signs: (Box & { title: string })[];
  /** Outer groups first. */
  groups: (Box & { title: string })[];
  states: (Box & { state: DiagramState; title: string })[];
  edges: PlacedEdge[];
}

export function layOut({ initial, states, edges, groups = [] }: Diagram, marks?: Marks): Layout {
  if (states.length > MAX_STATES) throw tooLarge(`it has ${states.length} states, and the limit is ${MAX_STATES}`);
  const graph = new dagre.graphlib.Graph({ compound: groups.length > 0 });
  graph.setGraph({ nodesep: 22, edgesep: 14, ranksep: 32, marginx: 20, marginy: 20 });
  const boxes = new Map<string, Box>();
  const frames = new Map(
    groups.map(({ name }, index) => [
      name,
      { id: `g${index}`, title: clip(line(name), MAX_NAME), x: 0, y: 0, width: 0, height: 0 },
    ]),
  );
  const place = <T extends Omit<Box, keyof Point>>(id: string, size: T, group?: string): T & Point => {
    const box = { ...size, x: 0, y: 0 };
    boxes.set(id, box);
    graph.setNode(id, box);
    if (group !== undefined) graph.setParent(id, frames.get(group)!.id);
    return box;
  };
  for (const { name, group } of groups) {
    const frame = frames.get(name)!;
    graph.setNode(frame.id, frame);
    if (group !== undefined) graph.setParent(frame.id, frames.get(group)!.id);
  }
  const ids = new Map([...states.map(({ name }, index) => [name, `s${index}`] as const), [BACK, "back"]]);
  const anyOf = (group: string | undefined): string => `any${frames.get(group ?? "")?.id ?? ""}`;
  const start = place("start", { width: 14, height: 14 });
  const owners = new Set(edges.filter(({ from }) => from === undefined).map(({ group }) => group));
  const signs = [
    ...[...owners].map((group) =>
      place(anyOf(group), sign(group === undefined ? "any state" : "any state here"), group),
    ),
    ...(edges.some(({ to }) => to === BACK) ? [place("back", sign("back to where it was"))] : []),
  ];
  const placed = states.map((state) => {
    const title = clip(line(state.name), MAX_NAME);
    const width = Math.max(70, widthOf(title, 15), widthOf(line(state.note), 11)) + 40;
    return place(ids.get(state.name)!, { state, title, width, height: 48 }, state.group);
  });

  // Each label is a node, and all edges point down, so dagre meets no loop, cycle or pair of edges with the same ends.
  const backward = backEdges(initial, edges);
  const arrows = [undefined, ...edges].map((edge, index) => {
    const from = edge ? (edge.from === undefined ? anyOf(edge.group) : ids.get(edge.from)!) : "start";
    const [middle, to] = [`e${index}`, ids.get(edge?.to ?? initial)!];
    const lines = edge ? wrap(line(markedLabel(edge, marks))) : [];
    const width = Math.max(2, ...lines.map((text) => widthOf(text, 11.5) + 6));
    const label = place(
      middle,
      { lines, width, height: lines.length * LINE_HEIGHT + 2 },
      edge && groupOf(edge, groups),
    );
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
  return { width, height, start, signs, groups: [...frames.values()], states: placed, edges: placedEdges };
}

function sign(title: string): { title: string; width: number; height: number } {
  return { title, width: widthOf(title, 12) + 24, height: 28 };
}

/** The innermost group that holds both ends of an edge. */
function groupOf({ from, group, to }: DiagramEdge, groups: DiagramGroup[]): string | undefined {
  return groups.findLast(({ name }) => [from ?? `${group ?? ""}.`, to].every((end) => end.startsWith(`${name}.`)))
    ?.name;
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
