import { type Job, keyOf, lookOf } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { jobLink, link, runLink, useLocation } from "../../lib/router";
import { useSelection } from "../../lib/selection";
import { LANGUAGES, LOOKS, SOURCES } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button, LinkButton } from "../../ui/Button";
import { useDialog } from "../../ui/Dialog";
import { AppFilter, SelectFilter, TagFilter, TextFilter } from "../../ui/filters";
import { Badge, JobName, Relative, Tags } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Pager } from "../../ui/Pager";
import { ScheduleText, useClusterZone } from "../../ui/ScheduleText";
import { pickColumn } from "../../ui/selecting";
import { Empty, Loaded } from "../../ui/states";
import { actionsColumn, type Column, Table } from "../../ui/Table";
import { shadowOf } from "../job/shadow";
import { RunDialog } from "../runs/RunDialog";
import { BulkBar } from "./BulkBar";
import { PauseButton } from "./PauseButton";

const RECENT = 16;

export function JobsPage() {
  const { app, q, tag, paused, cursor } = useLocation().query;
  const filter = { app, q, tag, paused };
  const jobs = useGet("/jobs", { ...filter, cursor, recent: RECENT, limit: 50 }, { keep: true });
  const can = useCan();
  const [dialog, open] = useDialog();
  const selection = useSelection(link("/jobs", filter));
  const [chosen, choose] = selection;
  const clusterZone = useClusterZone();

  const operable = jobs.data?.items.filter((job) => can("operator", job.app)) ?? [];
  const columns: (Column<Job> | false)[] = [
    pickColumn<Job>(selection, operable, keyOf, keyOf),
    {
      head: t("Job"),
      look: "lead grow",
      cell: (job) => (
        <>
          <JobName jobKey={keyOf(job)} />{" "}
          {job.managed_by && job.managed_by !== "console" && (
            <span className="hint" title={t("Source")}>
              {word(SOURCES, job.managed_by)}
            </span>
          )}
          <small>{job.description}</small>
          {job.tags && <Tags tags={job.tags} />}
        </>
      ),
    },
    {
      head: t("Schedule"),
      look: "bare own-line",
      cell: ({ schedule }) => (
        <div className="schedule">
          <ScheduleText schedule={schedule} clusterZone={clusterZone} />
        </div>
      ),
    },
    {
      head: t("Handler"),
      look: "widest",
      cell: (job) => (
        <div className="clip">
          <Handler job={job} />
        </div>
      ),
    },
    { head: t("Recent runs"), look: "tight bare", cell: (job) => <Strip job={job} /> },
    {
      head: t("Next run"),
      look: "tight next",
      cell: (job) => (
        <>
          <NextRun job={job} />
          {job.warnings?.[0] && !job.paused && (
            <small className="tone-warning toned" title={job.warnings[0]}>
              {t("No executor")}
            </small>
          )}
        </>
      ),
    },
    can("operator") &&
      actionsColumn((job) => (
        <>
          {can("operator", job.app) && (
            <>
              <Button
                look="quiet"
                icon="play"
                label={t("Run now")}
                onClick={() => open((close) => <RunDialog job={job} onClose={close} />)}
              />
              <PauseButton job={job} compact />
            </>
          )}
          {can("editor") && (
            <LinkButton look="quiet" icon="copy" label={t("Copy")} href={jobLink(keyOf(job), "/copy")} />
          )}
        </>
      )),
  ];

  const create = can("editor") && (
    <LinkButton look="primary" icon="plus" href={link("/jobs/new", { app })}>
      {t("New job")}
    </LinkButton>
  );
  const empty =
    app || q || tag || paused || cursor ? (
      <Empty icon="search" title={t("No job matches")}>
        <a href="#/jobs">{t("Clear the filters")}</a>
      </Empty>
    ) : (
      <Empty icon="jobs" title={t("No jobs yet")}>
        {create
          ? t("Choose New job, or save job files with jetjob apply.")
          : t("Jobs of the apps in which you have a role appear here.")}
      </Empty>
    );
  return (
    <Page title={t("Jobs")} actions={create}>
      <div className="row filters">
        <TextFilter name="q" label={t("Search name, description, tag, owner or handler")} />
        <TagFilter />
        <AppFilter />
        <SelectFilter
          name="paused"
          label={t("State")}
          options={[
            ["", t("Any state")],
            ["false", t("Active")],
            ["true", t("Paused")],
          ]}
        />
      </div>
      <Card flush>
        <Loaded query={jobs}>
          {({ items }) => <Table label={t("Jobs")} rows={items} keyOf={keyOf} columns={columns} empty={empty} />}
        </Loaded>
      </Card>
      <Pager next={jobs.data?.next_cursor} />
      {chosen.size > 0 && (
        <BulkBar
          keys={[...chosen]}
          filter={filter}
          hasOtherPages={Boolean(cursor || jobs.data?.next_cursor)}
          unseen={chosen.size - operable.filter((job) => chosen.has(keyOf(job))).length}
          onChoose={choose}
        />
      )}
      {dialog}
    </Page>
  );
}

export function Handler({ job }: { job: Job }) {
  const n = Object.keys(job.steps ?? {}).length;
  if (n > 0) return <span className="muted">{t("{n} step|{n} steps", { n })}</span>;
  if (!job.script) return <code>{job.handler}</code>;
  return <span className="muted">{t("{language} script", { language: word(LANGUAGES, job.script.language) })}</span>;
}

export function NextRun({ job }: { job: Job }) {
  if (job.paused) return <Badge tone="warning">{t("Paused")}</Badge>;
  if (job.state?.app_paused) return <Badge tone="warning">{t("App paused")}</Badge>;
  if (!job.state) return <Badge tone="error">{t("No admin")}</Badge>;
  const shadow = shadowOf(job, Date.now());
  if (shadow && !shadow.from && !job.state.next_at) return <Badge tone="info">{t("In shadow")}</Badge>;
  return job.state.next_at ? <Relative at={job.state.next_at} /> : <span className="muted">–</span>;
}

/** Oldest on the left. The job's page has the same runs for the keyboard, so these are no tab stops. */
function Strip({ job }: { job: Job }) {
  return (
    <div className="strip">
      {job.state?.recent?.map(({ id, status, code, created_at }) => {
        const look = lookOf({ status, reason: { code } });
        const label = `${word(LOOKS, look)} · ${dateTime(created_at)}`;
        return (
          <a key={id} className={`tone-${look}`} href={runLink(id)} title={label} tabIndex={-1}>
            <span className="unseen">{label}</span>
          </a>
        );
      })}
    </div>
  );
}
