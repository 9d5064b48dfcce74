import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { EVERY_APP, useCan } from "../../api/roles";
import { link, useLocation } from "../../lib/router";
import { EXECUTOR_STATES } from "../../text/codes";
import { t, word } from "../../text/t";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { Dialog, useDialog } from "../../ui/Dialog";
import { AppFilter } from "../../ui/filters";
import { Badge, Labels, Meter, Relative } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Empty, Loaded, Note } from "../../ui/states";
import { actionsColumn, Table } from "../../ui/Table";
import { useSome } from "../../ui/useSome";
import { AppSettingsDialog } from "./AppSettingsDialog";
import { QuotasDialog } from "./QuotasDialog";
import { Usage } from "./Usage";

type Executor = Schema["Executor"];

const TONES = { online: "succeeded", draining: "warning", stopped: "plain", offline: "error" };

export function ExecutorsPage() {
  const { app } = useLocation().query;
  const apps = useGet("/apps", {});
  const executors = useGet("/executors", { app }, { keep: true });
  const [shown, more] = useSome("apps", apps.data?.items.filter(({ name }) => !app || name === app) ?? [], 20);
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
  const change = (verb: "pause" | "resume") => async (): Promise<string> => {
    await send("post", `/apps/{app}/${verb}`, { app: name });
    return verb === "pause" ? t("Paused {name}.", { name }) : t("Resumed {name}.", { name });
  };
  const confirmPause = (close: () => void) => (
    <Dialog
      title={t("Pause all jobs of {name}?", { name })}
      action={{ text: t("Pause app"), danger: true, run: change("pause") }}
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
      {can("admin", EVERY_APP) && (
        <Button icon="edit" onClick={() => open((close) => <QuotasDialog app={app} onClose={close} />)}>
          {t("Quotas")}
        </Button>
      )}
      {can("operator", name) &&
        (app.paused ? (
          <ActionButton icon="resume" run={change("resume")}>
            {t("Resume app")}
          </ActionButton>
        ) : (
          <Button once icon="pause" onClick={() => open(confirmPause)}>
            {t("Pause app")}
          </Button>
        ))}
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
      <Usage app={app} />
      <Table
        label={t("Executors of {name}", { name })}
        rows={executors}
        keyOf={(it) => it.instance}
        empty={<HowToStart app={name} />}
        columns={[
          {
            head: t("Name"),
            look: "lead",
            cell: (it) => (
              <>
                <strong>{it.name}</strong>
                <small title={it.instance}>{it.sdk}</small>
                <Labels labels={it.labels} />
                {it.reserved && <small>{t("Reserved for work that names all its labels")}</small>}
              </>
            ),
          },
          {
            head: t("State"),
            look: "tight next",
            cell: (it) => (
              <>
                <Badge tone={TONES[it.state]}>{word(EXECUTOR_STATES, it.state)}</Badge>
                {it.drained && <small>{t("Stays drained after a restart")}</small>}
              </>
            ),
          },
          {
            head: t("Load"),
            look: "tight",
            cell: (it) => <Load executor={it} />,
          },
          { head: t("Handlers"), look: "fill", cell: (it) => <Handlers executor={it} /> },
          { head: t("Last seen"), look: "tight muted next", cell: (it) => <Relative at={it.last_seen} /> },
          can("operator", name) && actionsColumn<Executor>((it) => <Drain executor={it} />),
        ]}
      />
      {dialog}
    </Card>
  );
}

function Handlers({ executor: { instance, handlers: names } }: { executor: Executor }) {
  const [shown, more] = useSome(`handlers of ${instance}`, names, 16);
  return (
    <div className="chips">
      {shown.map((name) => (
        <code key={name}>{name}</code>
      ))}
      {more}
    </div>
  );
}

function Load({ executor: { state, holding, slots } }: { executor: Executor }) {
  if (state === "stopped" || state === "offline")
    return <span className="muted">{state === "stopped" ? "–" : t("Not reported")}</span>;
  return (
    <>
      <Meter share={holding / slots} text={`${holding} / ${slots}`} />
      {state === "draining" && holding === 0 && <small>{t("Safe to stop")}</small>}
    </>
  );
}

function Drain({ executor: { app, instance, name, state, drained } }: { executor: Executor }) {
  const isUp = state === "online" || state === "draining";
  if (!isUp && !drained) return null;
  const verb = state === "draining" || drained ? "undrain" : "drain";
  const run = async (): Promise<string> => {
    // A stored drain goes by name, and outlasts the instance.
    await send("post", `/apps/{app}/executors/{executor}/${verb}`, { app, executor: drained ? name : instance });
    return verb === "drain"
      ? t("{name} is told to take nothing new.", { name })
      : t("{name} is told to take work again.", { name });
  };
  return (
    <ActionButton title={t("A drained executor finishes what it holds, and takes nothing new.")} run={run}>
      {verb === "drain" ? t("Drain") : t("Undrain")}
    </ActionButton>
  );
}
