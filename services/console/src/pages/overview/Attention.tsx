import type { Schema } from "../../api/client";
import { useGet } from "../../api/hooks";
import { language } from "../../lib/preferences";
import { link, runLink } from "../../lib/router";
import { ALERT_KINDS } from "../../text/codes";
import { t } from "../../text/t";
import { Icon } from "../../ui/Icon";
import { Badge, JobName } from "../../ui/marks";
import { Card } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Note } from "../../ui/states";
import { useSome } from "../../ui/Table";

type Trouble = Schema["Finding"];

function troubleOf({ kind, app, job, run_id, title, why }: Schema["Notice"]): Trouble {
  return { severity: kind === "failed" ? "error" : "warning", code: kind, app, job, run_id, cause: title, cure: why };
}

/** What is going wrong now comes before what might. */
const rank = ({ severity, code }: Trouble): number =>
  severity === "error" ? 0 : code === "failing" || code in ALERT_KINDS ? 1 : 2;

const UNHEARD = "alerts_reach_nobody";

const useDoctor = (app?: string) => useGet("/doctor", { app, lang: language.get() }, { everyMs: 10_000, keep: true });

/** Apart from the other findings, which would push it out of sight just when it matters. */
export function Unheard({ app }: { app?: string }) {
  const diagnosis = useDoctor(app).data;
  const apps = diagnosis?.findings.filter(({ code }) => code === UNHEARD).map((it) => it.app) ?? [];
  const names = [...apps, ...(diagnosis?.incomplete.includes(UNHEARD) ? ["…"] : [])].join(", ");
  return (
    apps.length > 0 && (
      <Note tone="warning">
        <strong>{t("Alerts of these apps reach nobody: {names}", { names })}</strong>
        <p>
          <a href={link("/alerts")}>{t("Set up a default channel")}</a>
        </p>
      </Note>
    )
  );
}

/** Doctor's findings, and the open alerts of jobs and apps that those do not mention. */
export function Attention({ app }: { app?: string }) {
  const lang = language.get();
  const doctor = useDoctor(app);
  const notices = useGet("/alerts", { lang }, { everyMs: 10_000, keep: true }).data?.items ?? [];
  const findings = doctor.data?.findings.filter(({ code }) => code !== UNHEARD) ?? [];
  const subject = (it: Trouble): string => `${it.app}/${it.job ?? ""}`;
  const mentioned = new Set(findings.map(subject));
  const alerts = notices.map(troubleOf).filter((it) => (!app || it.app === app) && !mentioned.has(subject(it)));
  const troubles = [...findings, ...alerts].sort((a, b) => rank(a) - rank(b));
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

function Subject({ code, app, job }: Pick<Trouble, "code" | "app" | "job">) {
  if (job) return <JobName jobKey={`${app}/${job}`} />;
  const elsewhere = code.startsWith("channel_") ? [t("Alerts"), "#/alerts"] : [t("Cluster"), "#/cluster"];
  const [text, href] = app ? [app, link("/executors", { app })] : elsewhere;
  return (
    <a className="job-name" href={href}>
      {text}
    </a>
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
        {shown.map(({ severity, code, app, job, run_id, cause, cure, place }) => (
          <li key={place} className={`trouble tone-${severity}`}>
            <span role="img" aria-label={severity === "error" ? t("Error") : t("Warning")}>
              <Icon name={severity} />
            </span>
            <div>
              <p>
                <Prose text={cause} runs={[run_id]} />
              </p>
              <p className="hint">
                <Prose text={cure} runs={[run_id]} />
              </p>
            </div>
            <div className="links">
              <Subject code={code} app={app} job={job} />
              {run_id && <a href={runLink(run_id)}>{t("Open the run")}</a>}
            </div>
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}
