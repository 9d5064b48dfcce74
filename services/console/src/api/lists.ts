import { get, type Job, type Params, type Run } from "./client";

type Reader<T> = (page: {
  cursor?: string | null;
  limit: number;
}) => Promise<{ items: T[]; next_cursor?: string | null }>;

async function everyPage<T>(read: Reader<T>): Promise<T[]> {
  const items: T[] = [];
  let cursor: string | null | undefined;
  do {
    const page = await read({ cursor, limit: 1000 });
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

export const allJobs = (filter: Params<"/jobs">): Promise<Job[]> =>
  everyPage((page) => get("/jobs", { ...filter, ...page }));

export const allRuns = (filter: Params<"/runs">): Promise<Run[]> =>
  everyPage((page) => get("/runs", { ...filter, ...page }));
