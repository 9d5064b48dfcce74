import { lazy, type ReactNode } from "react";
import { Route, Switch } from "wouter";
import { keyOf } from "../api/client";
import { EVERY_APP, useCan } from "../api/roles";
import { useLocation } from "../lib/router";
import { AccessPage } from "../pages/access/AccessPage";
import { AuditPage } from "../pages/access/AuditPage";
import { AlertsPage } from "../pages/alerts/AlertsPage";
import { BlackoutsPage } from "../pages/blackouts/BlackoutsPage";
import { CalendarPage } from "../pages/calendars/CalendarPage";
import { CalendarsPage } from "../pages/calendars/CalendarsPage";
import { ClusterPage } from "../pages/executors/ClusterPage";
import { ExecutorsPage } from "../pages/executors/ExecutorsPage";
import { JobPage } from "../pages/job/JobPage";
import { JobsPage } from "../pages/jobs/JobsPage";
import { OverviewPage } from "../pages/overview/OverviewPage";
import { PoolPage } from "../pages/pools/PoolPage";
import { PoolsPage } from "../pages/pools/PoolsPage";
import { RunPage } from "../pages/runs/RunPage";
import { RunsPage } from "../pages/runs/RunsPage";
import { ShadowPage } from "../pages/shadow/ShadowPage";
import { t } from "../text/t";
import { Page } from "../ui/Page";

const EditorPage = lazy(() => import("../pages/editor/EditorPage"));

export function Routes() {
  const { path } = useLocation();
  const can = useCan();
  const ifAllowed = (isAllowed: boolean, page: ReactNode) =>
    isAllowed ? (
      page
    ) : (
      <Page title={t("Your role does not include this page")}>
        <p>{t("Ask an administrator for a higher role.")}</p>
      </Page>
    );

  return (
    <Switch location={path}>
      <Route path="/" component={OverviewPage} />
      <Route path="/login" />
      <Route path="/jobs" component={JobsPage} />
      <Route path="/jobs/new">{ifAllowed(can("editor"), <EditorPage />)}</Route>
      <Route path="/jobs/:app/:name">{(job) => <JobPage jobKey={keyOf(job)} />}</Route>
      <Route path="/jobs/:app/:name/edit">
        {(job) => ifAllowed(can("editor", job.app), <EditorPage editing={keyOf(job)} />)}
      </Route>
      <Route path="/jobs/:app/:name/copy">
        {(job) => ifAllowed(can("editor"), <EditorPage copying={keyOf(job)} />)}
      </Route>
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/:id">{({ id }) => <RunPage id={id} />}</Route>
      <Route path="/executors" component={ExecutorsPage} />
      <Route path="/alerts" component={AlertsPage} />
      <Route path="/calendars" component={CalendarsPage} />
      <Route path="/calendars/:name">{({ name }) => <CalendarPage name={name} />}</Route>
      <Route path="/blackouts" component={BlackoutsPage} />
      <Route path="/shadow" component={ShadowPage} />
      <Route path="/pools" component={PoolsPage} />
      <Route path="/pools/:name">{({ name }) => <PoolPage name={name} />}</Route>
      <Route path="/cluster" component={ClusterPage} />
      <Route path="/access">{ifAllowed(can("admin", EVERY_APP), <AccessPage />)}</Route>
      <Route path="/audit">{ifAllowed(can("admin"), <AuditPage />)}</Route>
      <Route>
        <Page title={t("There is no such page")}>
          <a href="#/">{t("Overview")}</a>
        </Page>
      </Route>
    </Switch>
  );
}
