import { Fragment, type ReactNode } from "react";
import type { Run } from "../../api/client";
import { runLink } from "../../lib/router";
import { CAUSES } from "../../text/codes";
import { t, word } from "../../text/t";
import { Elapsed, JobName, Reason, RunsOf, Status, Time } from "../../ui/marks";
import { type Column, Table } from "../../ui/Table";
import { ResolutionBadge } from "./Resolution";
import { startOf } from "./times";

function Result({ run }: { run: Run }) {
  const last = run.attempts.at(-1);
  if (run.reason) return <Reason reason={run.reason} />;
  if (run.steps) {
    const done = run.steps.filter(({ status }) => status === "succeeded").length;
    const running = run.steps.filter(({ status }) => status === "running").map(({ name }) => name);
    const tally = t("{done} of {n} steps succeeded", { done, n: run.steps.length });
    return running.length > 0
      ? `${tally} · ${t("Running: {names}", { names: running.slice(0, 5).join(", ") })}`
      : tally;
  }
  return last?.progress ? `${last.progress.percent}% ${last.progress.message ?? ""}` : last?.message.slice(0, 300);
}

function Executors({ run }: { run: Run }) {
  const names = [...new Set(run.attempts.map((attempt) => attempt.executor))];
  return (
    <div className="clip">
      {names.map((name, place) => (
        <Fragment key={name}>
          {place > 0 && ", "}
          <RunsOf filter="executor" name={name} />
        </Fragment>
      ))}
    </div>
  );
}

export function RunLength({ run }: { run: Run }) {
  const start = startOf(run);
  return start ? <Elapsed from={start} to={run.ended_at} /> : "–";
}

interface Props {
  runs: Run[];
  withJob?: boolean;
  withEnd?: boolean;
  pick?: Column<Run> | false;
  empty?: ReactNode;
}

export function RunTable({ runs, withJob, withEnd, pick = false, empty }: Props) {
  return (
    <Table
      label={t("Runs")}
      rows={runs}
      keyOf={(run) => run.id}
      empty={empty}
      columns={[
        pick,
        {
          head: t("Status"),
          look: "tight bare",
          cell: (run) => (
            <a className="whole-row" href={runLink(run.id)}>
              <Status status={run.status} reason={run.reason} />
              {run.skipped && run.skipped.count > 1 && <span className="muted"> ×{run.skipped.count}</span>}{" "}
              <ResolutionBadge run={run} />
            </a>
          ),
        },
        Boolean(withJob) && {
          head: t("Job"),
          look: "lead job",
          cell: (run) => <JobName jobKey={`${run.app}/${run.job}`} />,
        },
        { head: t("Due"), look: "tight", cell: (run) => <Time at={run.scheduled_at ?? run.created_at} /> },
        Boolean(withEnd) && {
          head: t("Ended"),
          look: "tight",
          cell: (run) => run.ended_at && <Time at={run.ended_at} />,
        },
        { head: t("Duration"), look: "tight end", cell: (run) => <RunLength run={run} /> },
        {
          head: t("Cause"),
          look: "tight muted",
          cell: (run) => (
            <>
              {word(CAUSES, run.cause)}
              {run.task && (
                <>
                  {" "}
                  <small className="clip task-key">{run.task}</small>
                </>
              )}
            </>
          ),
        },
        {
          head: t("Executor"),
          look: "widest muted",
          cell: (run) => run.attempts.length > 0 && <Executors run={run} />,
        },
        { head: t("Result"), look: "grow", cell: (run) => <Result run={run} /> },
      ]}
    />
  );
}
