import { type Job, keyOf, nameOf } from "../../api/client";
import { useGet } from "../../api/hooks";
import { writeLabels } from "../../lib/labels";
import { count, duration } from "../../text/format";
import { t } from "../../text/t";
import { Meter } from "../../ui/marks";
import { Card } from "../../ui/Page";
import { Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";

export const hasCanary = (job: Job): boolean => [job, ...Object.values(job.steps ?? {})].some((it) => it.canary);

const length = (ms: number | null | undefined): string => (ms == null ? "–" : duration(ms));

/** How attempts went on the canary and on the other executors. */
export function Canary({ job }: { job: Job }) {
  const query = useGet("/apps/{app}/jobs/{name}/canary", nameOf(keyOf(job)), { everyMs: 5000 });
  const about = <span className="hint">{t("In the latest runs. Durations are those of successes.")}</span>;
  return (
    <Card title={t("Canary")} badge={about} flush>
      <Loaded query={query}>
        {({ items }) => (
          <Table
            label={t("Canary")}
            rows={items.flatMap(({ step, canary, rest }) => [
              { step, own: job.steps?.[step ?? ""]?.canary ?? job.canary, isCanary: true, ...canary },
              { step, own: undefined, isCanary: false, ...rest },
            ])}
            keyOf={(it) => `${it.step} ${it.isCanary}`}
            columns={[
              {
                head: t("Executors"),
                look: "lead",
                cell: ({ step, own, isCanary }) => (
                  <>
                    <strong>
                      {step && `${step} · `}
                      {isCanary ? t("Canary") : t("The rest")}
                    </strong>
                    {own && <small>{`${writeLabels(own.labels)} · ${own.percent}%`}</small>}
                  </>
                ),
              },
              { head: t("Attempts"), look: "end", cell: (it) => count(it.attempts) },
              {
                head: t("Failures"),
                cell: ({ failed, attempts }) =>
                  attempts === 0 ? (
                    "–"
                  ) : (
                    <Meter
                      share={failed / attempts}
                      text={`${count(failed)} (${Number(((100 * failed) / attempts).toFixed(1))}%)`}
                    />
                  ),
              },
              { head: t("Median duration"), look: "end", cell: (it) => length(it.median_ms) },
              { head: t("95th percentile"), look: "end", cell: (it) => length(it.p95_ms) },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
