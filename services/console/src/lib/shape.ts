/** For each node of a graph, the places of the nodes that it comes after. */
export type Shape = number[][];

export interface Linked {
  name: string;
  after: string[];
}

/** Names that no node has are left out. */
export function shapeOf(nodes: Linked[]): Shape {
  const places = new Map(nodes.map(({ name }, place) => [name, place]));
  return nodes.map(({ after }) => [...new Set(after)].flatMap((name) => places.get(name) ?? []));
}

export function reversed(shape: Shape): Shape {
  const followers: Shape = shape.map(() => []);
  for (const [place, after] of shape.entries()) for (const earlier of after) followers[earlier]?.push(place);
  return followers;
}

/** The most links by which each node is reached from a first one. One that is in a cycle, or after one, has none. */
export function depths(shape: Shape): (number | undefined)[] {
  const [followers, left] = [reversed(shape), shape.map((after) => after.length)];
  const found: (number | undefined)[] = shape.map(() => undefined);
  let layer = [...shape.keys()].filter((place) => left[place] === 0);
  for (let depth = 0; layer.length > 0; depth++) {
    for (const place of layer) found[place] = depth;
    layer = layer
      .flatMap((place) => followers[place] ?? [])
      .filter((next) => {
        left[next] = (left[next] ?? 0) - 1;
        return left[next] === 0;
      });
  }
  return found;
}

/** The nodes that come before or after this one, however far. */
export function allOn<Node extends Linked>(side: "before" | "after", nodes: Node[], name: string): Node[] {
  const links = side === "before" ? shapeOf(nodes) : reversed(shapeOf(nodes));
  const reached = new Set(links[nodes.findIndex((node) => node.name === name)]);
  for (const place of reached) for (const next of links[place] ?? []) reached.add(next);
  return nodes.filter((_, place) => reached.has(place));
}
