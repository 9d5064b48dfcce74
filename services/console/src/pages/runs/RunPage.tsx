import { lazy, Suspense, useState } from "react";
import { isOpen, type Run, send } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { language } from "../../lib/preferences";
import { jobLink, runLink, taskLink } from "../../lib/router";
import { CAUSES } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button, LinkButton } from "../../ui/Button";
import { Caveats } from "../../ui/Caveats";
import { type Closable, Dialog, useDialog } from "../../ui/Dialog";
import { Check } from "../../ui/fields";
import { JobName, Reason, RunId, RunsOf, Status } from "../../ui/marks";
import { Card, Facts, Page } from "../../ui/Page";
import { Story } from "../../ui/Story";
import { Loaded, Loading } from "../../ui/states";
import { Verbatim } from "../../ui/Verbatim";
import { ResumeDialog } from "../workflow/ResumeDialog";
import { isUnfinished } from "../workflow/steps";
import { Attempts } from "./Attempts";
import { FailuresDialog } from "./FailuresDialog";
import { failureKey } from "./failures";
import { Log } from "./Log";
import { RerunDialog } from "./RerunDialog";
import { ResolutionBadge, ResolutionNote } from "./Resolution";
import { RunLength } from "./RunTable";
import { SkippedDialog } from "./SkippedDialog";
import { inRanges } from "./shards";
import { startOf } from "./times";

const Workflow = lazy(() => import("../workflow/Workflow"));

/** A run that ended a while ago changes only by a late result or a resume. One of many steps is a large answer. */
function pace(run: Run | undefined): number {
  if (run?.ended_at && Date.now() - Date.parse(run.ended_at) > 10_000) return 15_000;
  return (run?.steps?.length ?? 0) > 200 ? 2500 : 1000;
}

