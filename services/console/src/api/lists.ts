import { get, type Job, type Params } from "./client";

/** The jobs that match, from every page, or at least `most` of them. */
export async function allJobs(filter: Params<"/jobs">, most = Infinity, signal?: AbortSignal): Promise<Job[]> {
  const jobs: Job[] = [];
  let cursor: string | null | undefined;
  do {
    const page = await get("/jobs", { ...filter, cursor, limit: 1000 }, signal);
    jobs.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor && jobs.length < most);
  return jobs;
}
