import { lazy, Suspense } from "react";
import { hasCode, type Job, keyOf, nameOf } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { jobLink, link, runLink, useLocation } from "../../lib/router";
import { SOURCES } from "../../text/codes";
import { count, dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button, LinkButton } from "../../ui/Button";
import { useDialog } from "../../ui/Dialog";
import { JobName, Labels, Reason, Relative, Status, Tags } from "../../ui/marks";
import { Facts, Page } from "../../ui/Page";
import { ScheduleText, useClusterZone } from "../../ui/ScheduleText";
import { Loaded, Loading, Note, useLastError } from "../../ui/states";
import { Handler, NextRun } from "../jobs/JobsPage";
import { PauseButton } from "../jobs/PauseButton";
import { RunDialog } from "../runs/RunDialog";
import { BackfillDialog } from "./BackfillDialog";
import { Blackouts } from "./Blackouts";
import { Canary, hasCanary } from "./Canary";
import { DeleteDialog } from "./DeleteDialog";
import { Family } from "./Family";
import { History } from "./History";
import { RenameDialog } from "./RenameDialog";
import { StopBackfillDialog } from "./StopBackfillDialog";
import { ShadowNote } from "./shadow";
import { isDeclared, SourceNote } from "./source";
import { Versions } from "./Versions";
import { Warnings } from "./Warnings";

const Definition = lazy(() => import("./Definition"));
const JobSteps = lazy(() => import("./JobSteps"));
const Tasks = lazy(() => import("../tasks/Tasks"));

export function JobPage({ jobKey }: { jobKey: string }) {
  const { app, name } = nameOf(jobKey);
  const query = useGet("/apps/{app}/jobs/{name}", { app, name });
  const error = useLastError(query);
  const isGone = hasCode(error, "job_not_found");
  const job = isGone ? undefined : query.data;
  const { tab } = useLocation().query;
  const tabLink = (to: string | undefined, text: string) => (
    <a href={link(`/jobs/${jobKey}`, { tab: to })} aria-current={to === tab ? "page" : undefined}>
      {text}
    </a>
  );
  return (
    <Page
      title={name}
      trail={[
        [t("Jobs"), "#/jobs"],
        [app, link("/jobs", { app })],
      ]}
      about={job?.description}
      actions={job && <Actions job={job} />}
    >
      {isGone ? (
        <Note tone="warning">
          {t("There is no such job. If it was deleted, its history and versions are below.")}
          {/* It has the new name of a job that was renamed. */}
          <p>{error?.message}</p>
        </Note>
      ) : (
        <Loaded query={query}>{(job) => <Summary job={job} />}</Loaded>
      )}
      <nav className="tabs" aria-label={t("View")}>
        {tabLink(undefined, t("Timeline"))}
        {job && tabLink("tasks", t("Tasks"))}
        {job && tabLink("definition", t("Definition"))}
        {job && tabLink("family", t("Family"))}
        {tabLink("versions", t("Versions"))}
      </nav>
      <Suspense fallback={<Loading />}>{!tab && job?.steps && <JobSteps job={job} />}</Suspense>
      {!tab && job && hasCanary(job) && <Canary job={job} />}
      {!tab && <History jobKey={jobKey} job={job} />}
      <Suspense fallback={<Loading />}>{tab === "definition" && job && <Definition job={job} />}</Suspense>
      <Suspense fallback={<Loading />}>{tab === "tasks" && job && <Tasks job={job} />}</Suspense>
      {tab === "family" && <Family jobKey={jobKey} />}
      {/* Until the job is read, its current version would be offered for restoring. */}
      {tab === "versions" && (job || isGone) && <Versions jobKey={jobKey} job={job} />}
    </Page>
  );
}

