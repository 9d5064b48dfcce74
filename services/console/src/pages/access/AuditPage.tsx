import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { runLink, useLocation } from "../../lib/router";
import { ACTIONS } from "../../text/codes";
import { dateTime } from "../../text/format";
import { t, word } from "../../text/t";
import { Differences } from "../../ui/Differences";
import { AppFilter, TextFilter } from "../../ui/filters";
import { List } from "../../ui/List";
import { Badge, JobName } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Pager } from "../../ui/Pager";
import { Empty, Loaded } from "../../ui/states";

export function AuditPage() {
  const { app, q, target, by, cursor } = useLocation().query;
  const audit = useGet("/audit", { app, q, target, by, cursor, limit: 50 }, { everyMs: 10_000, keep: true });
  return (
    <Page title={t("Audit trail")}>
      <div className="row filters">
        <TextFilter name="q" label={t("Search")} />
        <TextFilter name="target" label={t("Exact target, such as APP/JOB")} />
        <TextFilter name="by" label={t("Exact user name")} />
        <AppFilter />
      </div>
      <Card flush>
        <Loaded query={audit}>
          {({ items, next_cursor }) => (
            <List
              label={t("Audit trail")}
              rows={items}
              keyOf={(entry) => `${entry.at} ${entry.action} ${entry.target} ${entry.run_id}`}
              look="entry"
              empty={
                <Empty icon="audit" title={t("No entry matches")}>
                  {next_cursor ? (
                    t("None among the entries searched so far. Choose Older to search on.")
                  ) : (
                    <a href="#/audit">{t("Clear the filters")}</a>
                  )}
                </Empty>
              }
            >
              {(entry) => <Entry entry={entry} />}
            </List>
          )}
        </Loaded>
      </Card>
      <Pager next={audit.data?.next_cursor} back={t("Newer")} onward={t("Older")} />
    </Page>
  );
}

function Entry({ entry }: { entry: Schema["AuditEntry"] }) {
  const { at, by, action, target, run_id, differences, unconfirmed } = entry;
  // A kill of all runs that match is recorded for each app.
  const isOfJob = /^(job|run)\./.test(action) && target.includes("/");
  const changes = <Differences differences={differences} />;
  return (
    <>
      <time className="muted">{dateTime(at)}</time>
      <strong>{by}</strong>
      <div className="stack close">
        <div className="row">
          {action === "run.kill" && !isOfJob ? t("killed runs of the app") : word(ACTIONS, action)}
          {isOfJob ? <JobName jobKey={target} /> : <strong>{target}</strong>}
          {unconfirmed && <Badge tone="warning">{t("Unconfirmed")}</Badge>}
          {run_id && <a href={runLink(run_id)}>{t("Open the run")}</a>}
        </div>
        {differences.length > 2 ? (
          <details>
            <summary>{t("{n} fields", { n: differences.length })}</summary>
            {changes}
          </details>
        ) : (
          changes
        )}
      </div>
    </>
  );
}
