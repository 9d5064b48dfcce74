import { useState } from "react";
import { type Job, nameOf } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { periodMs } from "../../lib/period";
import { language } from "../../lib/preferences";
import { link, setQuery, useLocation } from "../../lib/router";
import { iso } from "../../text/format";
import { t } from "../../text/t";
import { Button } from "../../ui/Button";
import { Caveats } from "../../ui/Caveats";
import { useDialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { Card } from "../../ui/Page";
import { Pager } from "../../ui/Pager";
import { Story } from "../../ui/Story";
import { Empty, Loaded } from "../../ui/states";
import { TimeInput } from "../../ui/TimeInput";
import { usePreview } from "../editor/usePreview";
import { RunTable } from "../runs/RunTable";
import { BackfillDialog } from "./BackfillDialog";
import { describe, Timeline } from "./Timeline";
import { type Cell, cellsOf } from "./ticks";

/** The shortest time between the job's next ticks. */
function usePeriod(job: Job | undefined): number | undefined {
  const times = usePreview(job?.schedule?.cron ? job.schedule : undefined).data?.next.map(Date.parse) ?? [];
  const steps = times.slice(1).map((at, place) => at - (times[place] ?? 0));
  return job?.schedule?.every ? periodMs(job.schedule.every) : steps.length ? Math.min(...steps) : undefined;
}

export function History({ jobKey, job }: { jobKey: string; job?: Job }) {
  const { cursor, tick, at } = useLocation().query;
  const runs = useGet("/runs", { job: jobKey, cursor, limit: 48 }, { keep: true });
  const older = runs.data?.next_cursor;
  const before = useGet(
    "/runs",
    { job: jobKey, cursor: older, limit: 1 },
    { ...SLOWLY, enabled: Boolean(older), keep: true },
  );
  const gaps = useGet("/apps/{app}/jobs/{name}/gaps", nameOf(jobKey)).data?.items ?? [];
  const items = runs.data?.items ?? [];
  const cells = cellsOf(items, gaps, older ? (before.data?.items[0] ?? items.at(-1)) : undefined, !cursor);
  const period = usePeriod(job);
  const nextAt = cursor ? undefined : job?.state?.next_at;
  return (
    <>
      <Caveats reasons={runs.data?.warnings} />
      <Card title={t("Ticks and durations")} actions={<Pager next={older} back={t("Newer")} onward={t("Older")} />}>
        <Loaded query={runs}>
          {() =>
            cells.length === 0 ? (
              <Empty icon="runs" title={t("No runs yet")}>
                {t("Each tick will appear here, whether it runs or not.")}
              </Empty>
            ) : (
              <Timeline
                cells={cells}
                period={period}
                nextAt={nextAt}
                chosen={tick}
                onChoose={(tick) => setQuery({ cursor, tick, at: null })}
              />
            )
          }
        </Loaded>
      </Card>
      <Explanation jobKey={jobKey} job={job} tick={tick} cell={cells.find((cell) => cell.id === tick)} at={at} />
      {items.length > 0 && (
        <Card
          title={t("Runs")}
          actions={<a href={link("/runs", { job: jobKey })}>{t("All runs of this job")}</a>}
          flush
        >
          <RunTable runs={items.slice(0, 8)} />
        </Card>
      )}
    </>
  );
}

interface ExplanationProps {
  jobKey: string;
  job?: Job;
  /** The ID of the chosen cell, which may since have moved off the page. */
  tick?: string;
  cell?: Cell;
  at?: string;
}

function Explanation({ jobKey, job, tick, cell, at }: ExplanationProps) {
  const lang = language.get();
  const { cursor } = useLocation().query;
  const [typed, setTyped] = useState(at ?? "");
  const [dialog, open] = useDialog();
  const can = useCan();
  const id = tick && /^[\da-f-]+$/.test(tick) ? tick : "";
  const gap = cell?.gap;
  const asked = gap?.until ? iso(Date.parse(gap.until) - 1) : at;
  const ofRun = useGet("/runs/{id}/why", { id, lang }, { enabled: Boolean(id), keep: true });
  const ofTime = useGet(
    "/apps/{app}/jobs/{name}/why",
    { ...nameOf(jobKey), at: asked, lang },
    { enabled: !id, keep: true },
  );

  const answer = id ? ofRun : ofTime;

  const skipped = cell?.run?.skipped;
  const range = gap
    ? { from: gap.from, to: gap.until ?? iso(Date.now()) }
    : skipped && { from: skipped.from, to: skipped.through };
  const mayBackfill = range && job?.schedule && !job.schedule.delay && can("operator", job.app);
  const question = (
    <Form className="row question" onSubmit={() => setQuery({ cursor, at: typed, tick: null })}>
      <TimeInput required aria-label={t("Time to explain")} value={typed} onChange={setTyped} />
      <Button type="submit">{t("Explain")}</Button>
      {(tick || at) && (
        <Button look="quiet" onClick={() => setQuery({ cursor, at: null, tick: null })}>
          {t("Latest")}
        </Button>
      )}
    </Form>
  );
  return (
    <Card
      title={t("Why")}
      badge={<span className="hint">{cell ? describe(cell) : !tick && !at && t("The latest tick")}</span>}
      actions={question}
    >
      <div className={answer.isPlaceholderData ? "stack outdated" : "stack"}>
        <Loaded query={answer}>{(why) => <Story why={why} />}</Loaded>
      </div>
      {mayBackfill && (
        <div>
          <Button
            icon="again"
            onClick={() => open((close) => <BackfillDialog jobKey={jobKey} range={range} onClose={close} />)}
          >
            {t("Backfill these ticks")}
          </Button>
        </div>
      )}
      {dialog}
    </Card>
  );
}
