import type { ReactNode } from "react";
import { hasCode, type Job, nameOf } from "../../api/client";
import { useGet } from "../../api/hooks";
import { t } from "../../text/t";
import { Note, useLastError } from "../../ui/states";

/** For a dialog that was opened on `first`: the job as it is now, and a note if that is another revision. */
export function useLatest(jobKey: string, first: Job | undefined): [Job | undefined, ReactNode] {
  const query = useGet("/apps/{app}/jobs/{name}", nameOf(jobKey));
  const latest = hasCode(useLastError(query), "job_not_found") ? undefined : query.data;
  const note = latest?.revision !== first?.revision && (
    <Note tone="warning">{t("The job has been changed since you opened this.")}</Note>
  );
  return [latest, note];
}
