import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { get, keyOf } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { periodMs } from "../../lib/period";
import { runLink, setQuery, useLocation } from "../../lib/router";
import { STATUSES } from "../../text/codes";
import { iso } from "../../text/format";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { optionsOf, Select } from "../../ui/fields";
import { AppFilter, SelectFilter, TextFilter, TimeFilter } from "../../ui/filters";
import { Card, Page } from "../../ui/Page";
import { Pager } from "../../ui/Pager";
import { Empty, Loaded } from "../../ui/states";
import { RunTable } from "./RunTable";

const JOB_NAME = /^([\w-]{1,64}\/)?[\w-]{1,64}$/;
const RUN_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function RunsPage() {
  const { app, job, status, from, to, last, cursor } = useLocation().query;
  const mayMatch = !job || JOB_NAME.test(job);
  const filter = { app, job, status, from, to, cursor, limit: 50 };
  const lastMs = periodMs(last ?? "");
  const runs = useQuery({
    queryKey: ["/runs", filter, lastMs],
    // "The last hour" moves on with each poll.
    queryFn: ({ signal }) =>
      get("/runs", lastMs ? { ...filter, from: iso(Math.max(0, Date.now() - lastMs)) } : filter, signal),
    refetchInterval: 3000,
    placeholderData: keepPreviousData,
    enabled: mayMatch,
  });
  const clear = (app || job || status || from || to || last) && <a href="#/runs">{t("Clear the filters")}</a>;
  const empty =
    job && RUN_ID.test(job) ? (
      <Empty icon="runs" title={job}>
        <a href={runLink(job)}>{t("Open the run")}</a>
      </Empty>
    ) : (
      <Empty icon="runs" title={clear ? t("No run matches") : t("No runs yet")}>
        {job && <SimilarJobs text={job} app={app} />}
        {clear || t("Runs appear here as jobs fire, or are run by hand.")}
      </Empty>
    );
  return (
    <Page title={t("Runs")} actions={clear}>
      <div className="row filters">
        <TextFilter name="job" label={t("Job or run ID")} />
        <AppFilter />
        <SelectFilter name="status" label={t("Status")} options={[["", t("Any status")], ...optionsOf(STATUSES)]} />
        <Select
          aria-label={t("Time range")}
          value={last}
          options={[
            ["", from || to ? t("Chosen times") : t("Any time")],
            ["1h", t("Last hour")],
            ["1d", t("Last day")],
            ["7d", t("Last week")],
          ]}
          onChange={(last) => setQuery({ last, from: null, to: null })}
        />
        <TimeFilter name="from" label={t("From")} also={{ last: null }} />
        <TimeFilter name="to" label={t("To")} also={{ last: null }} />
      </div>
      <Card flush>
        {mayMatch ? (
          <Loaded query={runs}>{({ items }) => <RunTable runs={items} withJob empty={empty} />}</Loaded>
        ) : (
          empty
        )}
      </Card>
      <Pager next={mayMatch ? runs.data?.next_cursor : null} back={t("Newer")} onward={t("Older")} />
    </Page>
  );
}

/** Runs are found only by a job's whole name, so this offers the jobs in which the text occurs. */
function SimilarJobs({ text, app }: { text: string; app?: string }) {
  const found = useGet("/jobs", { app, q: text, limit: 8 }, { ...SLOWLY, keep: true }).data?.items ?? [];
  const others = found.filter((job) => job.name !== text && keyOf(job) !== text).map(keyOf);
  if (others.length === 0) return null;
  return (
    <div className="row offers">
      {t("Show the runs of:")}
      {others.map((job) => (
        <Button key={job} onClick={() => setQuery({ job })}>
          {job}
        </Button>
      ))}
    </div>
  );
}
