import { keepPreviousData, QueryClient, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { language } from "../lib/preferences";
import { store } from "../lib/store";
import { type Answer, get, type Params, type Path } from "./client";

// Polling is the retry. The browser's idea of being offline says nothing of an admin on this machine.
export const queries = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: "always", gcTime: 60_000 },
  },
});

// Answers are in the language that was asked for, so those still on their way are dropped too.
language.subscribe(() => void queries.cancelQueries().then(() => queries.invalidateQueries()));

interface Polling<T = unknown> {
  everyMs?: number | ((latest: T | undefined) => number);
  enabled?: boolean;
  /** Shows the answer for earlier parameters until the new one is in. */
  keep?: boolean;
}

export const SLOWLY: Polling = { everyMs: 15_000 };

/** Reads a route, and keeps reading it while the page is visible. */
export function useGet<P extends Path<"get">>(
  route: P,
  params: Params<P>,
  { everyMs = 3000, enabled, keep }: Polling<Answer<P, "get">> = {},
): UseQueryResult<Answer<P, "get">> {
  return useQuery({
    queryKey: [route, params],
    queryFn: ({ signal }) => get(route, params, signal),
    refetchInterval: ({ state }) => (state.error ? 3000 : typeof everyMs === "number" ? everyMs : everyMs(state.data)),
    placeholderData: keep ? keepPreviousData : undefined,
    enabled,
  });
}

/** Counts the times that the page was read again after a change made on it. */
export const refreshes = store(0);

export async function refresh(): Promise<void> {
  await queries.invalidateQueries();
  // After the timer with which the answers reach the page.
  setTimeout(() => refreshes.set(refreshes.get() + 1));
}
