import { type Job, keyOf } from "../../api/client";
import { useGet } from "../../api/hooks";
import { useNow } from "../../lib/hooks";
import { dateTime } from "../../text/format";
import { t } from "../../text/t";
import { Note } from "../../ui/states";
import { inOrder, phaseOf } from "../blackouts/phase";

const MOST_SHOWN = 3;

/** Those that hold the job now, and the next that will. */
export function Blackouts({ job }: { job: Job }) {
  const now = useNow();
  const all = useGet("/blackouts", {}, { everyMs: 10_000 }).data?.items ?? [];
  const own = all.filter(
    (it) => phaseOf(it, now) !== "over" && (it.apps?.includes(job.app ?? "") || it.jobs?.includes(keyOf(job))),
  );
  const rest = own.length - MOST_SHOWN;
  return inOrder(own, now)
    .slice(0, MOST_SHOWN)
    .map((it, place) => {
      const isNow = phaseOf(it, now) === "now";
      const values = { name: it.name, from: dateTime(it.from), to: dateTime(it.to) };
      return (
        <Note key={it.name} tone={isNow ? "warning" : "info"}>
          <strong>
            {isNow
              ? t("The blackout {name} is in force until {to}.", values)
              : t("The blackout {name} is planned from {from} to {to}.", values)}
          </strong>{" "}
          {it.ticks === "skip" ? t("Ticks inside it are skipped.") : t("Ticks inside it wait until it ends.")}{" "}
          <a href="#/blackouts">
            {rest > 0 && place === MOST_SHOWN - 1 ? t("and {n} more", { n: rest }) : t("All blackouts")}
          </a>
          <p>{it.reason}</p>
        </Note>
      );
    });
}
