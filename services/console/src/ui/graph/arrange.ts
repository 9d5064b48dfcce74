import { Graph, layout } from "@dagrejs/dagre";
import { depths, type Shape } from "../../lib/shape";
import { type Arrangement, NODE_HEIGHT, NODE_WIDTH, type Request } from "./geometry";

/** Dagre's time grows with the ranks that all links cross. Its best ranking is affordable only for a small graph. */
const [SMALL, MOST_CROSSED] = [300, 2500];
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
}

function linksOf(shape: Shape): Link[] {
  const depth = depths(shape);
  return shape.flatMap((after, to) => {
    const spanOf = (from: number): number => Math.max(1, (depth[to] ?? 0) - (depth[from] ?? 0));
    const holder = after.find((from) => spanOf(from) === 1);
    return after
      .filter((from) => from !== to)
      .map((from) => ({ from, to, span: spanOf(from), holds: from === holder }));
  });
}

/** Places the nodes, and leads the links round them. In a tangle too large for that, the longest links go straight. */
export function arrange({ shape, direction }: Request): Arrangement {
  const isDown = direction === "down";
  const [across, along] = isDown ? [NODE_WIDTH, NODE_HEIGHT] : [NODE_HEIGHT, NODE_WIDTH];
  const links = linksOf(shape).sort((a, b) => +b.holds - +a.holds || a.span - b.span);
  const isSmall = links.reduce((sum, { span }) => sum + span, 0) <= SMALL;

  const graph = new Graph().setGraph({
    ranker: isSmall ? "network-simplex" : "tight-tree",
    ranksep: isSmall ? 36 : 72,
    nodesep: 14,
    edgesep: 10,
    marginx: MARGIN,
    marginy: MARGIN,
  });
  // Dagre would sort names that are plain numbers.
  const id = (place: number): string => `n${place}`;
  for (const place of shape.keys()) graph.setNode(id(place), { width: across, height: along });
  let crossed = 0;
  for (const { from, to, span, holds } of links) {
    crossed += span;
    if (holds || crossed <= MOST_CROSSED) graph.setEdge(id(from), id(to), { minlen: isSmall ? 1 : span });
  }
  layout(graph);

  const centre = (place: number): Point => graph.node(id(place));
  const at = (x: number, y: number): string => (isDown ? [x, y] : [y, x]).map(Math.round).join(" ");
  const arrows = links.map(({ from, to }) => {
    const [start, end] = [centre(from), centre(to)];
    const half = (Math.sign(end.y - start.y || 1) * along) / 2;
    const back = -ARROWHEAD * Math.sign(half);
    // Dagre's points are by turns in a rank and between two.
    const points: Point[] = graph.edge(id(from), id(to))?.points ?? [];
    const passed = points.slice(1, -1).filter((_, place) => place % 2 === 1);
    let [last, path] = [start, `M${at(start.x, start.y + half)}`];
    for (const next of [...passed, end]) {
      const middle = (last.y + next.y + back) / 2;
      path += `C${at(last.x, middle)} ${at(next.x, middle)} ${at(next.x, next.y - half + back)}`;
      path += `L${at(next.x, next === end ? next.y - half : next.y + half)}`;
      last = next;
    }
    return { from, to, path: `${path}m${at(-4, back)}l${at(4, -back)} ${at(4, back)}` };
  });
  const corners = shape.map((_, place) => {
    const { x, y } = centre(place);
    return { left: (isDown ? x : y) - NODE_WIDTH / 2, top: (isDown ? y : x) - NODE_HEIGHT / 2 };
  });
  const { width = 0, height = 0 } = graph.graph();
  return { width: isDown ? width : height, height: isDown ? height : width, corners, arrows };
}
