import { useGet } from "../../api/hooks";
import { setQuery, useLocation } from "../../lib/router";
import { STATUSES } from "../../text/codes";
import { t } from "../../text/t";
import { optionsOf, TimeInput } from "../../ui/fields";
import { AppFilter, SelectFilter, TextFilter } from "../../ui/filters";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded } from "../../ui/states";
import { Pager } from "../../ui/Table";
import { RunTable } from "./RunTable";

export function RunsPage() {
  const { app, job, status, from, to, cursor } = useLocation().query;
  const runs = useGet("/runs", { app, job, status, from, to, cursor, limit: 50 }, { keep: true });
  const clear = (app || job || status || from || to) && <a href="#/runs">{t("Clear the filters")}</a>;
  const empty = (
    <Empty icon="runs" title={clear ? t("No run matches") : t("No runs yet")}>
      {clear || t("Runs appear here as jobs fire, or are run by hand.")}
    </Empty>
  );
  return (
    <Page title={t("Runs")} actions={clear}>
      <div className="row filters">
        <TextFilter name="job" label={t("Exact job name")} />
        <AppFilter />
        <SelectFilter name="status" label={t("Status")} options={[["", t("Any status")], ...optionsOf(STATUSES)]} />
        <div className="row range">
          <TimeInput aria-label={t("From")} value={from} onChange={(from) => setQuery({ from })} />
          <span className="muted">–</span>
          <TimeInput aria-label={t("To")} value={to} onChange={(to) => setQuery({ to })} />
        </div>
      </div>
      <Card flush>
        <Loaded query={runs}>{({ items }) => <RunTable runs={items} withJob empty={empty} />}</Loaded>
      </Card>
      <Pager next={runs.data?.next_cursor} back={t("Newer")} onward={t("Older")} />
    </Page>
  );
}
