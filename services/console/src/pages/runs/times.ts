import type { Run } from "../../api/client";

export const startOf = (run: Run): string | undefined =>
  run.attempts.map((attempt) => attempt.started_at).sort((a, b) => Date.parse(a) - Date.parse(b))[0];

/** From its first start, waits between retries included. */
export function lengthOf(run: Run, now: number): number | undefined {
  const start = startOf(run);
  return start ? (run.ended_at ? Date.parse(run.ended_at) : now) - Date.parse(start) : undefined;
}
