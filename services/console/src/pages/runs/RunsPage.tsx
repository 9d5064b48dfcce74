import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { get, keyOf, nameOf, type Params, type Run } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { allRuns } from "../../api/lists";
import { useCan } from "../../api/roles";
import { periodMs } from "../../lib/period";
import { link, runLink, setQuery, useLocation } from "../../lib/router";
import { useSelection } from "../../lib/selection";
import { STATUSES } from "../../text/codes";
import { dateTime, iso } from "../../text/format";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { Caveats } from "../../ui/Caveats";
import { Check, optionsOf, Select } from "../../ui/fields";
import { AppFilter, LinkedFilter, SelectFilter, TagFilter, TextFilter, TimeFilter } from "../../ui/filters";
import { Card, Page } from "../../ui/Page";
import { Pager } from "../../ui/Pager";
import { pickColumn } from "../../ui/selecting";
import { Empty, Loaded } from "../../ui/states";
import { FailuresBar } from "./FailuresBar";
import { failureKey } from "./failures";
import { KillAllDialog } from "./KillAllDialog";
import { RunTable } from "./RunTable";

const JOB_NAME = /^([\w-]{1,64}\/)?[\w-]{1,64}$/;
const RUN_ID = /^[\da-f]{8}[\da-f-]{0,28}$/i;
const NO_TIMES = { from: null, to: null, ended_from: null, ended_to: null };

export function RunsPage() {
  const { app, job, tag, q, executor, by, status, unresolved, from, to, ended_from, ended_to, time, last, cursor } =
    useLocation().query;
  const mayMatch = !job || JOB_NAME.test(job);
  const filter = { app, job, tag, q, executor, by, status, unresolved, from, to, ended_from, ended_to };
  const isByEnd = Boolean(time === "end" || ended_from || ended_to);
  const [fromName, toName] = isByEnd ? (["ended_from", "ended_to"] as const) : (["from", "to"] as const);
  const [since, until] = [filter[fromName], filter[toName]];
  const lastMs = periodMs(last ?? "");
  // "The last hour" moves on with each poll.
  const filterNow = (): Params<"/runs"> =>
    lastMs ? { ...filter, [fromName]: iso(Math.max(0, Date.now() - lastMs)) } : filter;
  const list = link("/runs", { ...filter, time, last });
  const runs = useQuery({
    queryKey: [list, cursor],
    queryFn: ({ signal }) => get("/runs", { ...filterNow(), cursor, limit: 50 }, signal),
    refetchInterval: 3000,
    placeholderData: keepPreviousData,
    enabled: mayMatch,
  });

  const can = useCan();
  const selection = useSelection(list);
  const [chosen] = selection;
  const isMendable = (run: Run): boolean => Boolean(run.unresolved) && can("operator", run.app);
  const isChosen = (run: Run): boolean => chosen.has(failureKey(run));
  const shown = runs.data?.items ?? [];
  // A rerun that failed is the same work as the run that it repeats, and must not be counted or rerun twice.
  const isRepeat = (run: Run): boolean => shown.some(({ id, unresolved }) => unresolved && id === run.rerun_of);
  const pick = pickColumn(
    selection,
    shown.filter((run) => (isMendable(run) && !isRepeat(run)) || isChosen(run)),
    failureKey,
    (run) => `${run.app}/${run.job} ${dateTime(run.scheduled_at ?? run.created_at)}`,
  );
  const findAll = async (): Promise<string[]> =>
    (await allRuns({ ...filterNow(), unresolved: true })).filter(isMendable).map(failureKey);

  const [isKilling, setKilling] = useState(false);
  const needsEnd = unresolved === "true" || ended_from || ended_to || (isByEnd && lastMs);
  const mayBeOpen = mayMatch && !needsEnd && (!status || status === "waiting" || status === "running");
  const mayKill = mayBeOpen && can("operator", job?.includes("/") ? nameOf(job).app : app || undefined);

  const kind = { time: isByEnd ? "end" : null };
  const clear = list !== "#/runs" && <a href="#/runs">{t("Clear the filters")}</a>;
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
  const actions = (
    <>
      {clear}
      {mayKill && (
        <Button once icon="stop" onClick={() => setKilling(true)}>
          {t("Kill all that match")}
        </Button>
      )}
    </>
  );
  return (
    <Page title={t("Runs")} actions={actions}>
      <div className="row filters">
        <TextFilter name="q" label={t("Search params and results")} />
        <TextFilter name="job" label={t("Job or run ID")} />
        <TagFilter />
        <AppFilter />
        <SelectFilter name="status" label={t("Status")} options={[["", t("Any status")], ...optionsOf(STATUSES)]} />
      </div>
      <div className="row filters">
        <Select
          aria-label={t("Which time counts")}
          value={isByEnd ? "end" : ""}
          options={[
            ["", t("By when created")],
            ["end", t("By when ended")],
          ]}
          onChange={(time) =>
            setQuery({
              ...NO_TIMES,
              time,
              ...(time ? { ended_from: since, ended_to: until } : { from: since, to: until }),
            })
          }
        />
        <Select
          aria-label={t("Time range")}
          value={last}
          options={[
            ["", since || until ? t("Chosen times") : t("Any time")],
            ["1h", t("Last hour")],
            ["1d", t("Last day")],
            ["7d", t("Last week")],
          ]}
          onChange={(last) => setQuery({ ...NO_TIMES, ...kind, last })}
        />
        <TimeFilter name={fromName} label={t("From")} also={{ ...kind, last: null }} />
        <TimeFilter name={toName} label={t("To")} also={{ ...kind, last: null }} />
        <Check checked={unresolved === "true"} onChange={(on) => setQuery({ unresolved: on || null })}>
          {t("Unresolved failures only")}
        </Check>
        <LinkedFilter name="executor" label={t("Executor")} />
        <LinkedFilter name="by" label={t("Asked by")} />
      </div>
      {mayMatch && <Caveats reasons={runs.data?.warnings} />}
      <Card flush>
        {mayMatch ? (
          <Loaded query={runs}>
            {({ items }) => <RunTable runs={items} withJob withEnd={isByEnd} pick={pick} empty={empty} />}
          </Loaded>
        ) : (
          empty
        )}
      </Card>
      <Pager next={mayMatch ? runs.data?.next_cursor : null} back={t("Newer")} onward={t("Older")} />
      <FailuresBar
        selection={selection}
        unseen={chosen.size - shown.filter(isChosen).length}
        findAll={cursor || runs.data?.next_cursor ? findAll : undefined}
      />
      {/* What was typed just before the click reaches the address after it, and is then counted afresh. */}
      {isKilling && <KillAllDialog key={list} filterNow={filterNow} onClose={() => setKilling(false)} />}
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
