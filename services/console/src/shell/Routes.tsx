import { lazy, type ReactNode } from "react";
import { nameOf } from "../api/client";
import { EVERY_APP, useCan } from "../api/roles";
import { useLocation } from "../lib/router";
import { AccessPage } from "../pages/access/AccessPage";
import { AuditPage } from "../pages/access/AuditPage";
import { AlertsPage } from "../pages/alerts/AlertsPage";
import { ClusterPage } from "../pages/executors/ClusterPage";
import { ExecutorsPage } from "../pages/executors/ExecutorsPage";
import { JobPage } from "../pages/job/JobPage";
import { JobsPage } from "../pages/jobs/JobsPage";
import { OverviewPage } from "../pages/overview/OverviewPage";
import { RunPage } from "../pages/runs/RunPage";
import { RunsPage } from "../pages/runs/RunsPage";
import { t } from "../text/t";
import { Empty } from "../ui/states";

const EditorPage = lazy(() => import("../pages/editor/EditorPage"));

export function Routes() {
  const { path } = useLocation();
  const can = useCan();
  const ifAllowed = (isAllowed: boolean, page: ReactNode) =>
    isAllowed ? (
      page
    ) : (
      <Empty icon="cancelled" title={t("Your role does not include this page")}>
        {t("Ask an administrator for a higher role.")}
      </Empty>
    );

  const [, key, part] = /^\/jobs\/([\w-]+\/[\w-]+)(?:\/(edit|copy))?$/.exec(path) ?? [];
  if (key && part === "edit") return ifAllowed(can("editor", nameOf(key).app), <EditorPage editing={key} />);
  if (key && part === "copy") return ifAllowed(can("editor"), <EditorPage copying={key} />);
  if (key) return <JobPage jobKey={key} />;
  const [, id] = /^\/runs\/([\w-]+)$/.exec(path) ?? [];
  if (id) return <RunPage id={id} />;

  const pages: Record<string, ReactNode> = {
    "/": <OverviewPage />,
    "/login": false,
    "/jobs": <JobsPage />,
    "/jobs/new": ifAllowed(can("editor"), <EditorPage />),
    "/runs": <RunsPage />,
    "/executors": <ExecutorsPage />,
    "/alerts": <AlertsPage />,
    "/cluster": <ClusterPage />,
    "/access": ifAllowed(can("admin", EVERY_APP), <AccessPage />),
    "/audit": ifAllowed(can("admin"), <AuditPage />),
  };
  if (Object.hasOwn(pages, path)) return pages[path];
  return (
    <Empty icon="lost" title={t("There is no such page")}>
      <a href="#/">{t("Overview")}</a>
    </Empty>
  );
}
