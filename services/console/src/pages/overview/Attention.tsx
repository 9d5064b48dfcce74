import { nameOf, type Schema } from "../../api/client";
import { SLOWLY, useGet } from "../../api/hooks";
import { language } from "../../lib/preferences";
import { link, runLink } from "../../lib/router";
import { ALERT_KINDS, STATUSES } from "../../text/codes";
import { t, word } from "../../text/t";
import { Advice } from "../../ui/Advice";
import { Icon } from "../../ui/Icon";
import { List } from "../../ui/List";
import { Badge, JobName, Relative } from "../../ui/marks";
import { Card } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded, Note } from "../../ui/states";

type Trouble = Schema["Finding"] & { failing?: Schema["FailingJob"] };

function troubleOf({ kind, app, job, run_id, title, why }: Schema["Notice"]): Trouble {
  return { severity: kind === "failed" ? "error" : "warning", code: kind, app, job, run_id, cause: title, cure: why };
}

/** A job with unresolved failures, in doctor's words if it has any. */
function failureOf(failing: Schema["FailingJob"], findings: Trouble[]): Trouble {
  const { app, name: job } = nameOf(failing.job);
  const finding = findings.find((it) => it.app === app && it.job === job && FAILING.includes(it.code));
  const plain: Trouble = {
    severity: "warning",
    code: "failing",
    app,
    job,
    cause: word(STATUSES, failing.status),
    cure: "",
  };
  return { ...(finding ?? plain), run_id: failing.run_id, failing };
}

/** What is going wrong now comes before what might. Failing jobs keep their order, the newest first. */
const rank = ({ severity, code, failing }: Trouble): number =>
  failing ? 1 : severity === "error" ? 0 : code === "failing" || code in ALERT_KINDS ? 2 : 3;

const FAILING = ["failing", "skipping"];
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

/** Failing jobs, doctor's other findings, and the open alerts of jobs and apps that those do not mention. */
export function Attention({ app }: { app?: string }) {
  const lang = language.get();
  const doctor = useDoctor(app);
  const notices = useGet("/alerts", { lang }, { everyMs: 10_000, keep: true }).data?.items ?? [];
  const failing = useGet("/failing", { app, limit: 1000 }, { everyMs: 10_000, keep: true }).data?.items ?? [];
  const subject = (it: Trouble): string => `${it.app}/${it.job ?? ""}`;
  const found: Trouble[] = doctor.data?.findings.filter(({ code }) => code !== UNHEARD) ?? [];
  const isListed = (it: Trouble): boolean =>
    FAILING.includes(it.code) && failing.some(({ job }) => job === subject(it));
  const findings = [...failing.map((it) => failureOf(it, found)), ...found.filter((it) => !isListed(it))];
  const mentioned = new Set(findings.map(subject));
  const alerts = notices
    .filter((it) => !it.awaits_calm)
    .map(troubleOf)
    .filter((it) => (!app || it.app === app) && !mentioned.has(subject(it)));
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
    <Card
      title={t("Needs attention")}
      badge={badge}
      actions={
        failing.length > 0 && <a href={link("/runs", { app, unresolved: true })}>{t("All unresolved failures")}</a>
      }
      flush
    >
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

function Item({ trouble: { severity, code, app, job, run_id, cause, cure, failing } }: { trouble: Trouble }) {
  return (
    <>
      <span className={`tone-${severity}`} role="img" aria-label={severity === "error" ? t("Error") : t("Warning")}>
        <Icon name={severity} />
      </span>
      <div>
        <p>
          <Prose text={cause} runs={[run_id]} />
        </p>
        <div className="hint">
          <Advice text={cure} runs={[run_id]} />
        </div>
      </div>
      <div className="links">
        <Subject code={code} app={app} job={job} />
        {run_id && <a href={runLink(run_id)}>{t("Open the run")}</a>}
        {failing && (
          <>
            <a href={link("/runs", { job: failing.job, unresolved: true })}>
              {t("{n} unresolved failure|{n} unresolved failures", { n: failing.count })}
            </a>
            <span className="muted">
              <Relative at={failing.at} />
            </span>
          </>
        )}
      </div>
    </>
  );
}
