import type { Run } from "../../api/client";

/** A workflow starts with its first step, which can be an approval. In a list its steps have no attempts. */
export function startOf({ attempts, steps = [] }: Run): string | undefined {
  const starts = [...attempts.map(({ started_at }) => started_at), ...steps.flatMap(({ began_at }) => began_at ?? [])];
  return starts.sort((a, b) => Date.parse(a) - Date.parse(b))[0];
}

/** From its first start, waits between retries included. */
export function lengthOf(run: Run, now: number): number | undefined {
  const start = startOf(run);
  return start ? (run.ended_at ? Date.parse(run.ended_at) : now) - Date.parse(start) : undefined;
}
