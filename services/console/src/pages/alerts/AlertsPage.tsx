import { type Schema, send } from "../../api/client";
import { useGet } from "../../api/hooks";
import { EVERY_APP, useCan } from "../../api/roles";
import { language } from "../../lib/preferences";
import { link, runLink } from "../../lib/router";
import { ALERT_KINDS, CHANNEL_KINDS } from "../../text/codes";
import { t, word } from "../../text/t";
import { ActionButton } from "../../ui/ActionButton";
import { Button } from "../../ui/Button";
import { useDialog } from "../../ui/Dialog";
import { Badge, JobName, Relative } from "../../ui/marks";
import { Card, Page } from "../../ui/Page";
import { Prose } from "../../ui/Prose";
import { Empty, Loaded } from "../../ui/states";
import { actionsColumn, Table } from "../../ui/Table";
import { ChannelDialog } from "./ChannelDialog";
import { DeleteChannelDialog } from "./DeleteChannelDialog";

export function AlertsPage() {
  const alerts = useGet("/alerts", { lang: language.get() }, { everyMs: 5000, keep: true });
  return (
    <Page title={t("Alerts")}>
      <Card title={t("Open alerts")} flush>
        <Loaded query={alerts}>
          {({ items }) => (
            <Table
              label={t("Open alerts")}
              rows={items}
              keyOf={(it) => `${it.app}/${it.job} ${it.kind}`}
              empty={
                <Empty icon="succeeded" title={t("No alert is open")}>
                  {t("Only jobs and apps that have a channel raise alerts. The overview shows the trouble of all.")}
                </Empty>
              }
              columns={[
                {
                  head: t("Job"),
                  look: "lead",
                  cell: ({ app, job, kind, awaits_calm }) => (
                    <div className="stack close">
                      {job ? (
                        <JobName jobKey={`${app}/${job}`} />
                      ) : (
                        <a className="job-name" href={link("/executors", { app })}>
                          {app}
                        </a>
                      )}
                      <div>
                        {awaits_calm ? (
                          <Badge tone="info">{t("Recovered, waiting for calm")}</Badge>
                        ) : (
                          <Badge tone={kind === "failed" ? "error" : "warning"}>{word(ALERT_KINDS, kind)}</Badge>
                        )}
                      </div>
                    </div>
                  ),
                },
                {
                  head: t("Why"),
                  look: "fill",
                  cell: ({ why, run_id }) => (
                    <>
                      <Prose text={why} runs={[run_id]} /> {run_id && <a href={runLink(run_id)}>{t("Open the run")}</a>}
                    </>
                  ),
                },
                { head: t("Began"), look: "tight muted", cell: (it) => <Relative at={it.since} /> },
              ]}
            />
          )}
        </Loaded>
      </Card>
      <Channels />
    </Page>
  );
}

function Channels() {
  const channels = useGet("/channels", {}, { everyMs: 5000 });
  const mayManage = useCan()("admin", EVERY_APP);
  const [dialog, open] = useDialog();
  const edit = (name?: string): void => open((close) => <ChannelDialog editing={name} onClose={close} />);
  const remove = (channel: Schema["Channel"]): void =>
    open((close) => <DeleteChannelDialog channel={channel} onClose={close} />);
  const add = mayManage && (
    <Button look="primary" icon="plus" disabled={!channels.data} onClick={() => edit()}>
      {t("New channel")}
    </Button>
  );
  return (
    <Card title={t("Channels")} actions={add} flush>
      <Loaded query={channels}>
        {({ items }) => (
          <Table
            label={t("Channels")}
            rows={items}
            keyOf={(it) => it.name}
            empty={
              <Empty icon="alerts" title={t("No channels yet")}>
                {t("Alerts reach nobody until there is a default channel, or one that a job or its app names.")}
              </Empty>
            }
            columns={[
              {
                head: t("Name"),
                look: "lead",
                cell: (it) => (
                  <>
                    <strong>{it.name}</strong> {it.default && <Badge tone="info">{t("Default")}</Badge>}
                  </>
                ),
              },
              { head: t("Kind"), look: "tight", cell: (it) => word(CHANNEL_KINDS, it.kind) },
              mayManage && { head: t("Receiver"), look: "muted name", cell: (it) => it.to.join(", ") || it.host },
              mayManage && {
                head: t("Last delivery"),
                look: "fill",
                cell: (it) => (
                  <>
                    <Delivery channel={it} />
                    {it.last_test && <LastTest test={it.last_test} />}
                  </>
                ),
              },
              mayManage &&
                actionsColumn<Schema["Channel"]>((it) => (
                  <>
                    <ActionButton look="quiet" run={() => test(it.name)}>
                      {t("Send a test")}
                    </ActionButton>
                    <Button look="quiet" icon="edit" label={t("Edit")} onClick={() => edit(it.name)} />
                    <Button look="quiet" icon="trash" label={t("Delete")} onClick={() => remove(it)} />
                  </>
                )),
            ]}
          />
        )}
      </Loaded>
      {dialog}
    </Card>
  );
}

function Delivery({ channel: { error, delivered_at } }: { channel: Schema["Channel"] }) {
  if (error)
    return (
      <>
        <Badge tone="error">{t("Error")}</Badge> {error}
      </>
    );
  return <span className="muted">{delivered_at ? <Relative at={delivered_at} /> : t("None yet")}</span>;
}

function LastTest({ test: { at, error } }: { test: Schema["ChannelTest"] }) {
  return (
    <div>
      <Badge tone={error ? "error" : "succeeded"}>{error ? t("Test failed") : t("Test passed")}</Badge>{" "}
      <Relative at={at} /> {error}
    </div>
  );
}

async function test(name: string): Promise<string> {
  await send("post", "/channels/{name}/test", { name });
  return t("{name} accepted the test message.", { name });
}
