import { useState } from "react";
import { type Schema, send } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { DISCREPANCIES } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { Dialog } from "../../ui/Dialog";
import { Badge, JobName, Time } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/Table";

type Job = Schema["JobComparison"];

export function ShadowPage() {
  const comparisons = useGet("/comparisons", {}, SLOWLY);
  return (
    <Page title={t("Shadow")} about={t("The ticks of jobs in shadow, against what XXL-JOB's log says that it fired.")}>
      <Loaded query={comparisons}>
        {({ items }) =>
          items.length > 0 ? (
            items.map((it) => <Comparison key={it.app} comparison={it} />)
          ) : (
            <Card>
              <Empty icon="copy" title={t("No comparison yet")}>
                {t("Run jetjob import compare where XXL-JOB's database can be reached.")}
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}

function Comparison({ comparison: { app, from, to, jobs, left_out } }: { comparison: Schema["Comparison"] }) {
  const [can, [isDeleting, setDeleting]] = [useCan(), useState(false)];
  const remove = async (): Promise<string> => {
    await send("delete", "/apps/{app}/comparison", { app });
    return t("Deleted the comparison of {app}.", { app });
  };
  const count = (head: string, field: "agreed" | "missed" | "doubled" | "differing") => ({
    head,
    look: "tight",
    cell: (job: Job) => {
      const text = job[field].toLocaleString("en");
      return field === "agreed" || job[field] === 0 ? text : <Badge tone="warning">{text}</Badge>;
    },
  });
  return (
    <Card
      flush
      title={app}
      badge={
        <span className="muted">
          {dateTime(from)} – {dateTime(to)} {left_out > 0 && t("and {n} more", { n: left_out })}
        </span>
      }
      actions={
        can("operator", app) && (
          <Button look="quiet" icon="trash" label={t("Delete")} onClick={() => setDeleting(true)} />
        )
      }
    >
      <Table
        label={app}
        rows={jobs}
        keyOf={(it) => it.job}
        columns={[
          { head: t("Job"), look: "lead job", cell: (it) => <JobName jobKey={it.job} /> },
          count(t("Agreed"), "agreed"),
          count(t("Missed by XXL-JOB"), "missed"),
          count(t("Doubled by XXL-JOB"), "doubled"),
          count(t("Differing"), "differing"),
          { head: t("Why"), look: "fill", cell: (it) => <Reasons job={it} /> },
        ]}
      />
      {isDeleting && (
        <Dialog
          title={t("Delete the comparison of {app}?", { app })}
          action={{ text: t("Delete"), danger: true, run: remove }}
          onClose={() => setDeleting(false)}
        >
          <p>{t("Its jobs stay as they are.")}</p>
        </Dialog>
      )}
    </Card>
  );
}

function Reasons({ job: { agreed, discrepancies } }: { job: Job }) {
  if (discrepancies.length === 0) return <span className="muted">{agreed > 0 ? "–" : t("No tick was due")}</span>;
  return discrepancies.map(({ kind, at, log_ids }) => (
    <div key={`${at} ${kind} ${log_ids}`}>
      <Time at={at} /> {word(DISCREPANCIES, kind)}{" "}
      {log_ids.length > 0 && <span className="muted">{t("(log {ids})", { ids: log_ids.join(", ") })}</span>}
    </div>
  ));
}
