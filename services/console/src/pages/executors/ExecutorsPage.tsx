import { type Schema, send } from "../../api/client";
import { useChange, useGet } from "../../api/hooks";
import { useCan } from "../../api/roles";
import { link, useLocation } from "../../lib/router";
import { EXECUTOR_STATES } from "../../text/codes";
import { t, word } from "../../text/t";
import { Button } from "../../ui/Button";
import { Dialog, useDialog } from "../../ui/Dialog";
import { AppFilter } from "../../ui/filters";
import { Badge, Meter, Relative } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded, Note, toastError } from "../../ui/states";
import { Table, useSome } from "../../ui/Table";
import { AppSettingsDialog } from "./AppSettingsDialog";

type Executor = Schema["Executor"];

const TONES = { online: "succeeded", draining: "warning", stopped: "plain", offline: "error" };

export function ExecutorsPage() {
  const { app } = useLocation().query;
  const apps = useGet("/apps", {});
  const executors = useGet("/executors", { app }, { keep: true });
  const [shown, more] = useSome(apps.data?.items.filter(({ name }) => !app || name === app) ?? [], 20);
  return (
    <Page title={t("Executors")} actions={<AppFilter />}>
      <Loaded query={executors}>
        {({ items }) =>
          shown.map((it) => <AppCard key={it.name} app={it} executors={items.filter(({ app }) => app === it.name)} />)
        }
      </Loaded>
      {apps.data && shown.length === 0 && (
        <Card>
          <HowToStart app={app ?? "APP"} />
        </Card>
      )}
      {more}
    </Page>
  );
}

function HowToStart({ app }: { app: string }) {
  return (
    <Empty icon="executors" title={t("No executor has been heard from in the last ten minutes")}>
      {t("Start one with an SDK, or with:")} <code>jetjob executor --app {app} --allow-scripts</code>
    </Empty>
  );
}

function AppCard({ app, executors }: { app: Schema["App"]; executors: Executor[] }) {
  const can = useCan();
  const [dialog, open] = useDialog();
  const { name } = app;
  const resume = useChange(() => send("post", "/apps/{app}/resume", { app: name }), toastError);
  const confirmPause = (close: () => void) => (
    <Dialog
      title={t("Pause all jobs of {name}?", { name })}
      action={{ text: t("Pause app"), danger: true, run: () => send("post", "/apps/{app}/pause", { app: name }) }}
      onClose={close}
    >
      <p>{t("No tick fires until the app is resumed, and resuming makes up for none. Open runs go on.")}</p>
    </Dialog>
  );
  const badge = (
    <>
      <a href={link("/jobs", { app: name })}>{t("{n} job|{n} jobs", { n: app.jobs })}</a>
      {app.paused && <Badge tone="warning">{t("App paused")}</Badge>}
    </>
  );
  const actions = (
    <>
      {can("admin", name) && (
        <Button icon="alerts" onClick={() => open((close) => <AppSettingsDialog app={name} onClose={close} />)}>
          {t("Alert settings")}
        </Button>
      )}
      {can("operator", name) && (
        <Button
          icon={app.paused ? "resume" : "pause"}
          onClick={() => (app.paused ? resume.mutate() : open(confirmPause))}
        >
          {app.paused ? t("Resume app") : t("Pause app")}
        </Button>
      )}
    </>
  );
  return (
    <Card title={name} badge={badge} actions={actions} flush>
      {executors.map(
        ({ instance, name, problem }) =>
          problem && (
            <Note key={instance} tone="error">
              <strong>{t("{name} cannot work.", { name })}</strong> {problem}
            </Note>
          ),
      )}
      <Table
        rows={executors}
        keyOf={(it) => it.instance}
        empty={<HowToStart app={name} />}
        columns={[
          {
            head: t("Name"),
            look: "name",
            cell: (it) => (
              <>
                <strong>{it.name}</strong>
                <small title={it.instance}>{it.sdk}</small>
              </>
            ),
          },
          {
            head: t("State"),
            look: "tight next",
            cell: (it) => <Badge tone={TONES[it.state]}>{word(EXECUTOR_STATES, it.state)}</Badge>,
          },
          {
            head: t("Load"),
            look: "tight",
            cell: (it) => <Meter share={1 - it.free / it.slots} text={`${it.slots - it.free} / ${it.slots}`} />,
          },
          { head: t("Handlers"), look: "wide fill", cell: (it) => <Handlers names={it.handlers} /> },
          { head: t("Last seen"), look: "tight wide muted next", cell: (it) => <Relative at={it.last_seen} /> },
          can("operator", name) && {
            head: <span className="unseen">{t("Actions")}</span>,
            look: "tight end next",
            cell: (it) => <Drain executor={it} />,
          },
        ]}
      />
      {dialog}
    </Card>
  );
}

function Handlers({ names }: { names: string[] }) {
  const [shown, more] = useSome(names, 16);
  return (
    <div className="chips">
      {shown.map((name) => (
        <code key={name}>{name}</code>
      ))}
      {more}
    </div>
  );
}

function Drain({ executor: { app, instance, state } }: { executor: Executor }) {
  const verb = state === "draining" ? "undrain" : "drain";
  const change = useChange(
    () => send("post", `/apps/{app}/executors/{executor}/${verb}`, { app, executor: instance }),
    toastError,
  );
  if (state !== "online" && state !== "draining") return null;
  return (
    <Button
      title={t("A drained executor finishes what it holds, and takes nothing new.")}
      aria-busy={change.isPending}
      onClick={() => change.mutate()}
    >
      {verb === "drain" ? t("Drain") : t("Undrain")}
    </Button>
  );
}
