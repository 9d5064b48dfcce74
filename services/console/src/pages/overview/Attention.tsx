import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { language } from "../../lib/preferences";
import { link, runLink } from "../../lib/router";
import { t } from "../../text/t";
import { Icon } from "../../ui/Icon";
import { Badge, JobName } from "../../ui/marks";
import { Card } from "../../ui/Page";
import { Prose } from "../../ui/Story";
import { Empty, Loaded } from "../../ui/states";
import { useSome } from "../../ui/Table";

type Trouble = Schema["Finding"];

function troubleOf({ kind, app, job, run_id, title, why }: Schema["Notice"]): Trouble {
  return { severity: kind === "failed" ? "error" : "warning", code: kind, app, job, run_id, cause: title, cure: why };
}

/** Doctor's findings, and the open alerts of jobs and apps that those do not mention. */
export function Attention({ app }: { app?: string }) {
  const lang = language.get();
  const doctor = useGet("/doctor", { app, lang }, { everyMs: 10_000, keep: true });
  const notices = useGet("/alerts", { lang }, { everyMs: 10_000, keep: true }).data?.items ?? [];
  const findings = doctor.data?.findings ?? [];
  const subject = (it: Trouble): string => `${it.app}/${it.job ?? ""}`;
  const mentioned = new Set(findings.map(subject));
  const alerts = notices.map(troubleOf).filter((it) => (!app || it.app === app) && !mentioned.has(subject(it)));
  const troubles = [...findings, ...alerts].sort((a, b) => a.severity.localeCompare(b.severity));
  const badge = troubles[0] && (
    <Badge tone={troubles[0].severity}>
      {troubles.length}
      {doctor.data?.incomplete.length ? "+" : ""}
    </Badge>
  );
  return (
    <Card title={t("Needs attention")} badge={badge} flush>
      <Loaded query={doctor}>
        {() =>
          troubles.length ? (
            <Troubles troubles={troubles} />
          ) : (
            <Empty icon="succeeded" title={t("All is well")}>
              {t("No job is failing or late, and the cluster is healthy.")}
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

function Troubles({ troubles }: { troubles: Trouble[] }) {
  const [shown, more] = useSome(
    troubles.map((trouble, place) => ({ ...trouble, place })),
    4,
  );
  return (
    <>
      <ul className="list">
        {shown.map(({ severity, app, job, run_id, cause, cure, place }) => (
          <li key={place} className={`trouble tone-${severity}`}>
            <span role="img" aria-label={severity === "error" ? t("Error") : t("Warning")}>
              <Icon name={severity} />
            </span>
            <div>
              <p>
                <Prose text={cause} />
              </p>
              <p className="hint">
                <Prose text={cure} />
              </p>
            </div>
            <div className="links">
              {job && <JobName jobKey={`${app}/${job}`} />}
              {!job && (
                <a href={app ? link("/executors", { app }) : "#/cluster"} className="job-name">
                  {app ?? t("Cluster")}
                </a>
              )}
              {run_id && <a href={runLink(run_id)}>{t("Open the run")}</a>}
            </div>
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}
