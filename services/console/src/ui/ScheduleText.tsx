import type { Schema } from "../api/client";
import { SLOWLY, useGet } from "../api/hooks";
import { daysInWords, scheduleInWords } from "../text/format";
import { t } from "../text/t";

export const useClusterZone = (): string | undefined => useGet("/cluster", {}, SLOWLY).data?.zone;

interface Props {
  schedule: Schema["Schedule"] | null | undefined;
  clusterZone: string | undefined;
}

/** A cron's hours are those of its own zone or the cluster's, and not the viewer's as all other times are. */
export function ScheduleText({ schedule, clusterZone }: Props) {
  return (
    <>
      {scheduleInWords(schedule)}
      {schedule?.cron && (
        <small>
          {schedule.tz ?? clusterZone ?? t("Default time zone")} · <code>{schedule.cron}</code>
        </small>
      )}
      {schedule?.calendar && (
        <small>
          <a className="underlined" href={`#/calendars/${schedule.calendar}`}>
            {schedule.calendar}
          </a>{" "}
          · {daysInWords(schedule)}
        </small>
      )}
    </>
  );
}
