import type { Run, Schema } from "../../api/client";

export type Cell = { id: string; at: number } & (
  | { run: Run; gap?: undefined }
  | { gap: Schema["Gap"]; run?: undefined }
);

/**
 * One page of runs (newest first) and the gaps that belong to it, by due time. `before` is the newest run of the
 * next page, so that a gap between two pages is on one of them.
 */
export function cellsOf(runs: Run[], gaps: Schema["Gap"][], before: Run | undefined, isNewest: boolean): Cell[] {
  const from = before ? Date.parse(before.created_at) : -Infinity;
  const to = isNewest || !runs[0] ? Infinity : Date.parse(runs[0].created_at);
  const cells: Cell[] = [
    ...gaps
      .filter((gap) => (!gap.until || Date.parse(gap.until) >= from) && Date.parse(gap.from) <= to)
      .map((gap) => ({ id: `${gap.cause}-${gap.from}`, at: Date.parse(gap.from), gap })),
    ...runs
      .toReversed()
      .map((run) => ({ id: run.id, at: Date.parse(run.skipped?.from ?? run.scheduled_at ?? run.created_at), run })),
  ];
  return cells.sort((a, b) => a.at - b.at);
}
