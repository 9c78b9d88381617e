// Leads edges straight through each row of boxes, and sideways only between rows, so that none passes behind a box.

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are its centre. */
export interface Box extends Point {
  width: number;
  height: number;
}

/** An edge as it runs down the page. A loop has one box for both ends, and turns at its last bend. */
export interface Course {
  top: Box;
  bottom: Box;
  bends: Point[];
}

const PORT_GAP = 16;
const CORNER = 20;
/** Room for an arrow's head. */
const STUB = 8;

export function route(courses: Course[], boxes: Box[]): Point[][] {
  const rows = new Map<number, number>();
  for (const { y, height } of boxes) rows.set(y, Math.max(rows.get(y) ?? 0, height / 2));
  const sides = { [1]: new Map<Box, Point[][]>(), [-1]: new Map<Box, Point[][]>() };

  /** From a box's lower (1) or upper (-1) side to the end of its row. `x` is where the edge heads, until `spread`. */
  const port = (box: Box, side: 1 | -1, x: number): Point[] => {
    const points = [box.height / 2, rows.get(box.y)! + STUB].map((reach) => ({ x, y: box.y + side * reach }));
    sides[side].set(box, [...(sides[side].get(box) ?? []), points]);
    return points;
  };
  const routes = courses.map(({ top, bottom, bends }) => {
    const through = bends
      .filter(({ y }) => rows.has(y))
      .flatMap(({ x, y }) => [-1, 1].map((side) => ({ x, y: y + side * rows.get(y)! })));
    const [first, last] = [through[0]!, bends.at(-1)!];
    if (top !== bottom) return [...port(top, 1, first.x), ...through, ...port(bottom, -1, through.at(-1)!.x).reverse()];
    const turn = [-1, 1].map((side) => ({ x: last.x + (side * PORT_GAP) / 2, y: last.y }));
    return [...port(top, 1, turn[0]!.x), ...turn, ...port(top, 1, turn[1]!.x).reverse()];
  });
  for (const [box, ports] of [...sides[1], ...sides[-1]]) spread(box, ports);
  return routes;
}

/** Gives each edge its own place on a side, in the order of where they head. */
function spread(box: Box, ports: Point[][]): void {
  const gap = Math.min(PORT_GAP, Math.max(0, box.width - 2 * CORNER) / Math.max(1, ports.length - 1));
  for (const [index, points] of ports.toSorted(([a], [b]) => a!.x - b!.x).entries()) {
    for (const point of points) point.x = box.x + (index - (ports.length - 1) / 2) * gap;
  }
}
