import type { Schema } from "../../api/client";

export interface Place {
  column: number;
  row: number;
}

/** Puts each job to the right of all its parents, and near their rows. */
export function layOut(links: Schema["Link"][]): Map<string, Place> {
  const columns = new Map(links.flatMap(({ parent, child }) => [parent, child]).map((key) => [key, 0]));
  // The API refuses cycles. The bound is for one that two simultaneous saves might close.
  for (let round = 0, hasMoved = true; hasMoved && round < columns.size; round++) {
    hasMoved = false;
    for (const { parent, child } of links) {
      const least = (columns.get(parent) ?? 0) + 1;
      if ((columns.get(child) ?? 0) >= least) continue;
      columns.set(child, least);
      hasMoved = true;
    }
  }
  const places = new Map<string, Place>();
  const wantedRow = (key: string): number => {
    const rows = links.flatMap(({ parent, child }) => (child === key ? (places.get(parent)?.row ?? []) : []));
    return rows.length ? Math.min(...rows) : 0;
  };
  for (const column of [...new Set(columns.values())].sort((a, b) => a - b)) {
    const keys = [...columns.keys()].filter((key) => columns.get(key) === column);
    let free = 0;
    for (const key of keys.sort((a, b) => wantedRow(a) - wantedRow(b))) {
      const row = Math.max(free, wantedRow(key));
      places.set(key, { column, row });
      free = row + 1;
    }
  }
  return places;
}
