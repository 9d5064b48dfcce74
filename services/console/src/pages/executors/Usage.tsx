import type { Schema } from "../../api/client";
import { bytes, count, sentence } from "../../text/format";
import { langOf, t } from "../../text/t";
import { Meter } from "../../ui/marks";
import { Facts } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Note } from "../../ui/states";

const rate = (perSecond: number): string => count(Number(perSecond.toFixed(perSecond < 10 ? 2 : 0)));

function against(used: number, quota: number | null | undefined, show: (amount: number) => string) {
  if (quota == null) return show(used);
  return <Meter share={used && used / quota} text={`${show(used)} / ${show(quota)}`} />;
}

/** What an app uses, against its quotas, and what the admin warns of. */
export function Usage({ app: { jobs, usage, quotas, warnings = [] } }: { app: Schema["App"] }) {
  // The list of executors shows this one, in the reader's language.
  const others = warnings.filter((warning) => warning !== "no executor is online");
  return (
    <>
      {others.map((warning) => (
        <Note key={warning} tone="warning">
          <span lang={langOf(warning)}>
            <Prose text={sentence(warning)} />
          </span>
        </Note>
      ))}
      <Facts
        items={[
          [t("Jobs"), against(jobs, quotas.jobs, count)],
          [t("Pending tasks"), against(usage.tasks, quotas.tasks, count)],
          [t("Runs a second"), against(usage.runs_per_second, quotas.runs_per_second, rate)],
          [t("Logs"), against(usage.log_bytes, quotas.log_bytes, bytes)],
          [t("Run history"), bytes(usage.history_bytes)],
        ]}
      />
    </>
  );
}
