import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { ApiError, nameOf, type Schema, send } from "../../api/client";
import { count, dateTime } from "../../text/format";
import { t } from "../../text/t";
import { Facts } from "../../ui/Page";
import { Loaded, Note } from "../../ui/states";

type Counts = Schema["Backfilled"];

/** What a backfill would do. Without a request, it asks nothing. */
export function useDryRun(jobKey: string, request: Schema["BackfillRequest"] | undefined): UseQueryResult<Counts> {
  return useQuery({
    queryKey: ["dry run", jobKey, request],
    queryFn: async (): Promise<Counts> => {
      const answer = await send(
        "post",
        "/apps/{app}/jobs/{name}/backfill",
        nameOf(jobKey),
        request && { ...request, dry_run: true },
      );
      if (!("queued" in answer)) throw new ApiError("unavailable", answer.detail);
      return answer;
    },
    enabled: Boolean(request),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.error ? 3000 : false),
    gcTime: 0,
  });
}

export function DryRun({ query }: { query: UseQueryResult<Counts> }) {
  return (
    <div className={query.isPlaceholderData ? "stack outdated" : "stack"} aria-live="polite">
      <Loaded query={query}>
        {({ queued, left_out, succeeded = 0, failed = 0, under_way = 0, before_created = 0, unknown }) => (
          <>
            <strong>{t("Ticks in the range: {all}. Would run: {n}.", { n: queued, all: queued + left_out })}</strong>
            <Facts
              look="pairs"
              items={[
                [t("Have succeeded"), count(succeeded)],
                [t("Have failed"), count(failed)],
                [t("Under way"), count(under_way)],
                [t("Before the job existed"), count(before_created)],
                [t("Unknown"), count(unknown?.count ?? 0)],
              ]}
            />
            {unknown && (
              <Note tone="warning">
                {t("The record cannot tell whether the ticks from {from} through {to} ran, so they are left out.", {
                  from: dateTime(unknown.from),
                  to: dateTime(unknown.through),
                })}
              </Note>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