export function RunPage({ id }: { id: string }) {
  const query = useGet("/runs/{id}", { id, brief: true }, { everyMs: pace });
  const why = useGet("/runs/{id}/why", { id, lang: language.get() }, { everyMs: pace(query.data), keep: true });
  const run = query.data;
  const story = (
    <Card title={t("What happened")}>
      <Loaded query={why}>{(why) => <Story why={why} runId={run?.id} />}</Loaded>
    </Card>
  );
  return (
    <Page
      title={run ? `${run.app}/${run.job}` : t("Run")}
      trail={[
        [t("Runs"), "#/runs"],
        [id, runLink(id)],
      ]}
      badge={
        run && (
          <>
            <Status status={run.status} reason={run.reason} />
            <ResolutionBadge run={run} />
          </>
        )
      }
      about={run?.reason && <Reason reason={run.reason} />}
      actions={run && <Actions run={run} />}
    >
      <Loaded query={query}>
        {(run) => (
          <>
            <Caveats reasons={run.warnings} />
            <ResolutionNote run={run} />
            {run.steps ? (
              <Suspense fallback={<Loading />}>
                <Workflow run={run} summary={<Summary run={run} />} story={story} />
              </Suspense>
            ) : (
              <div className="run">
                <Summary run={run} />
                {run.status !== "skipped" && (
                  <div className="stack">
                    <Log run={run} />
                    {run.attempts.length > 0 && <Attempts attempts={run.attempts} run={run} />}
                  </div>
                )}
                {story}
              </div>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Summary({ run }: { run: Run }) {
  const { by_hand: byHand, parent, skipped, reruns = [] } = run;
  const params = run.params ?? byHand?.params;
  const time = (at: string | null | undefined) => at && dateTime(at);
  const asker = byHand?.by && <RunsOf filter="by" name={byHand.by} />;
  const cause = (
    <>
      {word(CAUSES, run.cause)}
      <small>
        {run.cause !== "task" && asker}
        {parent && <JobName jobKey={parent.job} href={runLink(parent.run_id)} />}
      </small>
    </>
  );
  return (
    <Facts
      items={[
        [t("Cause"), cause],
        [
          t("Task's key"),
          run.task && (
            <a key="task" href={taskLink(`${run.app}/${run.job}`, run.task)}>
              {run.task}
            </a>
          ),
        ],
        [t("Set by"), run.cause === "task" && asker],
        [t("Due"), time(run.scheduled_at)],
        [
          t("Ticks skipped"),
          skipped && (
            <>
              {skipped.count}
              <small>{`${dateTime(skipped.from)} – ${dateTime(skipped.through)}`}</small>
            </>
          ),
        ],
        [t("Started"), time(startOf(run))],
        [t("Ended"), !skipped && time(run.ended_at)],
        [t("Duration"), startOf(run) && <RunLength key="length" run={run} />],
        [t("Params"), params && <Verbatim key="params">{params}</Verbatim>],
        [t("Rerun of"), run.rerun_of && <RunId key="first" id={run.rerun_of} />],
        [
          t("Reruns"),
          reruns.length > 0 && (
            <div key="reruns" className="row">
              {reruns.map((id) => (
                <RunId key={id} id={id} />
              ))}
            </div>
          ),
        ],
        [t("Shards done before"), inRanges(run.shards_done ?? [])],
        [t("Pool key"), byHand?.pool_key],
        [t("Note"), byHand?.note],
      ]}
    />
  );
}

function Actions({ run }: { run: Run }) {
  const mayOperate = useCan()("operator", run.app);
  const job = useGet(
    "/apps/{app}/jobs/{name}",
    { app: run.app, name: run.job },
    { ...SLOWLY, enabled: mayOperate },
  ).data;
  const [dialog, open] = useDialog();
  const ticks = run.skipped && run.skipped.count > 1 && run.skipped;
  const mayResume = run.steps?.some(isUnfinished);
  const needsResume = run.steps?.some((step) => isUnfinished(step) && !step.optional);
  return (
    <>
      <LinkButton icon="jobs" href={jobLink(`${run.app}/${run.job}`)}>
        {t("Open the job")}
      </LinkButton>
      {mayOperate && isOpen(run) && (
        <Button look="danger" icon="stop" onClick={() => open((close) => <KillDialog id={run.id} onClose={close} />)}>
          {t("Kill")}
        </Button>
      )}
      {mayOperate && run.unresolved && (
        <Button
          onClick={() => open((close) => <FailuresDialog verb="dismiss" keys={[failureKey(run)]} onClose={close} />)}
        >
          {t("Dismiss")}
        </Button>
      )}
      {mayOperate && job && !isOpen(run) && (
        <Button
          look={needsResume ? undefined : "primary"}
          icon="again"
          onClick={() =>
            open((close) =>
              ticks ? (
                <SkippedDialog run={run} ticks={ticks} onClose={close} />
              ) : (
                <RerunDialog job={job} run={run} onClose={close} />
              ),
            )
          }
        >
          {ticks ? t("Backfill these ticks") : t("Rerun")}
        </Button>
      )}
      {mayOperate && mayResume && (
        <Button
          look={needsResume ? "primary" : undefined}
          icon="resume"
          onClick={() => open((close) => <ResumeDialog run={run} onClose={close} />)}
        >
          {t("Resume the run")}
        </Button>
      )}
      {dialog}
    </>
  );
}

function KillDialog({ id, onClose }: { id: string } & Closable) {
  const [force, setForce] = useState(false);
  const run = async (): Promise<string> => {
    await send("post", "/runs/{id}/kill", { id }, { force });
    return t("The run has been told to stop.");
  };
  return (
    <Dialog title={t("Kill this run?")} action={{ text: t("Kill"), danger: true, run }} onClose={onClose}>
      <p>{t("Its handlers are told to stop, and it is not retried. It stays running until they have stopped.")}</p>
      <Check checked={force} onChange={setForce}>
        {t("Do not wait: declare it lost, although it may still be working")}
      </Check>
    </Dialog>
  );
}
