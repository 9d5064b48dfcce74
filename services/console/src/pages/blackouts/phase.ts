import type { Schema } from "../../api/client";

export type Phase = "now" | "planned" | "over";

export const phaseOf = ({ from, to }: Schema["Blackout"], now: number): Phase =>
  now < Date.parse(from) ? "planned" : now < Date.parse(to) ? "now" : "over";

/** Those in force, then the planned ones with the next first, then the past ones with the last first. */
export function inOrder<B extends Schema["Blackout"]>(blackouts: B[], now: number): B[] {
  const all = blackouts.toSorted((a, b) => Date.parse(a.from) - Date.parse(b.from));
  const isOver = (it: B): boolean => phaseOf(it, now) === "over";
  return [...all.filter((it) => !isOver(it)), ...all.filter(isOver).reverse()];
}
