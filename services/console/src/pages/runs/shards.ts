import type { Run } from "../../api/client";

/** The shards that have succeeded, in this run or in those that it repeats. */
export const shardsDone = (run: Pick<Run, "attempts" | "shards_done">): Set<number> =>
  new Set([
    ...(run.shards_done ?? []),
    ...run.attempts.filter(({ status }) => status === "succeeded").map(({ shard }) => shard),
  ]);

/** A step does not say how many shards it has. */
export const shardsSeen = (attempts: Run["attempts"]): number =>
  attempts.reduce((most, { shard }) => Math.max(most, shard + 1), 0);

export function shardsLeft(run: Run): number[] {
  const done = shardsDone(run);
  return [...Array(run.shards).keys()].filter((shard) => !done.has(shard));
}

/** Writes rising numbers as `0–3, 7`, since a run can have a thousand shards. */
export function inRanges(numbers: number[]): string {
  const firsts = numbers.filter((number, place) => numbers[place - 1] !== number - 1);
  const lasts = numbers.filter((number, place) => numbers[place + 1] !== number + 1);
  return firsts.map((first, place) => (first === lasts[place] ? first : `${first}–${lasts[place]}`)).join(", ");
}
