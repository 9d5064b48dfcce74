import type { Job } from "../../api/client";
import { t } from "../../text/t";
import { Note } from "../../ui/states";

/** The admin refuses to save, rename, restore or delete such a job. */
export const isDeclared = (job: Job | undefined): boolean => job?.managed_by === "code";

export function DeclaredNote() {
  return (
    <Note tone="info">
      {t(
        "This job is declared in its executors' code, so it is changed there. It can be paused, but not edited, renamed, restored or deleted here.",
      )}
    </Note>
  );
}

/** For the job's page. */
export function SourceNote({ job }: { job: Job }) {
  if (isDeclared(job)) return <DeclaredNote />;
  if (job.managed_by !== "withdrawn_code" || !job.paused) return null;
  return (
    <Note tone="warning">
      {t(
        "No executor declares this job any more, so it is paused. Declare it again, take it over by editing it, or delete it.",
      )}
    </Note>
  );
}

/** For a form that is about to replace the job's definition. */
export function TakeoverNote({ job }: { job: Job | undefined }) {
  if (job?.managed_by === "files")
    return (
      <Note tone="warning">{t("This job comes from job files. Change those too, or the next apply undoes this.")}</Note>
    );
  if (job?.managed_by !== "withdrawn_code") return null;
  return <Note tone="warning">{t("This takes the job over: code that declares it again will not change it.")}</Note>;
}
