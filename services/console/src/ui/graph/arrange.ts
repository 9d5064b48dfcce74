import { Graph, layout } from "@dagrejs/dagre";
import { depths, reversed, type Shape } from "../../lib/shape";
import { type Arrangement, NODE_HEIGHT, NODE_WIDTH, type Request } from "./geometry";

/** Dagre's time grows with the ranks that all links cross. This many take it about a second. */
const MOST_CROSSED = 2500;
/** Dagre recurses for each rank, and a worker's stack is small. So a deeper graph is laid out in bands of this many. */
const BAND = 150;
const [MARGIN, ARROWHEAD] = [16, 6];

/** With `y` along the flow, whichever way that is drawn. */
interface Point {
  x: number;
  y: number;
}

interface Link {
  from: number;
  to: number;
  span: number;
  /** Every node but a first has one such link, which keeps it in its rank. */
  holds: boolean;
  /** Its middle in each rank that it crosses. */
  passes: Point[];
}

function linksOf(shape: Shape, depth: (number | undefined)[]): Link[] {
  return shape.flatMap((after, to) => {
    const spanOf = (from: number): number => Math.max(1, (depth[to] ?? 0) - (depth[from] ?? 0));
    const holder = after.find((from) => spanOf(from) === 1);
    return after
      .filter((from) => from !== to)
      .map((from) => ({ from, to, span: spanOf(from), holds: from === holder, passes: [] }));
  });
}

// Dagre would sort names that are plain numbers.
const id = (place: number): string => `n${place}`;

/** The centres of the nodes, with `size` across and along the flow. It fills in the links' `passes`. */
function position(shape: Shape, links: Link[], depth: (number | undefined)[], size: Point): Point[] {
  // Many links that fan out need more room.
  const gap = [...shape, ...reversed(shape)].some(({ length }) => length > 8) ? 72 : 36;
  const bandOf = (place: number): number => Math.floor((depth[place] ?? place) / BAND);
  const inner = links.filter(({ from, to }) => bandOf(from) === bandOf(to));
  let crossed = 0;
  const routed = inner
    .sort((a, b) => +b.holds - +a.holds || a.span - b.span)
    .filter(({ holds, span }) => {
      crossed += span;
      return holds || crossed <= MOST_CROSSED;
    });

  const centres: Point[] = [];
  let top = 0;
  for (const band of new Set([...shape.keys()].map(bandOf).sort((a, b) => a - b))) {
    const places = [...shape.keys()].filter((place) => bandOf(place) === band);
    const graph = new Graph().setGraph({ ranker: "tight-tree", ranksep: gap, nodesep: 14, edgesep: 10 });
    const own = routed.filter(({ to }) => bandOf(to) === band);
    for (const place of places) graph.setNode(id(place), { width: size.x, height: size.y });
    // With its whole span as its least length, a link leaves each node as early as it can start.
    for (const { from, to, span } of own) graph.setEdge(id(from), id(to), { minlen: span });
    layout(graph);

    const { width = 0, height = 0 } = graph.graph();
    const moved = ({ x, y }: Point): Point => ({ x: x - width / 2, y: y + top });
    for (const place of places) centres[place] = moved(graph.node(id(place)));
    for (const link of own) {
      // Between its ends, a link's points are by turns between two ranks and in one.
      const points: Point[] = graph.edge(id(link.from), id(link.to)).points;
      link.passes = points
        .filter((_, place) => place % 2 === 0)
        .slice(1, -1)
        .map(moved);
    }
    top += height + gap;
  }
  return centres;
}

/** Places the nodes, and leads the links round them. In a tangle too large for that, the longest links go straight. */
export function arrange({ shape, direction }: Request): Arrangement {
  const isDown = direction === "down";
  const size = isDown ? { x: NODE_WIDTH, y: NODE_HEIGHT } : { x: NODE_HEIGHT, y: NODE_WIDTH };
  const depth = depths(shape);
  const links = linksOf(shape, depth);
  const centres = position(shape, links, depth, size);

  const sides = [
    ...centres.flatMap(({ x }) => [x - size.x / 2, x + size.x / 2]),
    ...links.flatMap(({ passes }) => passes.map(({ x }) => x)),
  ];
  const side = Math.min(...sides) - MARGIN;
  const turned = (x: number, y: number): [number, number] => (isDown ? [x, y] : [y, x]);
  const at = (x: number, y: number): string =>
    turned(x - side, y + MARGIN)
      .map(Math.round)
      .join(" ");
  const arrows = links.map(({ from, to, passes }) => {
    const [start, end] = [centres[from], centres[to]] as [Point, Point];
    const half = (Math.sign(end.y - start.y || 1) * size.y) / 2;
    const back = -ARROWHEAD * Math.sign(half);
    let [last, path] = [start, `M${at(start.x, start.y + half)}`];
    for (const next of [...passes, end]) {
      const middle = (last.y + next.y + back) / 2;
      path += `C${at(last.x, middle)} ${at(next.x, middle)} ${at(next.x, next.y - half + back)}`;
      path += `L${at(next.x, next === end ? next.y - half : next.y + half)}`;
      last = next;
    }
    return { from, to, path: `${path}m${turned(-4, back)}l${turned(4, -back)} ${turned(4, back)}` };
  });
  const corners = centres.map(({ x, y }) => {
    const [left, top] = turned(x - size.x / 2 - side, y - size.y / 2 + MARGIN);
    return { left, top };
  });
  const bottom = Math.max(...centres.map(({ y }) => y)) + size.y / 2;
  const [width, height] = turned(Math.max(...sides) + MARGIN - side, bottom + 2 * MARGIN);
  return { width, height, corners, arrows };
}