function Summary({ job }: { job: Job }) {
  const { state, schedule } = job;
  const clusterZone = useClusterZone();
  const last = state?.last_run;
  const open = [
    state?.running && t("{n} running", { n: state.running }),
    state?.waiting && t("{n} waiting", { n: state.waiting }),
    state?.backlog && t("{n} in the backlog", { n: state.backlog }),
  ];
  const waitsFor = state?.waiting_reason;
  return (
    <>
      <Facts
        items={[
          [t("Schedule"), <ScheduleText key="schedule" schedule={schedule} clusterZone={clusterZone} />],
          [t("Next run"), <NextRun key="next" job={job} />],
          [
            t("Last result"),
            last && (
              <>
                <a href={runLink(last.id)}>
                  <Status status={last.status} />
                </a>
                <small>
                  <Relative at={last.ended_at} />
                </small>
              </>
            ),
          ],
          [
            t("Open runs"),
            <>
              {open.filter(Boolean).join(" · ") || "–"}
              {waitsFor && (
                <small>
                  <Reason reason={waitsFor} />
                </small>
              )}
            </>,
          ],
          [
            t("Pending tasks"),
            state?.pending_tasks ? (
              <a key="tasks" href={link(`/jobs/${keyOf(job)}`, { tab: "tasks" })}>
                {count(state.pending_tasks)}
              </a>
            ) : undefined,
          ],
          [job.steps ? t("Workflow") : t("Handler"), <Handler key="handler" job={job} />],
          [
            t("Needs"),
            job.needs?.map((key) => (
              <div key={key}>
                <JobName jobKey={key} />
              </div>
            )),
          ],
          [t("Secrets"), job.secrets?.join(", ")],
          [t("Labels"), job.labels && <Labels key="labels" labels={job.labels} />],
          [
            t("Pool"),
            job.pool && (
              <>
                <a href={`#/pools/${job.pool}`}>{job.pool}</a>
                <small>{job.pool_key}</small>
              </>
            ),
          ],
          [t("Priority"), job.priority || undefined],
          [t("Source"), job.managed_by && word(SOURCES, job.managed_by)],
          [t("Owner"), job.owner],
          [t("Tags"), job.tags?.[0] && <Tags key="tags" tags={job.tags} />],
        ]}
      />
      {job.pause && (
        <Note tone="warning">
          {t("Paused by {by} at {time}. It stays paused until it is resumed, whatever is saved or applied.", {
            by: job.pause.by,
            time: dateTime(job.pause.at),
          })}{" "}
          {job.pause.note}
        </Note>
      )}
      <SourceNote job={job} />
      <ShadowNote job={job} />
      <Blackouts job={job} />
      <Warnings job={job} />
    </>
  );
}

function Actions({ job }: { job: Job }) {
  const can = useCan();
  const [dialog, open] = useDialog();
  const key = keyOf(job);
  const mayEdit = can("editor", job.app) && !isDeclared(job);
  return (
    <>
      {can("operator", job.app) && (
        <>
          <Button look="primary" icon="play" onClick={() => open((close) => <RunDialog job={job} onClose={close} />)}>
            {t("Run now")}
          </Button>
          <PauseButton job={job} />
          {job.schedule && !job.schedule.delay && (
            <Button icon="again" onClick={() => open((close) => <BackfillDialog jobKey={key} onClose={close} />)}>
              {t("Backfill")}
            </Button>
          )}
          {Boolean(job.state?.backlog) && (
            <Button icon="stop" onClick={() => open((close) => <StopBackfillDialog jobKey={key} onClose={close} />)}>
              {t("Stop the backfill")}
            </Button>
          )}
        </>
      )}
      {mayEdit && (
        <LinkButton icon="edit" href={jobLink(key, "/edit")}>
          {t("Edit")}
        </LinkButton>
      )}
      {mayEdit && (
        <Button onClick={() => open((close) => <RenameDialog job={job} onClose={close} />)}>{t("Rename")}</Button>
      )}
      {can("editor") && <LinkButton icon="copy" label={t("Copy")} href={jobLink(key, "/copy")} />}
      {mayEdit && (
        <Button
          icon="trash"
          label={t("Delete")}
          onClick={() => open((close) => <DeleteDialog job={job} onClose={close} />)}
        />
      )}
      {dialog}
    </>
  );
}
