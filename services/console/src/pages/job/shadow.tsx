import type { Job } from "../../api/client";
import { useNow } from "../../lib/hooks";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { Note } from "../../ui/states";

/** The part of the job's shadow that is not over. `from` is absent once it has begun. */
export function shadowOf({ shadow }: Job, now: number): { from?: string; until?: string } | undefined {
  if (!shadow) return undefined;
  const { from, until } = shadow === true ? {} : shadow;
  if (until && Date.parse(until) <= now) return undefined;
  return { from: from && Date.parse(from) > now ? from : undefined, until: until ?? undefined };
}

export function ShadowNote({ job }: { job: Job }) {
  const shadow = shadowOf(job, useNow());
  if (!shadow) return null;
  return (
    <Note tone="info">
      <strong>
        {shadow.from ? t("In shadow from {time}.", { time: dateTime(shadow.from) }) : t("This job is in shadow.")}
      </strong>{" "}
      {t("Its ticks are on record and get no run, since another scheduler runs them.")}{" "}
      {shadow.until && t("They run here from {time}.", { time: dateTime(shadow.until) })}{" "}
      <a href="#/shadow">{t("See the comparison")}</a>
    </Note>
  );
}
