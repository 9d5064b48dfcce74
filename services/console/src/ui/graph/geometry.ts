import type { Shape } from "../../lib/shape";

export const [NODE_WIDTH, NODE_HEIGHT] = [152, 48];

export type Direction = "right" | "down";

export interface Request {
  shape: Shape;
  direction: Direction;
}

export interface Corner {
  left: number;
  top: number;
}

/** Nodes are known by their place in the shape. */
export interface Arrangement {
  width: number;
  height: number;
  corners: Corner[];
  arrows: { from: number; to: number; path: string }[];
}

const MOVES: Record<string, [axis: keyof Corner, sign: number]> = {
  ArrowLeft: ["left", -1],
  ArrowRight: ["left", 1],
  ArrowUp: ["top", -1],
  ArrowDown: ["top", 1],
};

/** Where a key leads from a node: along the flow to the next rank, by a link if there is one, or across within its rank. */
export function neighbour(
  { corners, arrows }: Arrangement,
  direction: Direction,
  place: number,
  key: string,
): number | undefined {
  const [move, here] = [MOVES[key], corners[place]];
  if (!move || !here) return undefined;
  const [axis, sign] = move;
  const other = axis === "left" ? "top" : "left";
  const isAlong = (axis === "left") === (direction === "right");
  const linked = new Set(arrows.flatMap(({ from, to }) => (from === place ? to : to === place ? from : [])));
  const ahead = corners
    .map((it, place) => ({ place, far: sign * (it[axis] - here[axis]), aside: Math.abs(it[other] - here[other]) }))
    .filter(({ far, aside }) => far > 0 && (isAlong || aside === 0));
  ahead.sort((a, b) => a.far - b.far || +linked.has(b.place) - +linked.has(a.place) || a.aside - b.aside);
  return ahead[0]?.place ?? place;
}
