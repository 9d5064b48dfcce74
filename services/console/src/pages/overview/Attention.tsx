import { hasFailed, type Schema } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { language } from "../../lib/preferences";
import { link, runLink } from "../../lib/router";
import { ALERT_KINDS } from "../../text/codes";
import { t } from "../../text/t";
import { Icon } from "../../ui/Icon";
import { List } from "../../ui/List";
import { Badge, JobName, Relative } from "../../ui/marks";
import { Card } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Note } from "../../ui/states";

type Trouble = Schema["Finding"];

function troubleOf({ kind, app, job, run_id, title, why }: Schema["Notice"]): Trouble {
  return { severity: kind === "failed" ? "error" : "warning", code: kind, app, job, run_id, cause: title, cure: why };
}

/** What is going wrong now comes before what might. */
const rank = ({ severity, code }: Trouble): number =>
  severity === "error" ? 0 : code === "failing" || code in ALERT_KINDS ? 1 : 2;

const UNHEARD = "alerts_reach_nobody";

const useDoctor = (app?: string) => useGet("/doctor", { app, lang: language.get() }, { everyMs: 10_000, keep: true });

export function PausedApps({ app }: { app?: string }) {
  const apps = useGet("/apps", {}, SLOWLY).data?.items.filter(({ name, paused }) => paused && (!app || name === app));
  return apps?.map(({ name }) => (
    <Note key={name} tone="warning">
      <strong>{t("{name} is paused, so none of its jobs fires.", { name })}</strong>{" "}
      <a href={link("/executors", { app: name })}>{t("Open the app")}</a>
    </Note>
  ));
}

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
  // Several findings can have one code and one subject.
  const seen = new Map<string, number>();
  const numbered = troubles.map((it) => {
    const kind = `${it.code} ${subject(it)}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return { ...it, place: seen.get(kind) };
  });
  const badge = troubles[0] && (
    <Badge tone={troubles[0].severity}>
      {troubles.length}
      {doctor.data?.incomplete.length ? "+" : ""}
    </Badge>
  );
  return (
    <Card title={t("Needs attention")} badge={badge} flush>
      <Loaded query={doctor}>
        {() => (
          <List
            label={t("Needs attention")}
            rows={numbered}
            keyOf={(it) => `${it.code} ${subject(it)} ${it.place}`}
            look="trouble"
            atFirst={10}
            empty={
              <Empty icon="succeeded" title={t("All is well")}>
                {t("No job is failing or late, and the cluster is healthy.")}
              </Empty>
            }
          >
            {(trouble) => <Item trouble={trouble} />}
          </List>
        )}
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

const MOST_COUNTED = 20;

/** When the job last failed, and how often it has since its last success. */
function Streak({ jobKey }: { jobKey: string }) {
  const page = useGet("/runs", { job: jobKey, limit: MOST_COUNTED }, SLOWLY).data;
  const runs = page?.items ?? [];
  const success = runs.findIndex(({ status }) => status === "succeeded");
  const failures = runs.slice(0, success < 0 ? undefined : success).filter(hasFailed);
  const [at, n] = [failures[0]?.ended_at, failures.length];
  if (!at) return null;
  return (
    <span className="muted">
      <Relative at={at} /> ·{" "}
      {success < 0 && page?.next_cursor
        ? t("{n} or more failures in a row", { n })
        : t("{n} failure|{n} failures in a row", { n })}
    </span>
  );
}

function Item({ trouble: { severity, code, app, job, run_id, cause, cure } }: { trouble: Trouble }) {
  return (
    <>
      <span className={`tone-${severity}`} role="img" aria-label={severity === "error" ? t("Error") : t("Warning")}>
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
        {job && (code === "failing" || code === "failed") && <Streak jobKey={`${app}/${job}`} />}
      </div>
    </>
  );
}
