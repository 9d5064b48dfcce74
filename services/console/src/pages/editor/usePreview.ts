import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { type Schema, send } from "../../api/client";

/** The next due times of a schedule. Nothing is asked while there is none. */
export function usePreview(schedule: Schema["Schedule"] | null | undefined): UseQueryResult<Schema["Preview"]> {
  return useQuery({
    queryKey: ["/preview", schedule],
    queryFn: () => send("post", "/preview", {}, { schedule: schedule ?? {} }),
    enabled: Boolean(schedule),
    placeholderData: schedule ? keepPreviousData : undefined,
    refetchInterval: 30_000,
  });
}
